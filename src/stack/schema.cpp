
#include <map>

#include "base/text/json.hpp"
#include "stack/cell.hpp"
#include "stack/keys.hpp"

namespace wheelyard::stack {
namespace {

// Empty if no regular expression describes the form.
std::string pattern_of(Form form) {
  static const std::map<Form, std::string> patterns = {{Form::python, R"((3\.[1-9][0-9]?t?|pypy3\.[1-9][0-9]?))"},
                                                       {Form::name, "[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?"},
                                                       {Form::variable, "[A-Za-z_][A-Za-z0-9_]*"},
                                                       {Form::label, R"([A-Za-z0-9]+([._-][A-Za-z0-9]+)*\s*)"},
                                                       {Form::sha256, "[0-9A-Fa-f]{64}"},
                                                       {Form::mount, "[^:]+(:/[^:]*)?(:r[ow])?"},
                                                       {Form::cron, " *([A-Za-z0-9*,/-]+ +){4}[A-Za-z0-9*,/-]+ *"}};
  return value_or(patterns, form);
}

Json text_matching(const std::string& pattern) {
  return {{"type", "string"}, {"pattern", "^(" + pattern + ")$"}};
}

// The schema of one string of a key's value. An item of a list may not be empty.
Json text_schema(const Key& key) {
  if (key.form == Form::platform) return {{"enum", known_platforms()}};
  if (!key.choices.empty()) return {{"enum", key.choices}};
  const bool is_item = key.type != Type::string;
  const std::string pattern = pattern_of(key.form);
  if (!pattern.empty())
    return text_matching(pattern + (key.fill == Fill::none ? "" : R"(|.*\{.*)") + (is_item ? "" : "|"));
  return is_item ? Json{{"type", "string"}, {"minLength", 1}} : Json{{"type", "string"}};
}

Json table_of(const Json& member, Form names) {
  Json table = {{"type", "object"}, {"additionalProperties", member}};
  if (const std::string pattern = pattern_of(names); !pattern.empty()) table["propertyNames"] = text_matching(pattern);
  return table;
}

Json value_schema(const Key& key) {
  if (key.path == "format") return {{"const", 1}};
  switch (key.type) {
    case Type::boolean:
      return {{"type", "boolean"}};
    case Type::integer:
      return {{"type", "integer"}, {"minimum", 0}, {"maximum", key.maximum}};
    case Type::duration:
      return text_matching(R"(none|(\s*[0-9]+\s*[dhms])+)");
    case Type::size:
      return text_matching(R"(([0-9]+\.?[0-9]*|\.[0-9]+)\s*([KMGTkmgt][Ii]?)?[Bb]\s*)");
    case Type::string:
      return text_schema(key);
    case Type::table:
      return table_of({{"type", "string"}}, key.form);
    case Type::table_of_lists: {
      const Json text = {{"type", "string"}};
      return table_of({{"anyOf", {text, {{"type", "array"}, {"items", text}}}}}, key.form);
    }
    default:
      return {{"anyOf", {text_schema(key), {{"type", "array"}, {"items", text_schema(key)}}}}};
  }
}

Json definition(const std::string& name) {
  return {{"$ref", "#/definitions/" + name}};
}

Json closed_table() {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", Json::object()}};
}

// The table whose keys start with `prefix`.
Json table_schema(const std::string& prefix, KeyKind kind) {
  Json table = closed_table();
  for (const std::string& name : names_under(prefix, kind)) {
    const std::string path = prefix + name;
    Json member;
    if (const Key* key = find_key(path, kind)) {
      member = {{"description", key->summary}};
      member.update(value_schema(*key));
      if (key->is_required) table["required"].push_back(name);
    } else if (!names_under(path + "[].", kind).empty()) {
      member = {{"type", "array"}, {"items", table_schema(path + "[].", kind)}};
    } else if (!names_under(path + ".*.", kind).empty()) {
      member = table_of(table_schema(path + ".*.", kind), Form::name);
    } else {
      member = table_schema(path + ".", kind);
    }
    table["properties"][name] = std::move(member);
  }
  return table;
}

// Adds the settings that a layer may hold. `Scope::settings` stands for the top level, and `Scope::nested` for a
// variant.
Json with_settings(Json table, Scope layer) {
  for (const std::string& name : names_under("", KeyKind::setting)) {
    const Key* key = find_key(name, KeyKind::setting);
    if (key == nullptr || key->scope <= layer) table["properties"][name] = definition(name);
  }
  table["properties"]["tests"] = definition("tests");
  if (layer == Scope::package) table["allOf"] = Json::array({definition("one-source")});
  return table;
}

Json at_most_one_source() {
  const Strings& sources = source_location_keys();
  Json pairs = Json::array();
  for (size_t i = 0; i < sources.size(); ++i) {
    for (size_t j = 0; j < i; ++j) pairs.push_back({{"required", Strings{sources[j], sources[i]}}});
  }
  return {{"not", {{"anyOf", pairs}}}};
}

}  // namespace

std::string json_schema() {
  // Draft 7 is the newest that the TOML plug-ins of all common editors read.
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "wheelyard's stack file"}};
  schema.update(with_settings(table_schema("", KeyKind::fixed), Scope::settings));
  schema["required"].push_back("package");

  Json& top = schema["properties"];
  top["variant"] = table_of(with_settings(closed_table(), Scope::nested), Form::name);
  top["package"] = table_of(with_settings(closed_table(), Scope::package), Form::name);
  top["package"]["minProperties"] = 1;
  top["override"]["items"] = with_settings(top["override"]["items"], Scope::package);

  Json definitions = table_schema("", KeyKind::setting)["properties"];
  definitions["tests"] = table_of(definition("test"), Form::name);
  definitions["one-source"] = at_most_one_source();
  schema["definitions"] = std::move(definitions);
  return dump_json(schema);
}

}  // namespace wheelyard::stack
