#pragma once

// The pages that installers read: HTML (PEP 503, 592, 658, 714) and JSON (PEP 691, 700). Links are relative, so an
// index works under any URL. Each page starts with the serial of the state that it shows.

#include <optional>
#include <string>
#include <string_view>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

// These show only the listed files.
std::string project_html(const std::string& project, const Files& files, uint64_t serial);
std::string project_json(const std::string& project, const Files& files, uint64_t serial);
std::string root_html(const Strings& projects, uint64_t serial);

// A page's serial lies within this many bytes of its start.
constexpr size_t page_head_size = 256;
// Nothing if wheelyard did not write the page.
std::optional<uint64_t> page_serial(std::string_view head);

}  // namespace wheelyard::publish
