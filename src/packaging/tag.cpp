#include "packaging/tag.hpp"

#include <algorithm>
#include <tuple>

#include "base/limit.hpp"
#include "packaging/name.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {
namespace {

// The lists multiply, so a short line could otherwise stand for billions of tags.
constexpr size_t max_tags = 4096;
constexpr size_t longest_tag_set = 1024;

void parse_tag_lists(std::string_view text, WheelName& into) {
  if (text.size() > longest_tag_set) {
    throw limit_error(fmt::format("the tag {} has more than {} characters", in_quotes(text), longest_tag_set));
  }
  const Strings fields = split(to_lower(text), '-');
  if (fields.size() != 3) throw Error("invalid tag " + in_quotes(text) + ": expected PYTHON-ABI-PLATFORM");
  size_t count = 1;
  const auto list = [&](const std::string& field) {
    Strings parts = split(field, '.');
    if (parts.empty() || contains(parts, "") || !std::ranges::all_of(field, is_name_character)) {
      throw Error("invalid tag " + in_quotes(text) + ": each part must be letters, digits and underscores");
    }
    count *= parts.size();
    if (count > max_tags) throw Error("invalid tag " + in_quotes(text) + ": it stands for too many tags");
    return parts;
  };
  into.pythons = list(fields[0]);
  into.abis = list(fields[1]);
  into.platforms = list(fields[2]);
}

WheelName parse_wheel_stem(std::string_view stem) {
  Strings fields = split(stem, '-');
  if (fields.size() < 5 || fields.size() > 7) throw Error("it does not have five to seven parts");
  WheelName wheel{.name = fields[0]};
  // A build tag starts with a digit, and a Python tag does not.
  if (fields.size() == 7 || (fields.size() == 6 && !fields[2].empty() && !is_digit(fields[2][0]))) {
    wheel.variant = fields.back();
    fields.pop_back();
    if (!is_variant_label(wheel.variant)) {
      throw Error("invalid variant label " + in_quotes(wheel.variant) +
                  ": expected lower-case letters, digits, '.' or '_'");
    }
  }
  if (!is_valid_name(wheel.name) || wheel.name.find("__") != std::string::npos) {
    throw Error("invalid project name " + in_quotes(wheel.name));
  }
  if (trim(fields[1]) != fields[1]) throw Error("invalid version " + in_quotes(fields[1]));
  wheel.version = Version::parse(fields[1]);
  if (fields.size() == 6) {
    wheel.build = fields[2];
    if (wheel.build.empty() || !is_digit(wheel.build[0]) || !std::ranges::all_of(wheel.build, is_name_character)) {
      throw Error("invalid build tag " + in_quotes(wheel.build) +
                  ": expected a digit, then letters, digits, '.' or '_'");
    }
  }
  parse_tag_lists(join(Strings(fields.end() - 3, fields.end()), "-"), wheel);
  return wheel;
}

}  // namespace

std::vector<Tag> Tag::parse_set(std::string_view text) {
  WheelName lists;
  parse_tag_lists(trim(text), lists);
  return lists.tags();
}

WheelName WheelName::parse(std::string_view file_name) {
  return with_context(
      in_quotes(file_name) + " is not a wheel's file name",
      [&] {
        if (!file_name.ends_with(".whl")) throw Error("it does not end in .whl");
        return parse_wheel_stem(file_name.substr(0, file_name.size() - 4));
      },
      "a wheel is named NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM[-VARIANT].whl");
}

std::optional<WheelName> WheelName::try_parse(std::string_view file_name) {
  if (!file_name.ends_with(".whl")) return std::nullopt;
  try {
    return parse(file_name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string WheelName::to_string() const {
  return name + "-" + version.to_string() + "-" + (build.empty() ? "" : build + "-") + tag_set() +
         (variant.empty() ? "" : "-" + variant) + ".whl";
}

std::string WheelName::project() const {
  return normalize_name(name);
}

std::string WheelName::tag_set() const {
  return join(pythons, ".") + "-" + join(abis, ".") + "-" + join(platforms, ".");
}

std::vector<Tag> WheelName::tags() const {
  std::vector<Tag> all;
  for (const std::string& python : pythons) {
    for (const std::string& abi : abis) {
      for (const std::string& platform : platforms) all.push_back({python, abi, platform});
    }
  }
  return all;
}

bool is_variant_label(std::string_view label) {
  return !label.empty() && label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") == std::string_view::npos;
}

std::strong_ordering compare_build_tags(std::string_view a, std::string_view b) {
  const auto key = [](std::string_view build) {
    Scanner in(build, "build tag");
    in.take_while([](char c) { return c == '0'; });
    const std::string_view digits = in.take_while(is_digit);
    return std::tuple(!build.empty(), digits.size(), digits, in.rest());
  };
  return key(a) <=> key(b);
}

}  // namespace wheelyard::packaging
