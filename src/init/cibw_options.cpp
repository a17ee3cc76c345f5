#include "init/cibw_options.hpp"

#include <algorithm>

#include "script/words.hpp"

namespace wheelyard::init {
namespace {

// How an option's string, list or table is turned into items. Only `assignments` and the formats after it take a table.
enum class OptionFormat {
  text,
  words,
  selector,
  quoted,       // a string is split as by a shell
  commands,     // a string is one item
  assignments,  // { A = "b" } becomes A="b", whose value is then read as by a shell
  pairs,        // KEY=VALUE words; a list in a table repeats its key
  fields,       // "name; key: value value"
};

const std::map<std::string, OptionFormat>& option_formats() {
  static const std::map<std::string, OptionFormat> known = [] {
    using enum OptionFormat;
    const std::map<OptionFormat, Strings> names = {
        {text, {"build-verbosity"}},
        {words, {"enable", "archs", "environment-pass", "test-extras", "test-groups"}},
        {selector, {"build", "skip", "test-skip"}},
        {quoted, {"test-sources", "test-requires", "audit-requires"}},
        {commands,
         {"before-all", "before-build", "repair-wheel-command", "before-test", "test-command", "audit-command"}},
        {assignments, {"environment", "test-environment"}},
        {pairs, {"config-settings"}},
        {fields, {"build-frontend", "container-engine"}}};
    std::map<std::string, OptionFormat> all;
    for (const auto& [format, options] : names) {
      for (const std::string& name : options) all[name] = format;
    }
    // manylinux_x86_64 has the option manylinux-x86_64-image.
    for (const std::string& platform : stack::known_platforms()) {
      if (platform.find("linux_") == 4) all[platform.substr(0, 9) + "-" + platform.substr(10) + "-image"] = text;
    }
    return all;
  }();
  return known;
}

std::string why_not_converted(const std::string& name) {
  if (name == "dependency-versions") return "`wheelyard lock` pins the build and test requirements instead";
  if (name == "prerelease-pythons") return "cibuildwheel 4 ignores it; matrix.python has the Pythons";
  if (name == "free-threaded-support") return "free-threaded Pythons are in matrix.python, as \"3.14t\"";
  if (name.starts_with("manylinux-pypy_")) return "PyPy gets CPython's image, as in cibuildwheel 4";
  if (contains(Strings{"ios", "android", "pyodide", "pyodide-version", "xbuild-tools", "xbuild-files", "test-runtime"},
               name)) {
    return "wheelyard does not build for iOS, Android or Pyodide";
  }
  const auto near = nearest(name, mapped(option_formats(), [](const auto& option) { return option.first; }));
  return "not an option that wheelyard knows" + (near ? "; did you mean '" + *near + "'?" : "");
}

// As Python's str() would give it.
std::string scalar(const stack::Node& node) {
  if (node.kind == stack::Node::Kind::array || node.kind == stack::Node::Kind::table)
    throw Error("a value is nested too deeply");
  if (contains(node.text, '\0')) throw Error("a value holds a null character");
  return node.kind != stack::Node::Kind::boolean ? node.text : node.boolean ? "True" : "False";
}

Strings scalars(const stack::Node& node) {
  return node.kind == stack::Node::Kind::array ? mapped(node.children, scalar) : Strings{scalar(node)};
}

Strings items_of_table(const stack::Node& table, OptionFormat format) {
  if (format < OptionFormat::assignments) throw Error("it does not take a table");
  Strings items;
  for (const stack::Node& entry : table.children) {
    if (format == OptionFormat::assignments) {
      items.push_back(entry.key + "=\"" + scalar(entry) + "\"");
      continue;
    }
    const std::string key = format == OptionFormat::fields ? replace_all(entry.key, "-", "_") : entry.key;
    for (const std::string& value : scalars(entry)) items.push_back(key + "=" + value);
  }
  return items;
}

Strings items_of_fields(const std::string& text) {
  Strings items;
  for (const std::string& field : split(text, ';')) {
    const size_t colon = field.find(':');
    const std::string key = colon == field.npos ? "name" : replace_all(trim(field.substr(0, colon)), "-", "_");
    for (const std::string& value : script::split_quoted(field.substr(colon + 1))) items.push_back(key + "=" + value);
  }
  return items;
}

Strings items_of(const stack::Node& node, OptionFormat format) {
  if (node.kind == stack::Node::Kind::table) return items_of_table(node, format);
  const bool is_list = node.kind == stack::Node::Kind::array;
  if (is_list && (format == OptionFormat::text || format >= OptionFormat::assignments))
    throw Error("it does not take a list");
  Strings items = scalars(node);
  if (format == OptionFormat::words) return script::split_words(replace_all(join(items, " "), ",", " "));
  if (format == OptionFormat::selector) {
    items = script::split_words(join(items, " "));
    return stack::Selector(items).patterns().empty() ? Strings() : items;
  }
  if (format == OptionFormat::fields) return items_of_fields(items.front());
  if (format == OptionFormat::pairs || (format == OptionFormat::quoted && !is_list))
    return script::split_quoted(items.front());
  std::erase_if(items, [](const std::string& item) { return trim(item).empty(); });
  return items;
}

Strings default_of(const std::string& name, const std::string& system) {
  if (name == "build") return {"*"};
  if (name == "archs") return {"auto"};
  if (name == "audit-requires") return {"abi3audit"};
  if (name == "audit-command") return {std::string(default_audit_command)};
  if (name != "repair-wheel-command") return {};
  return {system == "linux"   ? "auditwheel repair -w {dest_dir} {wheel}"
          : system == "macos" ? "delocate-wheel --require-archs {delocate_archs} -w {dest_dir} -v {wheel}"
                              : "delvewheel repair -w {dest_dir} -v {wheel}"};
}

std::string key_of(const std::string& pair) {
  return pair.substr(0, pair.find('='));
}

Strings merged_items(Strings first, const Strings& second, OptionFormat format) {
  if (format == OptionFormat::pairs) {
    std::erase_if(first, [&](const std::string& pair) { return !values_of(second, key_of(pair)).empty(); });
  }
  append(first, second);
  return first;
}

// Each key, value and word of a value counts once, and a selector once for each pattern that it expands to.
void count_words(const stack::Node& node, bool is_selector, size_t& count) {
  constexpr size_t max_words = 5000;
  const Strings words = script::split_words(replace_all(replace_all(node.text, ",", " "), ";", " "));
  count += 1 + words.size();
  try {
    if (is_selector && count <= max_words) count += stack::Selector({node.text}).patterns().size();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the option gets a note when it is read
  }
  if (count > max_words) {
    throw node.origin.error(
        "cibuildwheel's options have more than " + std::to_string(max_words) + " words, which is the limit",
        "ignore them with --no-cibuildwheel");
  }
  for (const stack::Node& child : node.children) {
    count_words(child, is_selector || contains(Strings{"build", "skip", "test-skip", "select"}, child.key), count);
  }
}

}  // namespace

const Strings& cibw_systems() {
  static const Strings names = {"linux", "macos", "windows"};
  return names;
}

std::string system_of(const stack::Cell& cell) {
  return cell.is_linux() ? "linux" : cell.system == stack::System::macos ? "macos" : "windows";
}

Strings values_of(const Strings& pairs, std::string_view key) {
  Strings values;
  for (const std::string& pair : pairs) {
    if (key_of(pair) == key) values.push_back(pair.substr(std::min(key.size() + 1, pair.size())));
  }
  return values;
}

CibwOptions::CibwOptions(const stack::Node* table, const WorkflowVariables& variables, Notes& notes) : notes_(notes) {
  if (table != nullptr) {
    // Converting takes more than linear time.
    size_t words = 0;
    count_words(*table, false, words);
    add_layer(*table, {}, {"linux", "macos", "windows", "overrides"});
    for (const std::string& system : cibw_systems()) {
      if (const stack::Node* own = table->child(system)) add_layer(*own, {system}, {});
    }
    if (const stack::Node* overrides = table->child("overrides")) add_overrides(*overrides);
  }
  add_variables(variables, "");
  for (const std::string& system : cibw_systems()) add_variables(variables, system);
}

std::map<std::string, CibwOptions::Inherit> CibwOptions::inherit_rules(const stack::Node& table) {
  std::map<std::string, Inherit> rules;
  const stack::Node* inherit = table.child("inherit");
  if (inherit == nullptr) return rules;
  const auto add = [&](std::string_view name, std::string_view rule) {
    if (rule != "none" && rule != "append" && rule != "prepend") {
      notes_.add(inherit->origin, "inherit", "'" + std::string(rule) + "' is not none, append or prepend");
    }
    rules[std::string(name)] = rule == "append"    ? Inherit::append
                               : rule == "prepend" ? Inherit::prepend
                                                   : Inherit::none;
  };
  for (const stack::Node& rule : inherit->children) add(rule.key, rule.text);
  for (const std::string& field : split(inherit->text, ';')) {
    const size_t colon = field.find(':');
    add(trim(field.substr(0, colon)), colon == field.npos ? "append" : trim(field.substr(colon + 1)));
  }
  return rules;
}

void CibwOptions::add_layer(const stack::Node& table, Layer layer, const Strings& other_keys) {
  if (table.kind != stack::Node::Kind::table) return notes_.add(table.origin, table.key, "it must be a table");
  std::map<std::string, Inherit> rules = inherit_rules(table);
  for (const stack::Node& node : table.children) {
    if (node.key == "inherit" || contains(other_keys, node.key)) continue;
    const auto format = option_formats().find(node.key);
    try {
      if (format == option_formats().end()) throw Error(why_not_converted(node.key));
      const Strings items = items_of(node, format->second);
      if (format->second == OptionFormat::selector || node.key == "archs" || node.key == "enable") {
        if (layer.select) throw Error("cibuildwheel ignores it in an override");
        if (format->second == OptionFormat::selector) append(patterns_, items);
      }
      if (items.empty() && (node.key == "archs" || format->second == OptionFormat::text)) continue;
      layer.options[node.key] = {{node.key, items, node.origin}, rules[node.key]};
    } catch (const Error& error) {
      notes_.add(node.origin, node.key, error.what());
    }
  }
  layers_.push_back(std::move(layer));
}

void CibwOptions::add_overrides(const stack::Node& overrides) {
  if (overrides.kind != stack::Node::Kind::array) {
    return notes_.add(overrides.origin, "overrides", "write each as [[tool.cibuildwheel.overrides]]");
  }
  for (const stack::Node& table : overrides.children) {
    try {
      const stack::Node* select = table.child("select");
      const Strings words = select == nullptr ? Strings() : items_of(*select, OptionFormat::selector);
      if (words.empty()) throw Error("this one has no 'select'");
      append(patterns_, words);
      add_layer(table, {"", stack::Selector(words)}, {"select"});
    } catch (const Error& error) {
      notes_.add(table.origin, "overrides", error.what());
    }
  }
}

void CibwOptions::add_variables(const WorkflowVariables& variables, const std::string& system) {
  static const Strings not_options = {"CIBW_PLATFORM",
                                      "CIBW_OUTPUT_DIR",
                                      "CIBW_CACHE_PATH",
                                      "CIBW_ALLOW_EMPTY",
                                      "CIBW_DEBUG_TRACEBACK",
                                      "CIBW_DEBUG_KEEP_CONTAINER",
                                      "CIBW_PROJECT_REQUIRES_PYTHON"};
  stack::Node table;
  for (const auto& [variable, given] : variables) {
    if (!variable.starts_with("CIBW_") || contains(not_options, variable)) continue;
    std::string name = replace_all(to_lower(variable.substr(5)), "_", "-");
    name = replace_all(name, "x86-64", "x86_64");
    const std::string ending = name.substr(name.rfind('-') + 1);
    if ((contains(cibw_systems(), ending) ? ending : "") != system) continue;
    if (!system.empty()) name.resize(name.size() - std::min(name.size(), system.size() + 1));
    if (name == "inherit") {
      notes_.add(given.origin, name, "variables replace the file's values here");
    } else if (!is_utf8(given.value)) {
      notes_.add(given.origin, name, "its value is not UTF-8");
    } else {
      table.children.push_back({stack::Node::Kind::string, given.origin, name, given.value});
    }
  }
  if (table.children.empty()) return;
  size_t words = 0;
  count_words(table, false, words);
  table.children.push_back({stack::Node::Kind::string, {}, "inherit", "enable"});
  add_layer(table, {system}, {});
}

CibwOption CibwOptions::get(const std::string& name, const std::string& system, const stack::Cell* cell) const {
  const OptionFormat format = option_formats().at(name);
  CibwOption option{name, default_of(name, system)};
  for (const Layer& layer : layers_) {
    const auto found = layer.options.find(name);
    if (found == layer.options.end() || (!layer.system.empty() && layer.system != system)) continue;
    if (layer.select && (cell == nullptr || !layer.select->matches(*cell))) continue;
    const auto& [given, inherit] = found->second;
    option.origin = given.origin;
    option.items = inherit == Inherit::none     ? given.items
                   : inherit == Inherit::append ? merged_items(option.items, given.items, format)
                                                : merged_items(given.items, option.items, format);
  }
  return option;
}

bool CibwOptions::mentions(const std::string& system) const {
  const std::string keyword = system == "windows" ? "win" : system;
  return std::ranges::any_of(layers_, [&](const Layer& layer) { return layer.system == system; }) ||
         std::ranges::any_of(patterns_, [&](const std::string& text) { return text.find(keyword) != text.npos; });
}

}  // namespace wheelyard::init
