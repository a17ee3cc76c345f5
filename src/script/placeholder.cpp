#include "script/placeholder.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace wheelyard::script {
namespace {

// The length of the "name" or "name:argument" that starts the text.
size_t placeholder_name_length(std::string_view text) {
  const auto skip = [&](size_t at, std::string_view punctuation) {
    while (at < text.size() && (is_letter_or_digit(text[at]) || contains(punctuation, text[at]))) ++at;
    return at;
  };
  if (text.empty() || text[0] < 'a' || text[0] > 'z') return 0;
  const size_t end = skip(0, "_-");
  if (end == text.size() || text[end] != ':') return end;
  const size_t argument_end = skip(end + 1, "_-.");
  return argument_end > end + 1 ? argument_end : 0;
}

}  // namespace

std::optional<Placeholder> placeholder_at(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view rest = text.substr(offset);
  if (!rest.starts_with('{') || before.ends_with('$') || before.ends_with("${")) return std::nullopt;
  const size_t braces = rest.starts_with("{{") ? 2 : 1;
  const size_t length = placeholder_name_length(rest.substr(braces));
  if (length == 0 || !rest.substr(braces + length).starts_with(braces == 2 ? "}}" : "}")) return std::nullopt;
  return Placeholder{rest.substr(braces, length), rest.substr(0, length + 2 * braces)};
}

std::string replace_placeholders(std::string_view text, const std::function<std::string(const Placeholder&)>& replace) {
  std::string result;
  size_t done = 0;
  for (size_t at = text.find('{'); at != text.npos; at = text.find('{', std::max(at + 1, done))) {
    const auto placeholder = placeholder_at(text, at);
    if (!placeholder) continue;
    result.append(text.substr(done, at - done)).append(replace(*placeholder));
    done = at + placeholder->written.size();
  }
  return result.append(text.substr(done));
}

std::string escape_placeholders(std::string_view text) {
  return replace_placeholders(text, [](const Placeholder& found) { return "{" + std::string(found.written) + "}"; });
}

}  // namespace wheelyard::script
