#pragma once

#include <nlohmann/json_fwd.hpp>

namespace wheelyard {

// Objects keep their keys in the order written. Headers include this file; only sources include "base/json.hpp".
using Json = nlohmann::ordered_json;

}  // namespace wheelyard
