#pragma once

// The metadata that goes to PyPI in an upload's form, and what PyPI refuses in it. The rules err on the side of
// accepting: a fault here is one that PyPI is sure to find.

#include "base/net/http.hpp"
#include "packaging/metadata.hpp"

namespace wheelyard::publish {

// The form fields, without those that describe the file.
http::Headers metadata_form(const packaging::Metadata& metadata);

// The values of a field as PyPI sees them: those that the form has, without empty ones and distutils' "UNKNOWN".
Strings values_for_pypi(const packaging::Metadata& metadata, const std::string& field);

// Each is a sentence about the file, starting with "it" or "its".
Strings metadata_faults(const packaging::Metadata& metadata);
// Whether the metadata's version is newer than any that PyPI is known to take.
bool is_newer_than_pypi(const packaging::Metadata& metadata);

}  // namespace wheelyard::publish
