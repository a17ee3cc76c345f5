#include "publish/upload/pypi_rules.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/net/url.hpp"
#include "base/text/json.hpp"
#include "base/text/time.hpp"
#include "packaging/distribution_name.hpp"
#include "packaging/html_links.hpp"
#include "packaging/name.hpp"
#include "publish/upload/pypi_metadata.hpp"
#include "publish/upload/pypi_sdist.hpp"
#include "wheel/wheel.hpp"
#include "zip/directory.hpp"

namespace wheelyard::publish {
namespace {

// True only for a tag that is certain to be refused, because PyPI's list of accepted ones keeps growing.
bool is_refused_platform(const std::string& platform) {
  const Strings parts = split(platform, '_');
  if (parts[0] == "macosx") return parts.size() < 4 || (parts[1] != "10" && parts[2] != "0");
  return parts[0] == "linux" && platform != "linux_armv6l" && platform != "linux_armv7l";
}

bool is_accepted_platform(const std::string& platform) {
  if (glob_match("*linux*", platform)) {
    return matches_any({"*_x86_64", "*_i686", "*_aarch64", "*_armv7l", "*_ppc64le", "*_s390x", "*_riscv64",
                        "manylinux*_ppc64", "linux_armv6l"},
                       platform);
  }
  return matches_any({"any", "win32", "win_amd64", "win_arm64", "win_ia64", "macosx_1[0-5]_*", "macosx_26_*", "ios_*",
                      "android_*", "pyemscripten_*"},
                     platform);
}

// PyPI reads the file with Python's configparser, and so by other rules than installers. Empty if it can.
std::string entry_points_fault(const std::string& text) {
  if (!is_utf8(text)) return "is not UTF-8";
  std::set<std::pair<std::string, std::string>> seen;
  std::optional<std::string> group;
  size_t entry_indent = std::string::npos;  // a line that is indented further continues the entry
  for (const std::string& raw : split_lines(text)) {
    const std::string line(trim(raw));
    const size_t indent = raw.find_first_not_of(" \t");
    if (line.empty() || line[0] == '#' || line[0] == ';' || indent > entry_indent) continue;
    if (glob_match("[[]?*]*", line)) {
      group = line.substr(1, line.rfind(']') - 1);
      entry_indent = std::string::npos;
      if (!seen.emplace(*group, "").second) return "has the group [" + *group + "] twice";
      continue;
    }
    const std::string name(trim(line.substr(0, line.find('='))));
    if (!group || !contains(line, '=') || name.empty()) return "is not an INI file: it has the line '" + line + "'";
    if (!seen.emplace(*group, name).second) return "has " + name + " twice in [" + *group + "]";
    const auto fits = [](char c) {
      return is_letter_or_digit(c) || c == '_' || c == '.' || c == '-' || (c & 0x80) != 0;
    };
    if ((group == "console_scripts" || group == "gui_scripts") && !std::ranges::all_of(name, fits))
      return "has a script named '" + name + "'";
    entry_indent = indent;
  }
  return {};
}

Strings member_faults(const wheel::Wheel& wheel) {
  Strings faults = mapped(zip::ambiguous_parts(wheel.archive()), [](const std::string& part) { return "it " + part; });
  const Strings in_name = split(wheel.file_name(), '-');
  if (const std::string folder = in_name.at(0) + "-" + in_name.at(1) + ".dist-info"; folder != wheel.dist_info())
    faults.push_back("its folder " + wheel.dist_info() + " must be spelled " + folder);
  const std::string fault = entry_points_fault(wheel.read(wheel.dist_info() + "/entry_points.txt").value_or(""));
  if (!fault.empty()) faults.push_back("its entry_points.txt " + fault);
  for (const std::string& license : values_for_pypi(wheel.metadata(), "License-File")) {
    if (wheel.archive().find(wheel.dist_info() + "/licenses/" + license) == nullptr)
      faults.push_back("its License-File " + license + " is not in " + wheel.dist_info() + "/licenses/");
  }
  return faults;
}

void add_page_file(Files& files, const std::string& name, const std::string& sha256, int64_t time, bool is_yanked) {
  const auto wheel = packaging::try_parse_distribution_name(name);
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
  Strings faults;
  if (!name.version.local.empty()) faults.push_back("it has the local version label +" + name.version.local);
  append(faults, metadata_faults(packaging::Metadata::parse(wheel.metadata)));
  if (wheel.sdist) {
    append(faults, pypi_sdist_faults(wheel));
    return faults;
  }
  if (name.name != packaging::escape_name(name.name))
    faults.push_back("its file name must start with " + packaging::escape_name(name.name));
  for (const std::string& platform : name.platforms) {
    if (is_refused_platform(platform)) faults.push_back("it has the platform tag " + platform);
  }
  append(faults, member_faults(wheel::Wheel(wheel.path)));
  if (wheel.unpacked_size > (64 << 20) && wheel.unpacked_size / 50 > wheel.entry.size)
    faults.emplace_back("it is compressed more than 50 to 1");
  return faults;
}

Strings pypi_doubts(const WheelFile& wheel) {
  Strings doubts;
  for (const std::string& platform : wheel.entry.wheel.platforms) {
    if (!is_accepted_platform(platform)) doubts.push_back("the platform tag " + platform);
  }
  if (const auto metadata = packaging::Metadata::parse(wheel.metadata); is_newer_than_pypi(metadata))
    doubts.push_back("Metadata-Version " + *metadata.get("Metadata-Version"));
  return doubts;
}

http::Headers pypi_form(const WheelFile& wheel) {
  http::Headers form = {{":action", "file_upload"},
                        {"protocol_version", "1"},
                        {"filetype", wheel.sdist ? "sdist" : "bdist_wheel"},
                        {"pyversion", wheel.sdist ? "source" : join(wheel.entry.wheel.pythons, ".")},
                        {"sha256_digest", wheel.entry.sha256},
                        {"version", wheel.entry.wheel.version.to_string()}};
  append(form, metadata_form(packaging::Metadata::parse(wheel.metadata)));
  return form;
}

Files parse_simple_page(const std::string& text, const std::string& project) {
  Files files;
  if (trim(text).starts_with('{')) {
    decode_json(text, "the page of " + project, [&](const Json& page) {
      for (const Json& file : page.at("files")) {
        add_page_file(files, file.at("filename"), file.at("hashes").value("sha256", ""),
                      parse_time(text_field(file, "upload-time")).value_or(0),
                      file.value("yanked", Json(false)) != false);
      }
    });
  } else {
    for (const packaging::HtmlLink& link : packaging::html_links(text)) {
      const std::string path = link.url.substr(0, link.url.find('?'));
      add_page_file(files, percent_decode(path.substr(path.rfind('/') + 1)), link.sha256, 0, link.yanked);
    }
  }
  sort_files(files);
  return files;
}

}  // namespace wheelyard::publish
