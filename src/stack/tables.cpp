#include "stack/tables.hpp"

#include <algorithm>
#include <deque>

#include "base/limit.hpp"
#include "packaging/name.hpp"
#include "stack/cell.hpp"
#include "stack/suggest.hpp"

namespace wheelyard::stack {
namespace {

// A hint, if another table has a key of this name.
std::optional<std::string> hint_for_misplaced_key(const std::string& name) {
  Strings places;
  for (const Key& key : all_keys()) {
    if (key.path.starts_with("ci.after") || !(key.path == name || key.path.ends_with("." + name))) continue;
    places.push_back(replace_all(replace_all(key.path, "*", "NAME"), "[]", ""));
  }
  if (places.empty()) return std::nullopt;
  return "it stands in another table: the key is '" + join(places, "' or '") + "'";
}

class TableReader {
 public:
  TableReader(const Strings& packages, bool from_flag) : packages_(packages), from_flag_(from_flag) {}

  std::vector<Table> read(const Node& document) {
    Table& top = open("", "", document);
    for (const Node& member : document.children) {
      // In a flag, `publish` may be the setting instead of the table of destinations.
      const bool is_publish_setting = from_flag_ && member.key == "publish" && member.kind != Node::Kind::table;
      if (member.key == "variant" || member.key == "package") {
        read_layers(member);
      } else if (member.key == "override") {
        read_overrides(member);
      } else if (contains(names_under("", KeyKind::fixed), member.key) && !is_publish_setting) {
        read_fixed(top, member, "", "");
      } else {
        read_setting(top, member, {});
      }
    }
    return {std::make_move_iterator(tables_.begin()), std::make_move_iterator(tables_.end())};
  }

 private:
  struct Place {
    std::string prefix;   // as in Key::path
    std::string written;  // as the user wrote it
    std::string test;
  };

  Table& open(const std::string& kind, const std::string& name, const Node& node) {
    return tables_.emplace_back(Table{kind, name, node.origin});
  }

  static void require_table(const Node& node, const std::string& written, const std::string& example) {
    if (node.kind == Node::Kind::table) return;
    throw node.origin.error(written + " must be a table", "write it as " + example);
  }

  void require_named_table(const Node& node, const std::string& kind) {
    constexpr size_t max_named_tables = 3000;
    if (++named_tables_ > max_named_tables) {
      throw node.origin.error(
          "the stack has more than " + std::to_string(max_named_tables) + " tables with a name, which is the limit",
          limits_hint);
    }
    require_table(node, kind + "." + node.key, "[" + kind + ".NAME], with the keys below that");
    // The name becomes part of file names, cells' ids and CI jobs' ids.
    if (packaging::is_valid_name(node.key) && node.key.size() <= 100) return;
    throw node.origin.error("'" + node.key + "' is not a valid name for [" + kind + ".NAME]",
                            "use letters and digits, with - _ or . between");
  }

  static void require_array_of_tables(const Node& node, const std::string& written) {
    const auto is_table = [](const Node& element) { return element.kind == Node::Kind::table; };
    if (node.kind == Node::Kind::array && std::ranges::all_of(node.children, is_table)) return;
    throw node.origin.error(written + " must be a list of tables", "write [[" + written + "]] before each");
  }

  [[noreturn]] static void fail_unknown_key(const Node& node, const std::string& written, const Strings& valid) {
    const auto near = nearest(node.key, valid);
    const bool differs_only_in_style = near && *near == replace_all(to_lower(node.key), "_", "-");
    std::string hint = near ? "did you mean '" + *near + "'?" : "docs/stack-file.md lists every key";
    if (!near && valid.size() <= 12) hint = suggest(node.key, valid, "keys here");
    if (!differs_only_in_style) hint = hint_for_misplaced_key(node.key).value_or(hint);
    if (parse_unsigned(node.key.substr(0, 1))) hint = "a name with a dot is quoted, as in [variant.\"rocm7.2\"]";
    throw node.origin.error("unknown key '" + written + node.key + "'", hint);
  }

  void read_layers(const Node& group) {
    require_table(group, group.key, "[" + group.key + ".NAME]");
    for (const Node& layer : group.children) {
      require_named_table(layer, group.key);
      Table& table = open(group.key, layer.key, layer);
      for (const Node& member : layer.children) read_setting(table, member, {"", group.key + "." + layer.key + "."});
    }
  }

  void read_overrides(const Node& list) {
    require_array_of_tables(list, "override");
    for (const Node& layer : list.children) {
      Table& table = open("override", "", layer);
      for (const Node& member : layer.children) {
        if (find_key("override[]." + member.key, KeyKind::fixed) != nullptr) {
          read_fixed(table, member, "override[].", "override.");
        } else {
          read_setting(table, member, {"", "override."});
        }
      }
    }
  }

