#pragma once

// Parsing and printing JSON with nlohmann/json, whose exceptions are turned into Errors.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text/json_fwd.hpp"

namespace wheelyard {

// Throws an Error that names `what` and the position of the error, or says that the text is nested too deeply.
Json parse_json(std::string_view text, std::string_view what);
// Null where parse_json would throw. For a text that may be ignored, or that an error must not quote.
Json json_or_null(std::string_view text);
// Copying or printing a value recurses, so a text that is nested too deeply must not be parsed. parse_json calls this.
void check_json_depth(std::string_view text, std::string_view what);
// Never throws on bytes that are not UTF-8. A negative indent gives one line; otherwise a newline ends the text.
std::string dump_json(const Json& value, int indent = 2);

// Parses `text` and passes it to `decode`; a missing key or a wrong type becomes an Error that names `what`.
template <class Decode>
auto decode_json(std::string_view text, std::string_view what, Decode&& decode) {
  const Json value = parse_json(text, what);
  try {
    return decode(value);
  } catch (const Json::exception& error) {
    throw Error(std::string(what) + " has an unexpected shape: " + error.what());
  }
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}
// Null for an empty text.
inline Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

// Empty unless `object` is an object whose member `name` is a string.
template <class AnyJson>
std::string text_field(const AnyJson& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->template get<std::string>() : "";
}

}  // namespace wheelyard
