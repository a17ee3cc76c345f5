#include "stack/template.hpp"

#include <set>

#include "base/error.hpp"
#include "script/fill.hpp"
#include "script/placeholder.hpp"
#include "stack/path_text.hpp"

namespace wheelyard::stack {
namespace {

const std::string& placeholder_value(std::string_view name, const Placeholders& values) {
  if (const auto found = values.find(name); found != values.end()) return found->second;
  std::string hint = "docs/stack-file.md says where each placeholder has a value";
  if (name == "commit") hint = "only a git source has a commit";
  if (name == "version") hint = "give the package a `version` or a `version-file`";
  if (name == "sdk") hint = "it is the folder into which `sdk.url` is installed";
  throw UsageError("the placeholder {" + std::string(name) + "} has no value here", hint);
}

}  // namespace

Strings Template::names() const {
  Strings names;
  std::set<std::string_view> seen;
  script::replace_placeholders(written_, [&](const script::Placeholder& found) {
    if (!found.is_escaped() && seen.insert(found.name).second) names.emplace_back(found.name);
    return std::string();
  });
  return names;
}

std::string Template::text(const Placeholders& values) const {
  return script::replace_placeholders(written_, [&](const script::Placeholder& found) {
    return found.is_escaped() ? found.unescaped() : placeholder_value(found.name, values);
  });
}

std::string Template::path(const Placeholders& values) const {
  std::string filled = text(values);
  return is_absolute_on_any_system(filled) ? filled : placeholder_value("root", values) + "/" + filled;
}

script::Script Template::script(script::Shell shell, const Placeholders& values) const {
  return script::fill_script(shell, written_, [&](std::string_view name) { return placeholder_value(name, values); });
}

std::string Template::partial(const Placeholders& values) const {
  return script::replace_placeholders(written_, [&](const script::Placeholder& found) {
    const auto value = found.is_escaped() ? values.end() : values.find(found.name);
    return value == values.end() ? std::string(found.written) : value->second;
  });
}

Strings texts(const Templates& templates, const Placeholders& values) {
  return mapped(templates, [&](const Template& each) { return each.text(values); });
}

Strings paths(const Templates& templates, const Placeholders& values) {
  return mapped(templates, [&](const Template& each) { return each.path(values); });
}

}  // namespace wheelyard::stack
