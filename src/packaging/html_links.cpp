#include "packaging/html_links.hpp"

#include "base/text/markup.hpp"
#include "base/text/text.hpp"

namespace wheelyard::packaging {

std::vector<HtmlLink> html_links(std::string_view page) {
  return mapped(html_anchors(page), [](HtmlAttributes& attributes) {
    const std::string target(trim(attributes["href"]));  // HTML allows white space around a URL
    const size_t hash = target.find("#sha256=");
    return HtmlLink{.url = target.substr(0, target.find('#')),
                    .sha256 = hash == std::string::npos ? "" : target.substr(hash + 8, 64),
                    .requires_python = attributes["data-requires-python"],
                    .yanked = attributes.contains("data-yanked")};
  });
}

}  // namespace wheelyard::packaging
