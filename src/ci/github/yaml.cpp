#include "ci/github/yaml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text/json.hpp"

namespace wheelyard::ci::github {
namespace {

// A JSON string is valid YAML, except that YAML spells a surrogate pair as one \U escape.
std::string double_quoted(const std::string& text) {
  const std::string json = Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
  const auto code_unit = [&](size_t at) { return std::stoul(json.substr(at + 2, 4), nullptr, 16); };
  std::string quoted;
  for (size_t at = 0, length = 0; at < json.size(); at += length) {
    const bool is_pair = json.compare(at, 2, "\\u") == 0 && code_unit(at) >> 10 == 0xd800 >> 10;
    length = is_pair ? 12 : json[at] == '\\' ? 2 : 1;
    quoted += is_pair
                  ? fmt::format("\\U{:08x}", 0x10000 + ((code_unit(at) & 0x3ff) << 10) + (code_unit(at + 6) & 0x3ff))
                  : json.substr(at, length);
  }
  return quoted;
}

bool is_printable_ascii(char c) {
  return c >= ' ' && c <= '~';
}

// Whether the text can go without quotes. "3.10" and "no" cannot: they would be read as a number and a boolean.
bool can_be_plain(const std::string& text, bool in_brackets) {
  static const Strings other_types = {"true", "false", "yes", "no", "on", "off", "y", "n", "null", ".inf", ".nan"};
  if (text.empty() || contains(other_types, to_lower(text)) || !std::ranges::all_of(text, is_printable_ascii))
    return false;
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const bool has_safe_start = is_letter(text[0]) || text[0] == '$' || text[0] == '/' ||
                              (text[0] == '.' && text.size() > 1 && (is_letter(text[1]) || text[1] == '/'));
  return has_safe_start && text.back() != ' ' && text.back() != ':' && text.find(": ") == text.npos &&
         text.find(" #") == text.npos && (!in_brackets || text.find_first_of(",[]{}:?") == text.npos);
}

std::string scalar(const std::string& text, bool in_brackets = false) {
  return can_be_plain(text, in_brackets) ? text : double_quoted(text);
}

bool can_be_block(const std::string& text) {
  return contains(text, '\n') && text[0] != ' ' && text[0] != '\n' && !text.ends_with("\n\n") &&
         std::ranges::all_of(text, [](char c) { return c == '\n' || is_printable_ascii(c); });
}

}  // namespace

Yaml Yaml::literal(std::string text) {
  Yaml node(std::move(text));
  node.kind_ = Kind::literal;
  return node;
}

Yaml Yaml::flow_list(const Strings& items) {
  if (items.empty()) return {};
  const Strings scalars = mapped(items, [](const std::string& item) { return scalar(item, true); });
  return literal("[" + join(scalars, ", ") + "]");
}

Yaml& Yaml::set(const std::string& key, Yaml value) {
  value.key_ = key;
  Yaml* same = find_by(children_, &Yaml::key_, key);
  (same == nullptr ? children_.emplace_back() : *same) = std::move(value);
  return *this;
}

Yaml& Yaml::set_if_any(const std::string& key, Yaml value) {
  return value.empty() ? *this : set(key, std::move(value));
}

Yaml& Yaml::add(Yaml item) {
  kind_ = Kind::list;
  children_.push_back(std::move(item));
  return *this;
}

Yaml& Yaml::comment(std::string text) {
  comment_ = std::move(text);
  return *this;
}

Yaml& Yaml::compact() {
  compact_ = true;
  return *this;
}

std::string Yaml::one_line() const {
  Strings members;
  for (const Yaml& child : children_) {
    members.push_back(scalar(child.key_, true) + ": " +
                      (child.kind_ == Kind::string ? scalar(child.text_, true) : child.text_));
  }
  return "{ " + join(members, ", ") + " }";
}

Yaml& Yaml::spaced() {
  spaced_ = true;
  return *this;
}

std::string Yaml::to_string() const {
  std::string out;
  write_members(out, 0, false);
  return out;
}

void Yaml::write_members(std::string& out, size_t indent, bool starts_inline) const {
  for (const Yaml& child : children_) {
    const bool first = &child == children_.data();
    if (spaced_ && !first) out += '\n';
    if (!first || !starts_inline) out.append(indent, ' ');
    // GitHub reads YAML 1.2, in which its key "on" is text.
    out += kind_ == Kind::list ? "-" : (child.key_ == "on" ? child.key_ : scalar(child.key_)) + ":";
    if (kind_ == Kind::list && child.kind_ == Kind::mapping && !child.empty()) {
      out += ' ';
      child.write_members(out, indent + 2, true);
    } else {
      child.write_value(out, indent + 2);
    }
  }
}

void Yaml::write_value(std::string& out, size_t indent) const {
  if (kind_ == Kind::string && can_be_block(text_)) {
    out += text_.ends_with('\n') ? " |\n" : " |-\n";
    for (const std::string& line : split_lines(text_)) out += std::string(line.empty() ? 0 : indent, ' ') + line + "\n";
    return;
  }
  if (const std::string line = compact_ ? one_line() : ""; compact_ && indent + key_.size() + line.size() <= 120) {
    out += " " + line + "\n";
    return;
  }
  if (kind_ == Kind::string) out += " " + scalar(text_);
  if (kind_ == Kind::literal) out += " " + text_;
  out += comment_.empty() ? "\n" : " # " + comment_ + "\n";
  write_members(out, indent, false);
}

}  // namespace wheelyard::ci::github
