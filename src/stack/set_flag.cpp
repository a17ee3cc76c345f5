// Turns --set KEY=VALUE into a small TOML document, which is then read like the stack file.

#include "base/limit.hpp"
#include "base/text/toml_limits.hpp"
#include "stack/suggest.hpp"
#include "stack/tables.hpp"

namespace wheelyard::stack {
namespace {

struct SplitAssignment {
  Strings parts = {""};
  std::optional<std::string> value;
};

// A part of the key may be quoted, as in TOML.
SplitAssignment split_assignment(const std::string& text) {
  SplitAssignment result;
  char quote = 0;
  for (size_t i = 0; i < text.size() && !result.value; ++i) {
    const char c = text[i];
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && c == '.') {
      result.parts.emplace_back();
    } else if (quote == 0 && c == '=') {
      result.value = trim(std::string_view(text).substr(i + 1));
    } else if (quote != 0 || c != ' ') {
      result.parts.back() += c;
    }
  }
  return result;
}

// The type that the key takes: a string for an entry of a table, and nothing for a table of keys or an unknown key.
std::optional<Type> type_at(Strings parts, bool in_brackets = false) {
  const bool is_setting = !contains(names_under("", KeyKind::fixed), parts[0]) || parts == Strings{"publish"};
  const KeyKind kind = is_setting ? KeyKind::setting : KeyKind::fixed;
  if (parts.size() > 2 && (parts[0] == "package" || parts[0] == "variant"))
    parts.erase(parts.begin(), parts.begin() + 2);
  if (parts.size() > 2 && parts[0] == "tests") {
    parts.erase(parts.begin());
    parts[0] = "test";
  }
  std::string prefix;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string path = prefix + (contains(names_under(prefix, kind), "*") ? "*" : parts[i]);
    if (const Key* key = find_key(path, kind)) {
      if (i + 1 == parts.size()) return key->type;
      return key->type == Type::table_of_lists && in_brackets ? Type::list : Type::string;
    }
    prefix = path + ".";
  }
  return std::nullopt;
}

Node read_set_value(const std::string& text, std::optional<Type> type, const Origin& origin) {
  const auto plain = [&](std::string_view item) { return Node{Node::Kind::string, origin, "", std::string(item)}; };
  const auto parsed = parse_value(text, origin);
  const bool is_list = type == Type::list || type == Type::words;
  const bool is_text = type == Type::string || type == Type::duration || type == Type::size;
  // The TOML parser drops a trailing "# ...", which may be part of a script. So it only counts as a TOML string if the
  // text ends with the closing quote.
  const bool quoted = parsed && parsed->kind == Node::Kind::string && text.back() == text.front();
  if (quoted || (parsed && !is_text && (!is_list || parsed->kind == Node::Kind::array))) return *parsed;
  if (!is_list) return plain(text);
  if (type == Type::words && text.starts_with('[')) {
    throw origin.error("the list is not valid TOML", R"(write a,b or quote the whole of it: 'KEY=["a", "b"]')");
  }
  Node list{Node::Kind::array, origin};
  for (const std::string& item : split(text, type == Type::words ? ',' : '\0'))
    list.children.push_back(plain(trim(item)));
  return list;
}

}  // namespace

Node parse_set(const std::string& assignment) {
  const auto [parts, value] = split_assignment(assignment);
  if (parts.size() > max_toml_depth) {
    throw Origin{"--set " + parts[0] + "..."}.error(
        "a key has more than " + std::to_string(max_toml_depth) + " parts, which is the limit", limits_hint);
  }
  const Origin origin{"--set " + join(parts, ".")};
  if (!value || contains(parts, "")) throw origin.error("expected KEY=VALUE", "write it as in --set build.image=NAME");
  if (!is_utf8(assignment)) throw origin.error("the text is not UTF-8");
  if (parts[0] == "override" || parts[0] == "format") {
    throw origin.error("'" + parts[0] + "' cannot be set by a flag", "a --set comes after every override anyway");
  }
  Node node = read_set_value(*value, type_at(parts, value->starts_with('[')), origin);
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    node.key = *part;
    Node table{Node::Kind::table, origin};
    table.children.push_back(std::move(node));
    node = std::move(table);
  }
  return node;
}

void check_set_key(const std::string& key, const Strings& packages) {
  const Strings parts = split_assignment(key).parts;
  if (parts.size() > 1 && parts[0] == "package") require_known_package(parts[1], packages);
  // The path is either a table of keys, which may be empty, or unknown, which throws.
  if (!type_at(parts)) read_tables(parse_set(key + "={}"), packages, true);
}

}  // namespace wheelyard::stack
