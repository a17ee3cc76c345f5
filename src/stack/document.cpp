#include "stack/document.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <utility>

#include "base/limit.hpp"
#include "base/text/toml_limits.hpp"

namespace wheelyard::stack {
namespace {

// Turns toml++'s values into Nodes, which remember their line and how they were written.
class TomlConverter {
 public:
  TomlConverter(std::string_view text, std::string name, bool count_lines)
      : text_(text), name_(std::move(name)), count_lines_(count_lines) {
    for (size_t at = 0; at < text.size(); ++at) {
      if ((static_cast<uint8_t>(text[at]) & 0xc0) != 0x80) characters_.push_back(at);
      if (text[at] == '\n') lines_.push_back(characters_.size());
    }
  }

  Node convert(const toml::node& value) const {
    Node node;
    node.origin = origin_at(value.source().begin);
    if (const auto* table = value.as_table()) {
      convert_members(*table, node);
    } else if (const auto* array = value.as_array()) {
      node.kind = Node::Kind::array;
      for (const toml::node& element : *array) node.children.push_back(convert(element));
    } else if (const auto* string = value.as_string()) {
      node.kind = Node::Kind::string;
      node.text = string->get();
    } else {
      node.kind = value.is_integer()   ? Node::Kind::integer
                  : value.is_boolean() ? Node::Kind::boolean
                                       : Node::Kind::other;
      node.integer = value.is_integer() ? value.as_integer()->get() : 0;
      node.boolean = value.is_boolean() && value.as_boolean()->get();
      node.text = source_text(value.source().begin);
    }
    return node;
  }

 private:
  Origin origin_at(toml::source_position position) const { return {name_, count_lines_ ? position.line : 0}; }

  // toml++ sorts a table by name, but the order in which the user wrote the packages matters.
  void convert_members(const toml::table& table, Node& node) const {
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [key, value] : table) members.emplace_back(&key, &value);
    std::ranges::sort(members, [](auto a, auto b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [key, value] : members) {
      Node& member = node.children.emplace_back(convert(*value));
      member.key = key->str();
      member.origin = origin_at(key->source().begin);
    }
  }

  // The scalar that starts at `position`, as written: the parsed number cannot tell 3.10 from 3.1. Columns count code
  // points.
  std::string source_text(toml::source_position position) const {
    if (position.line == 0 || position.line > lines_.size()) return {};
    const size_t character = lines_[position.line - 1] + position.column - 1;
    if (character >= characters_.size()) return {};
    const std::string_view rest = text_.substr(characters_[character]);
    return std::string(rest.substr(0, rest.find_first_of(" \t\n,]}#")));
  }

  std::string_view text_;
  std::vector<size_t> characters_;   // where each code point starts
  std::vector<size_t> lines_ = {0};  // the index of each line's first code point
  std::string name_;
  bool count_lines_;
};

constexpr const char* encoding_hint = "save the file as UTF-8, not as UTF-16 or in a code page";

std::string syntax_hint(std::string_view line, std::string_view description) {
  if (contains(line, '\0')) return encoding_hint;
  if (line.find("\xe2\x80\x9c") != line.npos || line.find("\xe2\x80\x98") != line.npos) {
    return "the line has typographic quotes; write plain ones: \"text\"";
  }
  if (line.starts_with("```")) return "remove the lines with ``` around the text";
  if (line.find("\xc2\xa0") != line.npos) return "the line has a no-break space; write a plain one";
  if (description.find("escape") != line.npos || description.find("hex digit") != line.npos) {
    return "text with backslashes goes in single quotes: 'C:\\folder'";
  }
  if (description.find("redefine") != line.npos || description.find("existing") != line.npos) {
    return "a key or table is written once; for several overrides, write [[override]] before each";
  }
  if (description.find("inline table") != line.npos) return "an inline table { ... } stands on one line";
  return "in TOML all text is quoted, as in python = [\"3.12\"]";
}

}  // namespace

std::string Origin::to_string() const {
  return line == 0 ? name : name + ":" + std::to_string(line);
}

UsageError Origin::error(const std::string& message, std::string hint) const {
  UsageError error(message, std::move(hint));
  error.add_context(to_string());
  return error;
}

const Node* Node::child(std::string_view name) const {
  return find_by(children, &Node::key, name);
}

Strings Node::strings() const {
  return kind == Kind::string ? Strings{text} : mapped(children, &Node::text);
}

Node parse_document(std::string_view text, const std::string& name) {
  // toml++ takes one byte-order mark, but joining files can leave several.
  while (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  // toml++ refuses CR and CR CR LF as line endings, and a CR must not reach a shell through a multi-line string.
  // One byte past the limit is enough to refuse a text, so a huge one is not copied.
  const std::string clean = text.size() > max_toml_size
                                ? std::string(text.substr(0, max_toml_size + 1))
                                : replace_all(replace_all(replace_all(text, "\r\r\n", "\n"), "\r\n", "\n"), "\r", "\n");
  if (const auto excess = toml_excess(clean)) throw Origin{name, excess->line}.error(excess->message, limits_hint);
  try {
    Node root = TomlConverter(clean, name, true).convert(toml::parse(clean));
    root.origin = {name};
    return root;
  } catch (const toml::parse_error& error) {
    const uint32_t number = error.source().begin.line;
    const Strings lines = split(clean, '\n');
    const std::string line = number >= 1 && number <= lines.size() ? lines[number - 1] : "";
    if (mentions_any(error.description(), {"utf-8"})) {
      // toml++ gives the position of the last good character, which can be the end of the line before.
      throw Origin{name, is_utf8(line) ? number + 1 : number}.error("this line is not UTF-8", encoding_hint);
    }
    throw Origin{name, number}.error("not valid TOML: " + std::string(error.description()),
                                     syntax_hint(line, error.description()));
  }
}

std::optional<Node> parse_value(std::string_view text, const Origin& origin) {
  const std::string document = "value = " + std::string(text);
  if (const auto excess = toml_excess(document)) {
    if (text.starts_with('[') || text.starts_with('{')) throw origin.error(excess->message, limits_hint);
    return std::nullopt;
  }
  try {
    Node root = TomlConverter(document, origin.name, false).convert(toml::parse(document));
    if (root.children.size() != 1) return std::nullopt;
    return std::move(root.children.front());
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

}  // namespace wheelyard::stack
