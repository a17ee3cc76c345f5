#pragma once

// The links on a project's page in a package index, in its HTML form (PEP 503).

#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::packaging {

struct HtmlLink {
  std::string url;     // as the page gives it, without the fragment; it may be relative
  std::string sha256;  // from the fragment; empty if that has none
  std::string requires_python;
  bool yanked = false;
};

std::vector<HtmlLink> html_links(std::string_view page);

}  // namespace wheelyard::packaging
