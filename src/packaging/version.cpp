#include "packaging/version.hpp"

#include <algorithm>
#include <initializer_list>
#include <tuple>

#include "base/limit.hpp"
#include "base/text/text.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {
namespace {

constexpr size_t longest_version = 1024;

bool is_number(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::optional<std::string> normalize_local(std::string_view label) {
  std::string dotted = to_lower(label);
  std::ranges::replace_if(dotted, is_name_separator, '.');
  Strings parts = split(dotted, '.');
  for (std::string& part : parts) {
    if (part.empty() || !std::ranges::all_of(part, is_letter_or_digit)) return std::nullopt;
    if (is_number(part)) part.erase(0, std::min(part.find_first_not_of('0'), part.size() - 1));
  }
  return parts.empty() ? std::nullopt : std::optional(join(parts, "."));
}

class VersionParser {
 public:
  explicit VersionParser(std::string_view lower_case) : in_(lower_case, "version") {}

  std::optional<Version> parse() {
    Version version;
    in_.accept("v");
    std::optional<uint64_t> first = number();
    if (first && in_.accept("!")) {
      version.epoch = *first;
      first = number();
    }
    if (!first) return std::nullopt;
    version.release = {*first};
    while (const auto next = number_after(".")) version.release.push_back(*next);

    if (const auto alpha = suffix({"alpha", "a"})) {
      version.pre = {"a", *alpha};
    } else if (const auto beta = suffix({"beta", "b"})) {
      version.pre = {"b", *beta};
    } else if (const auto candidate = suffix({"preview", "pre", "rc", "c"})) {
      version.pre = {"rc", *candidate};
    }
    version.post = number_after("-");
    if (!version.post) version.post = suffix({"post", "rev", "r"});
    version.dev = suffix({"dev"});

    if (overflowed_) return std::nullopt;
    if (in_.at_end()) return version;
    const auto local = in_.accept("+") ? normalize_local(in_.rest()) : std::nullopt;
    if (!local) return std::nullopt;
    version.local = *local;
    return version;
  }

 private:
  std::optional<uint64_t> number() {
    const std::string_view digits = in_.take_while(is_digit);
    const auto value = parse_unsigned(digits);
    overflowed_ |= !digits.empty() && !value;
    return value;
  }

  std::optional<uint64_t> number_after(std::string_view prefix) {
    const Scanner before = in_;
    const auto value = in_.accept(prefix) ? number() : std::nullopt;
    if (!value) in_ = before;
    return value;
  }

  void skip_separator() { (void)(in_.accept(".") || in_.accept("-") || in_.accept("_")); }

  // One of `words`, between optional separators, then a number that defaults to 0.
  std::optional<uint64_t> suffix(std::initializer_list<std::string_view> words) {
    const Scanner before = in_;
    skip_separator();
    for (const std::string_view word : words) {
      if (!in_.accept(word)) continue;
      skip_separator();
      return number().value_or(0);
    }
    in_ = before;
    return std::nullopt;
  }

  Scanner in_;
  bool overflowed_ = false;
};

// Numbers sort after words, and by value: they have no leading zeros, so the longer is the larger.
std::weak_ordering compare_local(const std::string& a, const std::string& b) {
  if (a == b) return std::weak_ordering::equivalent;
  const auto key = [](const std::string& part) { return std::pair(is_number(part) ? part.size() : 0, part); };
  return mapped(split(a, '.'), key) <=> mapped(split(b, '.'), key);
}

// 1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0 < 1.0.post1.dev1 < 1.0.post1
auto suffix_key(const Version& v) {
  const int stage = v.pre ? 1 : v.dev && !v.post ? 0 : 2;
  return std::tuple(stage, v.pre, v.post, !v.dev, v.dev);
}

}  // namespace

std::optional<Version> Version::try_parse(std::string_view text) {
  if (text.size() > longest_version) return std::nullopt;
  const std::string lower_case = to_lower(trim(text));
  return VersionParser(lower_case).parse();
}

Version Version::parse(std::string_view text) {
  if (auto version = try_parse(text)) return std::move(*version);
  if (text.size() > longest_version) {
    throw limit_error(fmt::format("the version {} has more than {} characters", in_quotes(text), longest_version));
  }
  throw Error("invalid version " + in_quotes(text),
              "a version looks like 1.2, 2.0rc1 or 2.9.0.dev20261225+cpu (PEP 440)");
}

std::string Version::to_string() const {
  std::string text = epoch == 0 ? "" : std::to_string(epoch) + "!";
  for (size_t i = 0; i < release.size(); ++i) text += (i == 0 ? "" : ".") + std::to_string(release[i]);
  if (pre) text += pre->phase + std::to_string(pre->number);
  if (post) text += ".post" + std::to_string(*post);
  if (dev) text += ".dev" + std::to_string(*dev);
  return local.empty() ? text : text + "+" + local;
}

Version Version::without_local() const {
  return with_local("");
}

Version Version::base() const {
  return {.epoch = epoch, .release = release};
}

Version Version::with_local(std::string_view label) const {
  const auto normal = label.empty() ? std::optional(std::string()) : normalize_local(label);
  if (!normal) {
    throw Error("invalid local version label " + in_quotes(label), "use letters and digits, with dots between parts");
  }
  Version version = *this;
  version.local = *normal;
  return version;
}

std::weak_ordering Version::operator<=>(const Version& other) const {
  if (epoch != other.epoch) return epoch <=> other.epoch;
  for (size_t i = 0; i < std::max(release.size(), other.release.size()); ++i) {
    const uint64_t mine = i < release.size() ? release[i] : 0;
    const uint64_t theirs = i < other.release.size() ? other.release[i] : 0;
    if (mine != theirs) return mine <=> theirs;
  }
  if (const auto order = suffix_key(*this) <=> suffix_key(other); std::is_neq(order)) return order;
  return compare_local(local, other.local);
}

}  // namespace wheelyard::packaging
