#pragma once

// The file names of sdists, and of files that may be either a wheel or an sdist.

#include <optional>
#include <string>
#include <string_view>

#include "packaging/tag.hpp"

namespace wheelyard::packaging {

inline constexpr std::string_view sdist_suffix = ".tar.gz";

// NAME-VERSION.tar.gz, in the one spelling that PyPI takes (PEP 625).
std::string sdist_file_name(std::string_view project, const Version& version);

// A wheel's name, or an sdist's in any spelling, the old .zip included. An sdist gets the tag py3-none-any, since an
// installer may build it on any machine.
WheelName parse_distribution_name(std::string_view file_name);
std::optional<WheelName> try_parse_distribution_name(std::string_view file_name);

}  // namespace wheelyard::packaging
