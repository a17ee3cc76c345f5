#include "packaging/pyproject_edit.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::packaging {
namespace {

// toml++ counts lines and characters from 1, and does not count a byte-order mark.
size_t offset_of(std::string_view text, toml::source_position position) {
  size_t offset = text.size() - without_bom(text).size();
  for (size_t line = 1; line < position.line; ++line) offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  for (size_t column = 1; column < position.column && offset < text.size(); ++column) {
    do ++offset;
    while (offset < text.size() && (text[offset] & 0xc0) == 0x80);
  }
  return offset;
}

std::string toml_string(const std::string& plain) {
  return '"' + plain + '"';
}

bool reads_as(const std::string& text, const toml::table& expected) try {
  return toml::parse(text) == expected;
} catch (const toml::parse_error&) {
  return false;
}

}  // namespace

std::string with_name_and_version(const std::string& text, const std::string& name, const Version& version,
                                  DynamicVersion dynamic) {
  toml::table file = toml::parse(text);
  toml::table* project = file["project"].as_table();
  if (project == nullptr) return text;
  const std::string number = version.to_string();
  std::vector<std::pair<toml::source_region, std::string>> changes;
  const auto set = [&](const char* key, const std::string& value) {
    changes.emplace_back(project->get(key)->source(), toml_string(value));
    project->insert_or_assign(key, value);
  };
  if ((*project)["name"].value_or(name) != name) set("name", name);
  if (const auto stated = (*project)["version"].value<std::string>(); stated && Version::try_parse(*stated) != version)
    set("version", number);
  if (const toml::array* fields = (*project)["dynamic"].as_array();
      fields != nullptr && dynamic == DynamicVersion::replace) {
    Strings others = mapped(*fields, [](const toml::node& field) { return field.value_or(std::string()); });
    if (std::erase(others, "version") != 0) {
      changes.emplace_back(fields->source(), "[" + join(mapped(others, toml_string), ", ") +
                                                 (project->is_inline() ? "], " : "]\n") +
                                                 "version = " + toml_string(number));
      toml::array rest;
      for (const std::string& field : others) rest.push_back(field);
      project->insert_or_assign("dynamic", std::move(rest));
      project->insert_or_assign("version", number);
    }
  }

  std::ranges::sort(changes, [](const auto& a, const auto& b) { return b.first.begin < a.first.begin; });
  std::string edited = text;
  for (const auto& [region, replacement] : changes) {
    const size_t begin = offset_of(text, region.begin);
    edited.replace(begin, offset_of(text, region.end) - begin, replacement);
  }
  if (!reads_as(edited, file)) {
    throw Error("cannot write the name and the version into pyproject.toml",
                "put the project's keys under a [project] heading");
  }
  return edited;
}

}  // namespace wheelyard::packaging