  void check_scope(const Table& table, const Key& key, const Node& node) const {
    if (table.kind == "package" || table.kind == "override" || (from_flag_ && table.kind.empty())) return;
    if (key.scope == Scope::settings || (key.scope == Scope::nested && table.kind == "variant")) return;
    throw node.origin.error(
        "'" + key.path + "' cannot stand " + (table.kind.empty() ? "at the top level" : "in a variant"),
        key.path == "python" ? "put it under [matrix]" : "put it under [package.NAME] or [[override]]");
  }

  void read_setting(Table& table, const Node& node, const Place& place) {
    const std::string path = place.prefix + node.key;
    const std::string written = place.written + node.key;
    const bool has_no_dot = !contains(node.key, '.');
    if (const Key* key = has_no_dot ? find_key(path, KeyKind::setting) : nullptr) {
      check_scope(table, *key, node);
      check_value(*key, node, written, packages_);
      table.settings.push_back({key, node, place.test});
    } else if (path == "tests") {
      require_table(node, written, "[" + written + ".NAME]");
      for (const Node& test : node.children) {
        require_named_table(test, written);
        table.tests.push_back(test.key);
        for (const Node& member : test.children) {
          read_setting(table, member, {"test.", written + "." + test.key + ".", test.key});
        }
      }
    } else if (const Strings inner = names_under(path + ".", KeyKind::setting); has_no_dot && !inner.empty()) {
      const std::string example = contains(inner, "command") ? "command" : inner.front();
      require_table(node, written,
                    node.key + "." + (node.kind == Node::Kind::boolean ? "enabled" : example) + " = ...");
      for (const Node& member : node.children) read_setting(table, member, {path + ".", written + ".", place.test});
    } else {
      fail_unknown_key(node, place.written, valid_settings(table, place.prefix));
    }
  }

  static Strings valid_settings(const Table& table, const std::string& prefix) {
    if (!prefix.empty()) return names_under(prefix, KeyKind::setting);
    Strings valid = names_under(table.kind.empty() ? "" : table.kind + "[].", KeyKind::fixed);
    if (table.kind.empty()) append(valid, {"package", "variant"});
    append(valid, names_under("", KeyKind::setting));
    valid.emplace_back("tests");
    return valid;
  }

  void read_fixed(Table& table, const Node& node, const std::string& prefix, const std::string& written_prefix) {
    const std::string path = prefix + node.key;
    const std::string written = written_prefix + node.key;
    const Strings valid = names_under(prefix, KeyKind::fixed);
    if (!contains(valid, node.key)) fail_unknown_key(node, written_prefix, valid);
    if (const Key* key = find_key(path, KeyKind::fixed)) {
      check_value(*key, node, written, packages_);
      if (key->form == Form::selector) count_patterns(node);
      table.fixed.push_back({key, node});
    } else if (!names_under(path + "[].", KeyKind::fixed).empty()) {
      require_array_of_tables(node, written);
      for (const Node& element : node.children) read_members(open(path, "", element), element, path + "[]", written);
    } else if (!names_under(path + ".*.", KeyKind::fixed).empty()) {
      require_table(node, written, "[" + written + ".NAME]");
      for (const Node& named : node.children) {
        require_named_table(named, written);
        read_members(open(path, named.key, named), named, path + ".*", written + "." + named.key);
      }
    } else {
      require_table(node, written, "[" + written + "], with the keys below that");
      read_members(table, node, path, written);
    }
  }

  // A few characters can stand for thousands of patterns, each of which is tried on every cell.
  void count_patterns(const Node& selector) {
    constexpr size_t max_patterns = 20'000;
    for (const std::string& text : selector.strings()) {
      patterns_ += Selector({text}).patterns().size();
      if (patterns_ <= max_patterns) continue;
      throw selector.origin.error(
          "the selectors expand to more than " + std::to_string(max_patterns) + " patterns in all, which is the limit",
          "use * in place of some braces");
    }
  }

  void read_members(Table& table, const Node& node, const std::string& path, const std::string& written) {
    for (const Node& member : node.children) read_fixed(table, member, path + ".", written + ".");
  }

  const Strings& packages_;
  bool from_flag_;
  size_t patterns_ = 0;
  size_t named_tables_ = 0;
  std::deque<Table> tables_;  // a deque, so that references to its elements stay valid as it grows
};

}  // namespace

const Assignment* find_assignment(const std::vector<Assignment>& assignments, std::string_view path) {
  const auto found = std::find_if(assignments.rbegin(), assignments.rend(),
                                  [&](const Assignment& each) { return each.key->path == path; });
  return found == assignments.rend() ? nullptr : &*found;
}

std::vector<Table> merged_tables(const std::vector<Table>& tables, std::string_view kind) {
  std::vector<Table> merged;
  for (const Table& table : tables) {
    if (table.kind != kind) continue;
    if (Table* same = table.name.empty() ? nullptr : find_by(merged, &Table::name, table.name)) {
      append(same->fixed, table.fixed);
    } else {
      merged.push_back(table);
    }
  }
  return merged;
}

std::vector<Table> read_tables(const Node& document, const Strings& packages, bool from_flag) {
  return TableReader(packages, from_flag).read(document);
}

}  // namespace wheelyard::stack
