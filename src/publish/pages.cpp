#include "publish/pages.hpp"

#include <fmt/core.h>

#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "publish/variants.hpp"

namespace wheelyard::publish {
namespace {

constexpr std::string_view html_serial_prefix = R"(<meta name="wheelyard:serial" content=")";
constexpr std::string_view json_serial_prefix = R"("_wheelyard-serial":)";

std::string html_page(const std::string& title, const std::string& links, uint64_t serial) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
{0}{1}">
<meta name="pypi:repository-version" content="1.1">
<title>{2}</title>
</head>
<body>
<h1>{2}</h1>
{3}</body>
</html>
)",
                     html_serial_prefix, serial, html_escape(title), links);
}

// The name is percent-encoded because S3 reads a "+" in a URL as a space.
std::string link_to(const IndexFile& file) {
  return "../" + percent_encode(file.name);
}

std::string anchor_for(const IndexFile& file) {
  std::string tag = "<a";
  const auto attribute = [&](std::string_view name, const std::string& value) {
    tag += fmt::format(R"( {}="{}")", name, html_escape(value));
  };
  attribute("href", link_to(file) + "#sha256=" + file.sha256);
  if (!file.requires_python.empty()) attribute("data-requires-python", file.requires_python);
  if (!file.is_sdist()) {
    attribute("data-core-metadata", "sha256=" + file.metadata_sha256);
    attribute("data-dist-info-metadata", "sha256=" + file.metadata_sha256);
  }
  // No standard has these two attributes, but uv reads them. The JSON page has the same facts, but a bucket cannot
  // choose a page by the request's Accept header.
  attribute("data-size", std::to_string(file.size));
  attribute("data-upload-time", format_utc(file.upload_time));
  if (file.yanked) attribute("data-yanked", *file.yanked);
  return tag + ">" + html_escape(file.name) + "</a><br>\n";
}

Json json_link(const IndexFile& file) {
  // No "dist-info-metadata": old pips crash on its dictionary form, which is why PEP 714 renamed it.
  Json link = {{"filename", file.name},
               {"url", link_to(file)},
               {"hashes", {{"sha256", file.sha256}}},
               {"core-metadata", {{"sha256", file.metadata_sha256}}},
               {"size", file.size},
               {"upload-time", format_utc(file.upload_time)}};
  if (file.is_sdist()) link.erase("core-metadata");
  if (!file.requires_python.empty()) link["requires-python"] = file.requires_python;
  if (file.yanked) link["yanked"] = file.yanked->empty() ? Json(true) : Json(*file.yanked);
  return link;
}

}  // namespace

std::string project_html(const std::string& project, const Files& files, uint64_t serial) {
  std::string links;
  for (const IndexFile& file : files) {
    if (file.is_listed()) links += anchor_for(file);
  }
  // A variants file changes, so a hash in a cached page would make installers refuse it.
  for (const auto& [key, variants] : variants_files(files)) {
    links += fmt::format("<a href=\"../{}\" data-upload-time=\"{}\">{}</a><br>\n", percent_encode(key),
                         format_utc(variants.upload_time), html_escape(key));
  }
  return html_page("Links for " + project, links, serial);
}

std::string project_json(const std::string& project, const Files& files, uint64_t serial) {
  Strings versions;
  Json links = Json::array();
  const packaging::Version* last = nullptr;
  for (const IndexFile& file : files) {
    if (!file.is_listed()) continue;
    if (last == nullptr || *last != file.wheel.version) versions.push_back(file.wheel.version.to_string());
    last = &file.wheel.version;
    links.push_back(json_link(file));
  }
  for (const auto& [key, variants] : variants_files(files)) {
    links.push_back({{"filename", key},
                     {"url", "../" + percent_encode(key)},
                     {"hashes", Json::object()},
                     {"size", variants.text.size()},
                     {"upload-time", format_utc(variants.upload_time)}});
  }
  Json page = {
      {"meta", {{"api-version", "1.1"}, {"_wheelyard-serial", serial}}}, {"name", project}, {"versions", versions}};
  page["files"] = std::move(links);
  return dump_json(page, -1) + "\n";
}

std::string root_html(const Strings& projects, uint64_t serial) {
  std::string links;
  for (const std::string& project : projects) {
    links += fmt::format("<a href=\"{}/\">{}</a><br>\n", percent_encode(project), html_escape(project));
  }
  return html_page("Package index", links, serial);
}

std::optional<uint64_t> page_serial(std::string_view head) {
  head = head.substr(0, page_head_size);
  for (const std::string_view prefix : {html_serial_prefix, json_serial_prefix}) {
    if (const size_t at = head.find(prefix); at != std::string_view::npos) {
      const std::string_view rest = head.substr(at + prefix.size());
      return parse_unsigned(rest.substr(0, rest.find_first_not_of("0123456789")));
    }
  }
  return std::nullopt;
}

}  // namespace wheelyard::publish
