#include "source/index_page.hpp"

#include "base/net/http.hpp"
#include "base/net/url.hpp"
#include "base/os/parallel.hpp"
#include "base/text/json.hpp"

namespace wheelyard::source {
namespace {

// Empty for a link that must be ignored: one with another scheme, or a file: URL on a remote page.
std::string absolute_link(const std::string& base, const std::string& link) {
  if (is_web_url(link)) return link;
  const fs::path page = local_path_of(base);
  if (link.find(':') < link.find('/')) return !page.empty() && link.starts_with("file://") ? link : "";
  if (page.empty()) return Url::parse(base).resolve(link).to_string();
  return file_url((page.parent_path() / percent_decode(link)).lexically_normal());
}

std::vector<IndexLink> with_absolute_urls(std::vector<IndexLink> links, const std::string& base) {
  for (IndexLink& link : links) link.url = absolute_link(base, link.url);
  std::erase_if(links, [](const IndexLink& link) { return link.url.empty(); });
  return links;
}

std::vector<IndexLink> local_links(const fs::path& path, bool is_index) {
  const fs::path page = fs::is_directory(path) ? path / "index.html" : path;
  if (is_index || !fs::is_directory(path)) {
    if (!fs::is_regular_file(page)) return {};
    if (!page.extension().string().starts_with(".htm")) return {{.url = file_url(page)}};
    return parse_index_html(read_file(page), file_url(page));
  }
  std::vector<IndexLink> links;
  for (const fs::directory_entry& entry : fs::directory_iterator(path))
    links.push_back({.url = file_url(entry.path())});
  return links;
}

std::vector<IndexLink> remote_links(const std::string& url, const packaging::IndexSettings& indexes,
                                    const FetchOptions& options) {
  const http::Response response =
      http::send({.url = url,
                  .headers = {{"Accept", "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}},
                  .retries = options.retries,
                  .accept_compressed = true,
                  .ca_file = indexes.certificate});
  // S3 answers 403 for a missing key.
  if (response.status == 404 || response.status == 403) return {};
  if (!response.ok()) throw response.failure("cannot read the index", "check its URL and credentials");
  const bool is_json = response.header("content-type").value_or("").find("json") != std::string::npos;
  return is_json ? parse_index_json(response.body, response.url) : parse_index_html(response.body, response.url);
}

}  // namespace

std::vector<IndexLink> parse_index_html(std::string_view page, const std::string& base) {
  return with_absolute_urls(packaging::html_links(page), base);
}

std::vector<IndexLink> parse_index_json(std::string_view page, const std::string& base) {
  return decode_json(page, redact_url(base), [&](const Json& project) {
    std::vector<IndexLink> links;
    for (const Json& file : project.at("files")) {
      const std::string url = file.at("url");
      const Json yanked = file.value("yanked", Json());
      links.push_back({.url = url.substr(0, url.find('#')),
                       .sha256 = file.at("hashes").value("sha256", ""),
                       .requires_python = text_field(file, "requires-python"),
                       .yanked = yanked.is_string() || yanked == true});
    }
    return with_absolute_urls(std::move(links), base);
  });
}

std::vector<IndexLink> project_links(const std::string& project, const packaging::IndexSettings& indexes,
                                     const FetchOptions& options) {
  Strings pages = indexes.find_links;
  for (const std::string& index : indexes.indexes())
    pages.push_back(index + (index.ends_with('/') ? "" : "/") + project + "/");
  std::vector<std::vector<IndexLink>> found(pages.size());
  parallel_for(pages.size(), pages.size(), [&](size_t i) {
    const std::string page = options.mirrored(pages[i]);
    const fs::path path = local_path_of(page);
    found[i] = path.empty() ? remote_links(page, indexes, options) : local_links(path, i >= indexes.find_links.size());
  });
  std::vector<IndexLink> links;
  for (const std::vector<IndexLink>& some : found) append(links, some);
  return links;
}

}  // namespace wheelyard::source
