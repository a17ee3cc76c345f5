#include "stack/template.hpp"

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
  script::replace_placeholders(written_, [&](const script::Placeholder& found) {
    if (!found.is_escaped()) add_unique(names, found.name);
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
  const script::ValueLookup lookup = [&](std::string_view name) { return placeholder_value(name, values); };
  if (shell == script::Shell::cmd) return script::fill_cmd_script(written_, lookup);
  if (shell == script::Shell::powershell) return script::fill_powershell_script(written_, lookup);
  return script::fill_posix_script(written_, lookup);
}

std::string Template::partial(const Placeholders& values) const {
  return script::replace_placeholders(written_, [&](const script::Placeholder& found) {
    const auto value = found.is_escaped() ? values.end() : values.find(found.name);
    return value == values.end() ? std::string(found.written) : value->second;
  });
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
