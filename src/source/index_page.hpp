#pragma once

// Reading package indexes (PEP 503 and 691) and find-links pages and folders.

#include <string>
#include <string_view>
#include <vector>

#include "base/net/download.hpp"
#include "packaging/html_links.hpp"
#include "packaging/index_settings.hpp"

namespace wheelyard::source {

// Its URL is absolute.
using IndexLink = packaging::HtmlLink;

// `base` is the page's URL.
std::vector<IndexLink> parse_index_html(std::string_view page, const std::string& base);
std::vector<IndexLink> parse_index_json(std::string_view page, const std::string& base);

// The links that any of the indexes and find-links offer for a project, among others.
std::vector<IndexLink> project_links(const std::string& project, const packaging::IndexSettings& indexes,
                                     const FetchOptions& options);

}  // namespace wheelyard::source
