#include "stack/schema.hpp"

#include "base/text/json.hpp"
#include "stack/cell.hpp"
#include "stack/keys.hpp"

namespace wheelyard::stack {
namespace {

// Empty where a regular expression cannot tell.
std::string pattern_of(Form form) {
  switch (form) {
    case Form::python:
      return R"((3\.[1-9][0-9]?t?|pypy3\.[1-9][0-9]?))";
    case Form::name:
      return "[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?";
    case Form::variable:
      return "[A-Za-z_][A-Za-z0-9_]*";
    case Form::label:
      return R"([A-Za-z0-9]+([._-][A-Za-z0-9]+)*\s*)";
    case Form::sha256:
      return "[0-9A-Fa-f]{64}";
    case Form::mount:
      return "[^:]+(:/[^:]*)?(:r[ow])?";
    case Form::cron:
      return " *([A-Za-z0-9*,/-]+ +){4}[A-Za-z0-9*,/-]+ *";
    default:
      return "";
  }
}

Json text_matching(const std::string& pattern) {
  return {{"type", "string"}, {"pattern", "^(" + pattern + ")$"}};
}

// One string of a key, which in a list may not be empty.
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
      return {{"type", "integer"}, {"minimum", 0}, {"maximum", key.most}};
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

Json described(const Key& key) {
  Json schema = {{"description", key.summary}};
  schema.update(value_schema(key));
  return schema;
}

Json definition(const std::string& name) {
  return {{"$ref", "#/definitions/" + name}};
}

Json closed_table() {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", Json::object()}};
}

// The table whose keys start with `prefix`.
Json table_schema(const std::string& prefix, bool setting) {
  Json table = closed_table();
  for (const std::string& name : names_under(prefix, setting)) {
    const std::string path = prefix + name;
    Json member;
    if (const Key* key = find_key(path, setting)) {
      member = described(*key);
      if (key->summary.ends_with("Required.")) table["required"].push_back(name);
    } else if (!names_under(path + "[].", setting).empty()) {
      member = {{"type", "array"}, {"items", table_schema(path + "[].", setting)}};
    } else if (!names_under(path + ".*.", setting).empty()) {
      member = table_of(table_schema(path + ".*.", setting), Form::name);
    } else {
      member = table_schema(path + ".", setting);
    }
    table["properties"][name] = std::move(member);
  }
  return table;
}

// Adds the settings that may stand in a layer: `Scope::settings` is the top level, and `Scope::nested` a variant.
Json with_settings(Json table, Scope layer) {
  for (const std::string& name : names_under("", true)) {
    const Key* key = find_key(name, true);
    if (key == nullptr || key->scope <= layer) table["properties"][name] = definition(name);
  }
  table["properties"]["tests"] = definition("tests");
  if (layer == Scope::package) table["allOf"] = Json::array({definition("one-source")});
  return table;
}

Json one_source() {
  const Strings sources = {"path", "git", "sdist", "wheel"};
  Json pairs = Json::array();
  for (size_t i = 0; i < sources.size(); ++i) {
    for (size_t j = 0; j < i; ++j) pairs.push_back({{"required", Strings{sources[j], sources[i]}}});
  }
  return {{"not", {{"anyOf", pairs}}}};
}

}  // namespace

std::string json_schema() {
  // Draft 7 is the newest that the editors' TOML servers all read.
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "wheelyard's stack file"}};
  schema.update(with_settings(table_schema("", false), Scope::settings));
  schema["required"].push_back("package");

  Json& top = schema["properties"];
  top["variant"] = table_of(with_settings(closed_table(), Scope::nested), Form::name);
  top["package"] = table_of(with_settings(closed_table(), Scope::package), Form::name);
  top["package"]["minProperties"] = 1;
  top["override"]["items"] = with_settings(top["override"]["items"], Scope::package);

  Json definitions = table_schema("", true)["properties"];
  definitions["tests"] = table_of(definition("test"), Form::name);
  definitions["one-source"] = one_source();
  schema["definitions"] = std::move(definitions);
  return dump_json(schema);
}

}  // namespace wheelyard::stack
