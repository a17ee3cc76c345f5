#pragma once

// Declares Json. Headers include this file; only sources include "base/text/json.hpp", which is slow to compile.

#include <nlohmann/json_fwd.hpp>

namespace wheelyard {

// Objects keep their keys in the order written.
using Json = nlohmann::ordered_json;

}  // namespace wheelyard
