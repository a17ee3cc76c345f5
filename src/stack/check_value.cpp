// Checks one value of the stack file against the declaration of its key.

#include <algorithm>

#include "audit/sdks.hpp"
#include "audit/torch/stable_headers.hpp"
#include "base/limit.hpp"
#include "base/process/process.hpp"
#include "binary/device/gpu_list.hpp"
#include "check/check.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "packaging/version.hpp"
#include "script/words.hpp"
#include "stack/assign.hpp"
#include "stack/build_inputs.hpp"
#include "stack/path_text.hpp"
#include "stack/suggest.hpp"
#include "stack/tables.hpp"
#include "stack/units.hpp"

namespace wheelyard::stack {
namespace {

void require(bool holds, const std::string& text, const std::string& what, const std::string& hint) {
  if (!holds) throw UsageError("'" + text + "' is not " + what, hint);
}

void require_package_name(const std::string& text, const Strings& packages) {
  if (contains(packages, text)) return;
  throw UsageError("'" + text + "' is not a package of this stack", suggest(text, packages, "packages"));
}

void require_inner_path(const std::string& text) {
  require(is_relative_on_every_system(text) && !contains(split(replace_all(text, "\\", "/"), '/'), ".."), text,
          "a path inside the source", "write it from the source's top folder, without '..'");
}

bool is_cron(const std::string& text) {
  const auto is_allowed = [](char c) { return is_letter_or_digit(c) || contains(std::string_view(" *,-/"), c); };
  return script::split_words(text).size() == 5 && std::ranges::all_of(text, is_allowed);
}

// TORCH_TARGET_VERSION has a byte for each number.
bool is_stable_torch_release(const std::string& text) {
  const auto version = packaging::Version::try_parse(text);
  const audit::TorchRelease release = version ? audit::release_of(*version) : audit::TorchRelease();
  return text == audit::name_of_release(release) && release >= audit::first_stable_torch &&
         std::max(release.first, release.second) <= 255;
}

void check_form(Form form, const std::string& text, const Strings& packages) {
  switch (form) {
    case Form::any:
    case Form::input:
      break;
    case Form::python:
      make_cell(text, "win32");
      break;
    case Form::platform:
      make_cell("3.12", text);
      break;
    case Form::name:
      return require(packaging::is_valid_name(text), text, "a valid name",
                     "use letters and digits, with - _ or . between");
    case Form::variable:
      return require(is_variable_name(text), text, "the name of a variable", "use letters, digits and _");
    case Form::package:
      return require_package_name(text, packages);
    case Form::package_path:
      if (const PackagePath where = parse_package_path(text); !where.package.empty()) {
        require_package_name(where.package, packages);
        require(!where.path.empty(), text, "PACKAGE:PATH", "put a path after the colon");
        require_inner_path(where.path);
      }
      break;
    case Form::inner_path:
      return require_inner_path(text);
    case Form::selector:
      return require(!Selector({text}).patterns().empty(), text, "a selector", "write a pattern such as \"cp312-*\"");
    case Form::requirement:
      packaging::Requirement::parse(text);
      break;
    case Form::version:
      packaging::Version::parse(text);
      break;
    case Form::label:
      return require(packaging::Version::try_parse("0+" + text).has_value(), text, "a local version label",
                     "use letters, digits and dots, without the +");
    case Form::sha256:
      return require(text.size() == 64 && is_hex(to_lower(text)), text, "a SHA-256",
                     "write the 64 hex digits that sha256sum prints");
    case Form::mount:
      return require(parse_mount(text).has_value(), text, "a mount", "write HOST, HOST:/TARGET or HOST:/TARGET:ro");
    case Form::allowance:
      return check::require_valid_allowance(text);
    case Form::library:
      audit::with_sdks_expanded({text});
      break;
    case Form::kept_target:
      binary::device::parse_gpus_to_keep(Strings{text});
      [[fallthrough]];
    case Form::target:
      binary::device::parse_gpu(text);
      break;
    case Form::torch_release:
      return require(is_stable_torch_release(text), text, "a release of torch that has a stable ABI",
                     "write its first two numbers, as in \"2.10\"; the oldest is 2.9");
    case Form::cron:
      return require(is_cron(text), text, "a time in cron's notation", "write five fields, as in \"30 2 * * *\"");
  }
}

// Returns the text with a plausible value for each placeholder, so that its form can be checked.
std::string check_placeholders(const Key& key, const std::string& text, const Strings& packages) {
  if (key.fill == Fill::none || text.find('{') == text.npos) return text;
  const Strings allowed = placeholders_of(key.fill);
  Placeholders samples;
  for (const std::string& name : Template(text).names()) {
    samples[name] = "1";
    const size_t colon = name.find(':');
    const std::string family = colon == name.npos ? name : name.substr(0, colon + 1);
    if (contains(allowed, family)) {
      if (colon != name.npos) require_package_name(name.substr(colon + 1), packages);
      continue;
    }
    if (contains(placeholders_of(Fill::wheel), family) || family == "installer") {
      throw UsageError("the placeholder {" + name + "} has no value in this key",
                       "it takes {" + replace_all(join(allowed, "}, {"), ":", ":NAME") + "}");
    }
    const auto near = nearest(name, allowed);
    throw UsageError("unknown placeholder {" + name + "}",
                     (near ? "did you mean {" + *near + (near->ends_with(':') ? "NAME" : "") + "}? For" : "for") +
                         " the text itself, double the braces: {{" + name + "}}");
  }
  return Template(text).text(samples);
}

struct ValueChecker {
  const Key& key;
  const std::string& written;
  const Strings& packages;

