#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/json_fwd.hpp"

namespace wheelyard {

// Throws an Error that names `what` and the place of the fault.
Json parse_json(std::string_view text, std::string_view what);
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

}  // namespace wheelyard
