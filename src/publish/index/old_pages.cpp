#include "publish/index/old_pages.hpp"

#include <vector>

#include "base/net/url.hpp"
#include "base/os/parallel.hpp"
#include "base/text/markup.hpp"
#include "base/text/text.hpp"
#include "publish/layout.hpp"

namespace wheelyard::publish {

OfferedFiles offered_files(store::Store& store, const std::set<std::string>& projects) {
  const Strings names(projects.begin(), projects.end());
  std::vector<OfferedFiles> by_page(names.size());
  parallel_for(names.size(), store::store_threads, [&](size_t i) {
    const std::string page = store.get(layout::html_of(names[i])).value_or(store::Object()).bytes;
    for (HtmlAttributes& link : html_anchors(page)) {
      const std::string url(trim(link["href"]));
      const std::string path = url.substr(0, url.find_first_of("#?"));
      const std::string file = percent_decode(path.substr(path.rfind('/') + 1));
      if (file.empty()) continue;
      by_page[i][file] = link.contains("data-yanked") ? std::optional(link["data-yanked"]) : std::nullopt;
    }
  });
  OfferedFiles offered;
  for (OfferedFiles& files : by_page) offered.merge(files);
  return offered;
}

}  // namespace wheelyard::publish
