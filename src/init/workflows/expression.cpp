#include "init/workflows/expression.hpp"

#include <algorithm>
#include <compare>
#include <limits>
#include <vector>

#include "base/limit.hpp"
#include "base/text/json.hpp"
#include "base/text/text.hpp"

namespace wheelyard::init {
namespace {

// Variables that name each other multiply.
std::string within_text_limit(std::string text) {
  constexpr size_t longest = 100'000;
  if (text.size() > longest) throw limit_error("an expression gives more than " + human_size(longest));
  return text;
}

bool is_truthy(const Json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  return value.is_boolean() ? value.get<bool>() : value.is_number() ? value.get<double>() != 0 : !value.is_null();
}

double number_of(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null() || value.is_boolean() || (value.is_string() && !is_truthy(value)))
    return is_truthy(value) ? 1 : 0;
  const Json parsed = value.is_string() ? json_or_null(value.get<std::string>()) : Json();
  return parsed.is_number() ? parsed.get<double>() : std::numeric_limits<double>::quiet_NaN();
}

std::partial_ordering order_of(const Json& one, const Json& other) {
  if (!one.is_string() || !other.is_string()) return number_of(one) <=> number_of(other);
  return to_lower(one.get<std::string>()).compare(to_lower(other.get<std::string>())) <=> 0;
}

Json member_of(const Json& value, const Json& key) {
  if (is_unknown(value) || is_unknown(key) || key == "*") return unknown_value();
  if (value.is_array() && key.is_number_unsigned() && key.get<size_t>() < value.size()) return value[key.get<size_t>()];
  if (!value.is_object()) return {};
  const std::string wanted = to_lower(text_of_value(key));
  for (const auto& member : value.items()) {
    if (to_lower(member.key()) == wanted) return member.value();
  }
  return value.contains("*") ? unknown_value() : Json();
}

std::string formatted_text(const std::vector<Json>& arguments) {
  const std::string pattern = text_of_value(arguments.front());
  std::string text;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    const size_t close = c == '{' ? pattern.find('}', at) : pattern.npos;
    if ((c == '{' || c == '}') && pattern[at + 1] == c) {
      text += pattern[at++];
    } else if (close == pattern.npos) {
      text += c;
    } else {
      const auto index = parse_unsigned(pattern.substr(at + 1, close - at - 1));
      if (!index || *index >= arguments.size() - 1) throw Error("format() has no argument for a place in its text");
      text = within_text_limit(std::move(text) + text_of_value(arguments[*index + 1]));
      at = close;
    }
  }
  return text;
}

Json chosen_case(const std::vector<Json>& arguments) {
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
    if (is_unknown(arguments[i])) return unknown_value();
    if (is_truthy(arguments[i])) return arguments[i + 1];
  }
  return arguments.back();
}

Json call_function(const std::string& name, const std::vector<Json>& arguments) {
  if (name == "always" || name == "success") return true;
  if (name == "cancelled" || name == "failure") return false;
  if (arguments.empty()) return unknown_value();
  if (name == "case") return chosen_case(arguments);
  if (name == "format" && !is_unknown(arguments.front())) return formatted_text(arguments);
  if (std::ranges::any_of(arguments, is_unknown)) return unknown_value();
  const Json& first = arguments.front();
  const std::string text = to_lower(text_of_value(first));
  const std::string part = to_lower(text_of_value(arguments.back()));
  if (name == "fromjson") return parse_json(text_of_value(first), "the argument of fromJSON()");
  if (name == "tojson" && !first.is_structured()) return within_text_limit(dump_json(first, -1));
  if (name == "startswith") return text.starts_with(part);
  if (name == "endswith") return text.ends_with(part);
  if (name == "contains" && !first.is_array()) return text.find(part) != text.npos;
  if (name == "join" && !first.is_array()) return first;
  if (name != "contains" && name != "join") return unknown_value();
  std::string joined;
  bool has_item = false;
  for (size_t i = 0; i < first.size(); ++i) {
    if (is_unknown(first[i])) return unknown_value();
    has_item = has_item || are_equal_values(first[i], arguments.back());
    if (name != "join") continue;
    if (i > 0) joined += arguments.size() > 1 ? text_of_value(arguments.back()) : ",";
    joined = within_text_limit(std::move(joined) + text_of_value(first[i]));
  }
  return name == "join" ? Json(joined) : Json(has_item);
}

// A recursive descent that evaluates as it reads. A side that `&&` or `||` leaves out is read too, so a function that
// fails gives an unknown value.
class ExpressionReader {
 public:
  ExpressionReader(std::string_view text, const Json& contexts) : rest_(text), contexts_(contexts) {}

