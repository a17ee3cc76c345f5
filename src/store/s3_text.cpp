#include "store/s3_text.hpp"

#include <charconv>
#include <chrono>
#include <map>

#include "base/text/text.hpp"

namespace wheelyard::store {
namespace {

std::optional<char> decode_entity(std::string_view name) {
  static const std::map<std::string_view, char> named = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  if (const auto found = named.find(name); found != named.end()) return found->second;
  if (!name.starts_with('#')) return std::nullopt;
  const bool is_hex = name.starts_with("#x");
  const char* end = name.data() + name.size();
  unsigned code = 0;
  const auto [stop, error] = std::from_chars(name.data() + (is_hex ? 2 : 1), end, code, is_hex ? 16 : 10);
  return error == std::errc() && stop == end && code < 0x80 ? std::optional(static_cast<char>(code)) : std::nullopt;
}

}  // namespace

std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string open = "<" + std::string(name) + ">";
  const std::string close = "</" + std::string(name) + ">";
  std::vector<std::string_view> elements;
  for (size_t start = 0; (start = xml.find(open, start)) != std::string_view::npos;) {
    start += open.size();
    const size_t end = xml.find(close, start);
    if (end == std::string_view::npos) break;
    elements.push_back(xml.substr(start, end - start));
    start = end;
  }
  return elements;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const auto elements = xml_elements(xml, name);
  std::string text;
  for (std::string_view rest = elements.empty() ? "" : elements[0]; !rest.empty();) {
    const size_t end = rest[0] == '&' ? rest.substr(0, 10).find(';') : std::string_view::npos;
    const auto decoded = end == std::string_view::npos ? std::nullopt : decode_entity(rest.substr(1, end - 1));
    text += decoded.value_or(rest[0]);
    rest.remove_prefix(decoded ? end + 1 : 1);
  }
  return text;
}

std::optional<int64_t> parse_time(std::string_view text) {
  if (text.size() < 19) return std::nullopt;
  const auto number = [&](size_t at, size_t length) {
    return static_cast<int>(parse_unsigned(text.substr(at, length)).value_or(0));
  };
  const auto date = std::chrono::year(number(0, 4)) / number(5, 2) / number(8, 2);
  if (!date.ok()) return std::nullopt;
  int64_t seconds = std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count() +
                    number(11, 2) * 3600 + number(14, 2) * 60 + number(17, 2);
  if (const size_t sign = text.find_first_of("+-", 19); sign != std::string_view::npos && sign + 5 <= text.size()) {
    seconds -= (text[sign] == '+' ? 1 : -1) * (number(sign + 1, 2) * 3600 + number(text.size() - 2, 2) * 60);
  }
  return seconds;
}

}  // namespace wheelyard::store
