#pragma once

// The formats of PyPI's API, and the files that PyPI rejects.

#include "base/net/http.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

constexpr uint64_t pypi_size_limit = 100 << 20;

// Where a server with that upload URL lists its files, ending in "/".
std::string simple_index_url(const std::string& upload_url);

// Why PyPI would reject the wheel or sdist, size aside.
Strings pypi_faults(const WheelFile& wheel);
// What PyPI did not accept when this was written, but may by now.
Strings pypi_doubts(const WheelFile& wheel);

// The form fields that are uploaded with the file.
http::Headers pypi_form(const WheelFile& wheel);

// The files on a project's page, in HTML or JSON. The hash and the time are left empty where the page has none.
Files parse_simple_page(const std::string& text, const std::string& project);

}  // namespace wheelyard::publish
