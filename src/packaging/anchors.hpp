#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::packaging {

// The attributes of each <a> element on an index's page (PEP 503), by their names in lower case.
std::vector<std::map<std::string, std::string>> anchors_of(std::string_view page);

}  // namespace wheelyard::packaging
