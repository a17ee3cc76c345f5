#pragma once

// Linux libraries that must not be bundled: those of drivers, and link-time stubs. The lists are in data/drivers.txt.

#include <string_view>

namespace wheelyard::audit {

bool is_driver(std::string_view library_name);
// Whether the library is in a folder that SDKs keep their stubs in.
bool is_stub(std::string_view path);

}  // namespace wheelyard::audit
