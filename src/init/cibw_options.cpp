#include "init/cibw_options.hpp"

#include <algorithm>

#include "init/shell_words.hpp"

namespace wheelyard::init {
namespace {

// How an option's string, list or table becomes items.
enum class Shape {
  text,
  words,
  selector,
  quoted,       // a string is split as by a shell
  commands,     // a string is one item
  assignments,  // { A = "b" } is A="b", so the shell reads the value
  pairs,        // KEY=VALUE words; a list in a table repeats its key
  fields,       // "name; key: value value"
};

const std::map<std::string, Shape>& shapes() {
  static const std::map<std::string, Shape> known = [] {
    using enum Shape;
    std::map<std::string, Shape> all = {{"build", selector},
                                        {"skip", selector},
                                        {"test-skip", selector},
                                        {"enable", words},
                                        {"archs", words},
                                        {"build-frontend", fields},
                                        {"config-settings", pairs},
                                        {"environment", assignments},
                                        {"environment-pass", words},
                                        {"before-all", commands},
                                        {"before-build", commands},
                                        {"repair-wheel-command", commands},
                                        {"before-test", commands},
                                        {"test-command", commands},
                                        {"test-sources", quoted},
                                        {"test-requires", quoted},
                                        {"test-extras", words},
                                        {"test-groups", words},
                                        {"container-engine", fields},
                                        {"test-environment", assignments},
                                        {"build-verbosity", text}};
    for (const std::string& platform : known_platforms()) {
      if (platform.find("linux_") == 4) all[platform.substr(0, 9) + "-" + platform.substr(10) + "-image"] = text;
    }
    return all;
  }();
  return known;
}

std::string why_not_carried(const std::string& name) {
  if (name == "dependency-versions") return "`wheelyard lock` pins the build and test requirements instead";
  if (name.starts_with("audit-")) return "wheelyard has its own check; run other tools in test.command, on {wheel}";
  if (name == "free-threaded-support") return "free-threaded Pythons are in matrix.python, as \"3.14t\"";
  if (name.starts_with("manylinux-pypy_")) return "PyPy gets CPython's image, as in cibuildwheel 4";
  if (contains(Strings{"ios", "android", "pyodide", "pyodide-version", "xbuild-tools", "xbuild-files", "test-runtime"},
               name)) {
    return "wheelyard does not build for iOS, Android or Pyodide";
  }
  Strings names;
  for (const auto& [known, shape] : shapes()) names.push_back(known);
  const auto near = nearest(name, names);
  return "not an option that wheelyard knows" + (near ? "; did you mean '" + *near + "'?" : "");
}

// As Python's str() would give it.
std::string scalar(const Node& node) {
  if (node.kind == Node::Kind::array || node.kind == Node::Kind::table) throw Error("a value is nested too deeply");
  if (contains(node.text, '\0')) throw Error("a value holds a null character");
  return node.kind != Node::Kind::boolean ? node.text : node.boolean ? "True" : "False";
}

Strings scalars(const Node& node) {
  if (node.kind != Node::Kind::array) return {scalar(node)};
  Strings items;
  for (const Node& item : node.children) items.push_back(scalar(item));
  return items;
}

Strings items_of_table(const Node& table, Shape shape) {
  if (shape < Shape::assignments) throw Error("it does not take a table");
  Strings items;
  for (const Node& entry : table.children) {
    if (shape == Shape::assignments) {
      items.push_back(entry.key + "=\"" + scalar(entry) + "\"");
      continue;
    }
    const std::string key = shape == Shape::fields ? replace_all(entry.key, "-", "_") : entry.key;
    for (const std::string& value : scalars(entry)) items.push_back(key + "=" + value);
  }
  return items;
}

Strings items_of_fields(const std::string& text) {
  Strings items;
  for (const std::string& field : split(text, ';')) {
    const size_t colon = field.find(':');
    const std::string key = colon == field.npos ? "name" : replace_all(trim(field.substr(0, colon)), "-", "_");
    for (const std::string& value : split_quoted(field.substr(colon + 1))) items.push_back(key + "=" + value);
  }
  return items;
}

Strings items_of(const Node& node, Shape shape) {
  if (node.kind == Node::Kind::table) return items_of_table(node, shape);
  const bool is_list = node.kind == Node::Kind::array;
  if (is_list && (shape == Shape::text || shape >= Shape::assignments)) throw Error("it does not take a list");
  Strings items = scalars(node);
  if (shape == Shape::words) return split_words(replace_all(join(items, " "), ",", " "));
  if (shape == Shape::selector) {
    items = split_words(join(items, " "));
    return Selector(items).patterns().empty() ? Strings() : items;
  }
  if (shape == Shape::fields) return items_of_fields(items.front());
  if (shape == Shape::pairs || (shape == Shape::quoted && !is_list)) return split_quoted(items.front());
  std::erase_if(items, [](const std::string& item) { return trim(item).empty(); });
  return items;
}

Strings default_of(const std::string& name, const std::string& system) {
  if (name == "build") return {"*"};
  if (name == "archs") return {"auto"};
  if (name != "repair-wheel-command") return {};
  return {system == "linux" ? "auditwheel repair" : system == "macos" ? "delocate-wheel" : "delvewheel repair"};
}

std::string key_of(const std::string& pair) {
  return pair.substr(0, pair.find('='));
}

Strings merged(Strings first, const Strings& second, Shape shape) {
  if (shape == Shape::pairs) {
    std::erase_if(first, [&](const std::string& pair) { return !values_of(second, key_of(pair)).empty(); });
  }
  append(first, second);
  return first;
}

const Strings& system_names() {
  static const Strings names = {"linux", "macos", "windows"};
  return names;
}

}  // namespace

std::string system_of(const Cell& cell) {
  return cell.is_linux() ? "linux" : cell.system == System::macos ? "macos" : "windows";
}

Strings values_of(const Strings& pairs, std::string_view key) {
  Strings values;
  for (const std::string& pair : pairs) {
    if (key_of(pair) == key) values.push_back(pair.substr(std::min(key.size() + 1, pair.size())));
  }
  return values;
}

CibwOptions::CibwOptions(const Node* table, const std::map<std::string, std::string>& variables, Notes& notes)
    : notes_(notes) {
  if (table != nullptr) {
    add_layer(*table, {}, {"linux", "macos", "windows", "overrides"});
    for (const std::string& system : system_names()) {
      if (const Node* own = table->child(system)) add_layer(*own, {system}, {});
    }
    if (const Node* overrides = table->child("overrides")) add_overrides(*overrides);
  }
  add_variables(variables, "");
  for (const std::string& system : system_names()) add_variables(variables, system);
}

std::map<std::string, CibwOptions::Inherit> CibwOptions::inherit_rules(const Node& table) {
  std::map<std::string, Inherit> rules;
  const Node* inherit = table.child("inherit");
  if (inherit == nullptr) return rules;
  const auto add = [&](std::string_view name, std::string_view rule) {
    if (rule != "none" && rule != "append" && rule != "prepend") {
      notes_.add(inherit->origin, "inherit", "'" + std::string(rule) + "' is not none, append or prepend");
    }
    rules[std::string(name)] = rule == "append"    ? Inherit::append
                               : rule == "prepend" ? Inherit::prepend
                                                   : Inherit::none;
  };
  for (const Node& rule : inherit->children) add(rule.key, rule.text);
  for (const std::string& field : split(inherit->text, ';')) {
    const size_t colon = field.find(':');
    add(trim(field.substr(0, colon)), colon == field.npos ? "append" : trim(field.substr(colon + 1)));
  }
  return rules;
}

void CibwOptions::add_layer(const Node& table, Layer layer, const Strings& other_keys) {
  if (table.kind != Node::Kind::table) return notes_.add(table.origin, table.key, "it must be a table");
  std::map<std::string, Inherit> rules = inherit_rules(table);
  for (const Node& node : table.children) {
    if (node.key == "inherit" || contains(other_keys, node.key)) continue;
    const auto shape = shapes().find(node.key);
    try {
      if (shape == shapes().end()) throw Error(why_not_carried(node.key));
      const Strings items = items_of(node, shape->second);
      if (shape->second == Shape::selector || node.key == "archs" || node.key == "enable") {
        if (layer.select) throw Error("cibuildwheel ignores it in an override");
        if (shape->second == Shape::selector) append(patterns_, items);
      }
      if (items.empty() && (node.key == "archs" || shape->second == Shape::text)) continue;
      layer.options[node.key] = {{node.key, items, node.origin}, rules[node.key]};
    } catch (const Error& error) {
      notes_.add(node.origin, node.key, error.what());
    }
  }
  layers_.push_back(std::move(layer));
}

void CibwOptions::add_overrides(const Node& overrides) {
  if (overrides.kind != Node::Kind::array) {
    return notes_.add(overrides.origin, "overrides", "write each as [[tool.cibuildwheel.overrides]]");
  }
  for (const Node& table : overrides.children) {
    try {
      const Node* select = table.child("select");
      const Strings words = select == nullptr ? Strings() : items_of(*select, Shape::selector);
      if (words.empty()) throw Error("this one has no 'select'");
      append(patterns_, words);
      add_layer(table, {"", Selector(words)}, {"select"});
    } catch (const Error& error) {
      notes_.add(table.origin, "overrides", error.what());
    }
  }
}

void CibwOptions::add_variables(const std::map<std::string, std::string>& variables, const std::string& system) {
  Node table;
  for (const auto& [variable, value] : variables) {
    if (!variable.starts_with("CIBW_")) continue;
    std::string name = replace_all(to_lower(variable.substr(5)), "_", "-");
    name = replace_all(name, "x86-64", "x86_64");
    const std::string ending = name.substr(name.rfind('-') + 1);
    if ((contains(system_names(), ending) ? ending : "") != system) continue;
    if (!system.empty()) name.resize(name.size() - std::min(name.size(), system.size() + 1));
    if (name == "inherit") {
      notes_.add(origin_named(variable), name, "variables replace the file's values here");
    } else if (!is_utf8(value)) {
      notes_.add(origin_named(variable), name, "its value is not UTF-8");
    } else {
      table.children.push_back({Node::Kind::string, origin_named(variable), name, value});
    }
  }
  if (table.children.empty()) return;
  table.children.push_back({Node::Kind::string, {}, "inherit", "enable"});
  add_layer(table, {system}, {});
}

Option CibwOptions::get(const std::string& name, const std::string& system, const Cell* cell) const {
  const Shape shape = shapes().at(name);
  Option option{name, default_of(name, system)};
  for (const Layer& layer : layers_) {
    const auto found = layer.options.find(name);
    if (found == layer.options.end() || (!layer.system.empty() && layer.system != system)) continue;
    if (layer.select && (cell == nullptr || !layer.select->matches(*cell))) continue;
    const auto& [given, inherit] = found->second;
    option.origin = given.origin;
    option.items = inherit == Inherit::none     ? given.items
                   : inherit == Inherit::append ? merged(option.items, given.items, shape)
                                                : merged(given.items, option.items, shape);
  }
  return option;
}

bool CibwOptions::mentions(const std::string& system) const {
  const std::string sign = system == "windows" ? "win" : system;
  return std::ranges::any_of(layers_, [&](const Layer& layer) { return layer.system == system; }) ||
         std::ranges::any_of(patterns_, [&](const std::string& text) { return text.find(sign) != text.npos; });
}

}  // namespace wheelyard::init
