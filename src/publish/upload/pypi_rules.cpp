#include "publish/upload/pypi_rules.hpp"

#include <algorithm>

#include "base/net/url.hpp"
#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "packaging/html_links.hpp"
#include "packaging/name.hpp"

namespace wheelyard::publish {
namespace {

// True only for a tag that is certain to be refused, because PyPI's list of accepted ones keeps growing.
bool is_refused_platform(const std::string& platform) {
  const Strings parts = split(platform, '_');
  if (parts[0] == "macosx") return parts.size() < 4 || (parts[1] != "10" && parts[2] != "0");
  return parts[0] == "linux" && platform != "linux_armv6l" && platform != "linux_armv7l";
}

void add_page_file(Files& files, const std::string& project, const std::string& name, const std::string& sha256,
                   int64_t time, bool is_yanked) {
  auto wheel = packaging::WheelName::try_parse(name);
  for (const std::string_view suffix : {".tar.gz", ".zip"}) {
    if (!name.ends_with(suffix)) continue;
    const std::string stem = name.substr(0, name.size() - suffix.size());
    if (const auto version = packaging::Version::try_parse(stem.substr(stem.rfind('-') + 1))) {
      wheel = {project, *version, "0source", {"py3"}, {"none"}, {"any"}};
    }
  }
  if (!wheel) return;
  files.push_back({.name = name, .wheel = *wheel, .sha256 = to_lower(sha256), .upload_time = time, .listings = {0}});
  if (is_yanked) files.back().yanked = "";
}

}  // namespace

std::string simple_index_url(const std::string& upload_url) {
  Url url = Url::parse(upload_url);
  if (!url.path.ends_with('/')) url.path += '/';
  if (url.path == "/legacy/") {
    url.path = "/";
    if (url.host.starts_with("upload.")) url.host.erase(0, 7);
  }
  return url.origin() + url.path + "simple/";
}

Strings pypi_faults(const WheelFile& wheel) {
  const packaging::WheelName& name = wheel.entry.wheel;
  const auto metadata = packaging::Metadata::parse(wheel.metadata);
  Strings faults;
  if (!name.version.local.empty()) faults.push_back("it has the local version label +" + name.version.local);
  if (name.name != packaging::escape_name(name.name))
    faults.push_back("its file name must start with " + packaging::escape_name(name.name));
  for (const std::string& platform : name.platforms) {
    if (is_refused_platform(platform)) faults.push_back("it has the platform tag " + platform);
  }
  for (const auto& requirement : *wheel.entry.requirements) {
    if (!requirement.url.empty()) faults.push_back("it requires " + requirement.name + " by URL");
  }
  for (const std::string& classifier : metadata.get_all("Classifier")) {
    if (classifier.starts_with("Private ::")) faults.push_back("it has the classifier '" + classifier + "'");
  }
  const std::string summary = metadata.get("Summary").value_or("");
  if (std::ranges::count_if(summary, [](char c) { return (c & 0xc0) != 0x80; }) > 512)
    faults.emplace_back("its summary is longer than 512 characters");
  if (wheel.unpacked_size > (64 << 20) && wheel.unpacked_size / 50 > wheel.entry.size)
    faults.emplace_back("it is compressed more than 50 to 1");
  return faults;
}

http::Headers pypi_form(const WheelFile& wheel) {
  const auto metadata = packaging::Metadata::parse(wheel.metadata);
  http::Headers form = {{":action", "file_upload"},
                        {"protocol_version", "1"},
                        {"filetype", "bdist_wheel"},
                        {"pyversion", join(wheel.entry.wheel.pythons, ".")},
                        {"sha256_digest", wheel.entry.sha256},
                        {"version", wheel.entry.wheel.version.to_string()}};
  // PyPI silently ignores a field whose name it does not know.
  for (const std::string field : {"Metadata-Version",
                                  "Name",
                                  "Summary",
                                  "Description-Content-Type",
                                  "Home-page",
                                  "Download-URL",
                                  "Author",
                                  "Author-email",
                                  "Maintainer",
                                  "Maintainer-email",
                                  "License-Expression",
                                  "License-File",
                                  "Keywords",
                                  "Platform",
                                  "Supported-Platform",
                                  "Classifier",
                                  "Project-URL",
                                  "Requires-Python",
                                  "Requires-Dist",
                                  "Requires-External",
                                  "Provides-Extra",
                                  "Provides-Dist",
                                  "Obsoletes-Dist",
                                  "Requires",
                                  "Provides",
                                  "Obsoletes",
                                  "Dynamic"}) {
    const std::string name =
        replace_all(to_lower(field), "-", "_") + (field == "Classifier" || field == "Project-URL" ? "s" : "");
    for (const std::string& value : metadata.get_all(field)) form.emplace_back(name, value);
  }
  for (const std::string& license : metadata.get_all_multiline("License")) form.emplace_back("license", license);
  const std::string description =
      metadata.body().empty() ? join(metadata.get_all_multiline("Description"), "\n") : std::string(metadata.body());
  if (!description.empty()) form.emplace_back("description", description);
  return form;
}

Files parse_simple_page(const std::string& text, const std::string& project) {
  Files files;
  if (trim(text).starts_with('{')) {
    decode_json(text, "the page of " + project, [&](const Json& page) {
      for (const Json& file : page.at("files")) {
        add_page_file(files, project, file.at("filename"), file.at("hashes").value("sha256", ""),
                      parse_time(text_field(file, "upload-time")).value_or(0),
                      file.value("yanked", Json(false)) != false);
      }
    });
  } else {
    for (const packaging::HtmlLink& link : packaging::html_links(text)) {
      const std::string path = link.url.substr(0, link.url.find('?'));
      add_page_file(files, project, percent_decode(path.substr(path.rfind('/') + 1)), link.sha256, 0, link.yanked);
    }
  }
  sort_files(files);
  return files;
}

}  // namespace wheelyard::publish