  // Reads up to the closing text, and returns what follows it in `rest`.
  Json read_until(std::string_view closing) {
    Json value = read_or();
    expect(closing);
    return value;
  }
  std::string_view rest() const { return rest_; }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail() const {
    throw Error("an expression is wrong at '" + std::string(rest_.substr(0, 20)) + "'");
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  std::string take_word(std::string_view others) {
    take("");
    const auto is_part = [&](char c) { return is_letter_or_digit(c) || contains(others, c); };
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_part));
    if (word.empty()) fail();
    rest_.remove_prefix(word.size());
    return word;
  }

  Json read_or() {
    constexpr int deepest = 50;
    if (++depth_ > deepest) throw limit_error("an expression is nested more than " + std::to_string(deepest) + " deep");
    Json value = read_and();
    while (take("||")) {
      const Json other = read_and();
      if (!is_unknown(value) && !is_truthy(value)) value = other;
    }
    --depth_;
    return value;
  }

  Json read_and() {
    Json value = read_comparison();
    while (take("&&")) {
      const Json other = read_comparison();
      if (is_unknown(value) ? !is_truthy(other) : is_truthy(value)) value = other;
    }
    return value;
  }

  Json read_comparison() {
    static const Strings operators = {"==", "!=", "<=", ">=", "<", ">"};
    Json value = read_negation();
    while (const std::string* sign = find_first(operators, [&](const std::string& each) { return take(each); })) {
      const Json other = read_negation();
      const std::partial_ordering order = order_of(value, other);
      const bool holds = *sign == "!=" ? !std::is_eq(order)
                                       : (std::is_eq(order) && sign->ends_with('=')) ||
                                             (std::is_lt(order) && sign->starts_with('<')) ||
                                             (std::is_gt(order) && sign->starts_with('>'));
      value = is_unknown(value) || is_unknown(other) ? unknown_value() : Json(holds);
    }
    return value;
  }

  Json read_negation() {
    size_t count = 0;
    while (take("!")) ++count;
    Json value = read_primary();
    while (true) {
      if (take("[")) {
        value = member_of(value, take("*]") ? Json("*") : read_until("]"));
      } else if (take(".")) {
        value = member_of(value, take_word("_-*"));
      } else {
        break;
      }
    }
    return count == 0 || is_unknown(value) ? value : Json(is_truthy(value) == (count % 2 == 0));
  }

  std::string read_string() {
    std::string text;
    while (true) {
      const size_t close = rest_.find('\'');
      if (close == rest_.npos) fail();
      text += rest_.substr(0, close);
      rest_.remove_prefix(close + 1);
      if (!rest_.starts_with('\'')) return text;
      text += '\'';
      rest_.remove_prefix(1);
    }
  }

  Json read_primary() {
    if (take("(")) return read_until(")");
    if (take("'")) return read_string();
    const bool is_number = !rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '-');
    const std::string word = to_lower(take_word(is_number ? "-+." : "_-"));
    if (is_number || word == "true" || word == "false" || word == "null") return json_or_null(word);
    if (!take("(")) return contexts_.contains(word) ? contexts_.at(word) : unknown_value();
    std::vector<Json> arguments;
    if (!take(")")) {
      do {
        arguments.push_back(read_or());
      } while (take(","));
      expect(")");
    }
    try {
      return call_function(word, arguments);
    } catch (const Error&) {
      return unknown_value();
    }
  }

  std::string_view rest_;
  const Json& contexts_;
  int depth_ = 0;
};

}  // namespace

Json unknown_value() {
  return std::string(unknown_text);
}

bool is_unknown(const Json& value) {
  return value.is_string() && has_unknown(value.get_ref<const std::string&>());
}

std::string text_of_value(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_structured()) return value.is_array() ? "Array" : "Object";
  const std::string text = value.is_null() ? "" : dump_json(value, -1);
  return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

bool are_equal_values(const Json& one, const Json& other) {
  return std::is_eq(order_of(one, other));
}

Json evaluate_text(std::string_view text, const Json& contexts) {
  constexpr std::string_view opening = "${{";
  std::string result;
  for (size_t at = 0, count = 0; (at = text.find(opening)) != text.npos; ++count) {
    result += text.substr(0, at);
    ExpressionReader reader(text.substr(at + opening.size()), contexts);
    Json value = reader.read_until("}}");
    text = reader.rest();
    if (count == 0 && trim(result).empty() && trim(text).empty()) return value;
    result = within_text_limit(std::move(result) + text_of_value(value));
  }
  return result.append(text);
}

Json evaluate_condition(std::string_view text, const Json& contexts) {
  if (trim(text).empty()) return true;
  const bool has_braces = text.find("${{") != text.npos;
  const Json value = evaluate_text(has_braces ? std::string(text) : "${{" + std::string(text) + " }}", contexts);
  return is_unknown(value) ? value : Json(is_truthy(value));
}

}  // namespace wheelyard::init
