#include "stack/template.hpp"

#include <cctype>

#include "base/error.hpp"
#include "stack/placeholder.hpp"

namespace wheelyard::stack {
namespace {

// The length of the "name" or "name:argument" that starts the text.
size_t placeholder_name_length(std::string_view text) {
  const auto skip = [&](size_t at, std::string_view more) {
    while (at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) || contains(more, text[at]))) ++at;
    return at;
  };
  if (text.empty() || text[0] < 'a' || text[0] > 'z') return 0;
  const size_t end = skip(0, "_-");
  if (end == text.size() || text[end] != ':') return end;
  const size_t argument_end = skip(end + 1, "_-.");
  return argument_end > end + 1 ? argument_end : 0;
}

// The text, with `replace(braces, as_written)` in place of each placeholder.
template <class Replace>
std::string replace_placeholders(std::string_view text, Replace&& replace) {
  std::string result;
  size_t done = 0;
  for (size_t at = text.find('{'); at != text.npos; at = text.find('{', std::max(at + 1, done))) {
    const auto braces = braces_at(text, at);
    if (!braces) continue;
    result += text.substr(done, at - done);
    result += replace(*braces, text.substr(at, braces->length));
    done = at + braces->length;
  }
  result += text.substr(done);
  return result;
}

bool is_absolute_anywhere(std::string_view path) {
  return path.starts_with('/') || path.starts_with("\\\\") || (path.size() > 2 && path[1] == ':');
}

}  // namespace

std::optional<Braces> braces_at(std::string_view text, size_t offset) {
  if (text[offset] != '{') return std::nullopt;
  const std::string_view before = text.substr(0, offset);
  if (before.ends_with('$') || before.ends_with("${")) return std::nullopt;
  const size_t depth = text.substr(offset).starts_with("{{") ? 2 : 1;
  const std::string_view inside = text.substr(offset + depth);
  const size_t length = placeholder_name_length(inside);
  if (length == 0 || !inside.substr(length).starts_with(depth == 2 ? "}}" : "}")) return std::nullopt;
  return Braces{inside.substr(0, length), length + 2 * depth, depth == 2};
}

const std::string& value_of(std::string_view name, const Placeholders& values) {
  if (const auto found = values.find(name); found != values.end()) return found->second;
  std::string hint = "docs/stack-file.md says where each placeholder has a value";
  if (name == "commit") hint = "only a git source has a commit";
  if (name == "version") hint = "give the package a `version` or a `version-file`";
  if (name == "sdk") hint = "it is the folder into which `sdk.url` is installed";
  throw UsageError("the placeholder {" + std::string(name) + "} has no value here", hint);
}

std::string placeholder_variable(std::string_view name, size_t index) {
  const std::string number = contains(name, ':') ? "_" + std::to_string(index) : "";
  return "wheelyard_" + replace_all(name.substr(0, name.find(':')), "-", "_") + number;
}

void refuse_value(std::string_view name, const std::string& why) {
  throw UsageError("the value of {" + std::string(name) + "} " + why, "pass it in a variable of `env` instead");
}

Strings Template::names() const {
  Strings found;
  replace_placeholders(written_, [&](const Braces& braces, std::string_view) {
    if (!braces.escaped) add_unique(found, braces.name);
    return std::string_view();
  });
  return found;
}

std::string Template::text(const Placeholders& values) const {
  return replace_placeholders(written_, [&](const Braces& braces, std::string_view as_written) {
    return braces.escaped ? as_written.substr(1, braces.length - 2) : std::string_view(value_of(braces.name, values));
  });
}

std::string Template::path(const Placeholders& values) const {
  std::string filled = text(values);
  return is_absolute_anywhere(filled) ? filled : value_of("root", values) + "/" + filled;
}

std::string Template::partial(const Placeholders& values) const {
  return replace_placeholders(written_, [&](const Braces& braces, std::string_view as_written) {
    const auto found = braces.escaped ? values.end() : values.find(braces.name);
    return found == values.end() ? as_written : std::string_view(found->second);
  });
}

std::string escape_placeholders(std::string_view text) {
  return replace_placeholders(
      text, [](const Braces&, std::string_view as_written) { return "{" + std::string(as_written) + "}"; });
}

Strings texts(const Templates& templates, const Placeholders& values) {
  Strings all;
  for (const Template& each : templates) all.push_back(each.text(values));
  return all;
}

Strings paths(const Templates& templates, const Placeholders& values) {
  Strings all;
  for (const Template& each : templates) all.push_back(each.path(values));
  return all;
}

}  // namespace wheelyard::stack