  void check(const Node& value) const {
    // Many lists are searched once for each of their items.
    constexpr size_t max_items = 2000;
    if (value.children.size() > max_items) {
      fail(value, "has more than " + std::to_string(max_items) + " items, which is the limit", limits_hint);
    }
    switch (key.type) {
      case Type::boolean:
        if (value.kind != Node::Kind::boolean) fail(value, "must be true or false", "write it without quotes");
        break;
      case Type::integer:
        if (value.kind != Node::Kind::integer || value.integer < 0 || value.integer > key.maximum) {
          fail(value, "must be a whole number from 0 to " + std::to_string(key.maximum), "write it without quotes");
        }
        break;
      case Type::duration:
        if (value.kind != Node::Kind::string || !parse_duration(value.text)) {
          fail(value, "must be a duration with its unit", R"(write it as in "45s", "90m", "1h30m" or "none")");
        }
        break;
      case Type::size:
        if (value.kind != Node::Kind::string || !parse_size(value.text)) {
          fail(value, "must be a size with its unit", R"(write it as in "500MB" or "20GiB")");
        }
        break;
      case Type::string:
        // An empty string undoes what an earlier layer set.
        check_string(value, value.text.empty() && key.choices.empty() ? Form::any : key.form);
        break;
      case Type::table:
      case Type::table_of_lists:
        check_table(value);
        break;
      default:
        check_list(value);
    }
  }

  [[noreturn]] void fail(const Node& value, const std::string& why, const std::string& hint) const {
    throw value.origin.error(written + " " + why, hint);
  }

  // Runs `body`, and turns an Error from it into one that names the key and its line.
  template <class Body>
  void at_origin_of(const Node& value, Body&& body) const {
    try {
      body();
    } catch (const Error& error) {
      throw value.origin.error(written + ": " + error.what(), error.hint());
    }
  }

  void check_string(const Node& value, Form form) const {
    if (value.kind == Node::Kind::array) fail(value, "takes a string here, not a list", "remove the brackets");
    if (value.kind == Node::Kind::table) fail(value, "takes a string here, not a table", "a name with dots is quoted");
    if (value.kind != Node::Kind::string) {
      fail(value, "takes text, and " + value.text + " is not quoted", "quote it: \"" + value.text + "\"");
    }
    at_origin_of(value, [&] {
      require(!contains(value.text, '\0'), "\\u0000", "allowed in text", "remove it");
      if (!key.choices.empty()) {
        require(contains(key.choices, value.text), value.text, "one of " + join(key.choices, ", "),
                suggest(value.text, key.choices, "choices"));
      }
      const std::string sample = check_placeholders(key, value.text, packages);
      // Which SDK "sdk:{variant}" names is only known in a cell.
      if (form != Form::library || sample == value.text) check_form(form, sample, packages);
      if (form == Form::input) parse_input_glob(Template(value.text), {});
    });
  }

  void check_list(const Node& value) const {
    if (value.kind == Node::Kind::table) fail(value, "takes a list, not a table", R"(write it as in ["a", "b"])");
    const auto check_item = [&](const Node& item) {
      check_string(item, key.form);
      if (item.text.empty()) fail(item, "holds an empty string", "an empty list is written []");
    };
    if (value.kind != Node::Kind::array) return check_item(value);
    std::ranges::for_each(value.children, check_item);
  }

  void check_table(const Node& value) const {
    if (value.kind != Node::Kind::table) fail(value, "takes a table", R"(write it as in { NAME = "value" })");
    for (const Node& entry : value.children) {
      at_origin_of(entry, [&] { check_form(key.form, entry.key, packages); });
      if (key.type == Type::table_of_lists && entry.kind == Node::Kind::array) {
        for (const Node& item : entry.children) check_string(item, Form::any);
      } else {
        check_string(entry, Form::any);
      }
    }
  }
};

}  // namespace

void check_value(const Key& key, const Node& value, const std::string& written, const Strings& packages) {
  ValueChecker{key, written, packages}.check(value);
}

}  // namespace wheelyard::stack
