#pragma once

// Libraries that are wrong to bundle; the lists are in data/drivers.txt.

#include <string_view>

namespace wheelyard::audit {

bool is_driver(std::string_view library_name);
// Whether a library's path marks it as a link-only stub.
bool is_stub(std::string_view path);

}  // namespace wheelyard::audit
