#include "wheel/layout.hpp"

#include "base/text/posix_path.hpp"
#include "base/text/text.hpp"

namespace wheelyard::wheel {
namespace {

std::string with_placeholder(std::string path) {
  Strings parts = split(path, '/');
  if (parts.size() < 3 || !glob_match("lib*", parts[0]) || !glob_match("python3.*", parts[1]) ||
      parts[2] != "site-packages")
    return path;
  parts[0] = "lib";
  parts[1] = python_placeholder;
  return join(parts, "/");
}

}  // namespace

std::string installed_path(std::string_view member) {
  const std::string path = posix::normal(member);
  const size_t first = path.find('/');
  const size_t second = first == std::string::npos ? first : path.find('/', first + 1);
  if (second == std::string::npos || !path.substr(0, first).ends_with(".data")) return posix::join(site_packages, path);
  const std::string scheme = path.substr(first + 1, second - first - 1);
  std::string rest = path.substr(second + 1);
  if (scheme == "scripts") return "bin/" + rest;
  if (scheme == "headers") return "include/" + rest;
  return scheme == "data" ? with_placeholder(std::move(rest)) : posix::join(site_packages, rest);
}

std::optional<std::string> within_site(const std::string& installed) {
  const std::string prefix = std::string(site_packages) + "/";
  return installed.starts_with(prefix) ? std::optional(installed.substr(prefix.size())) : std::nullopt;
}

bool is_script(std::string_view member) {
  const Strings parts = split(member, '/');
  return parts.size() == 3 && parts[0].ends_with(".data") && parts[1] == "scripts";
}

std::optional<std::string_view> after_origin(std::string_view entry) {
  constexpr std::string_view braced = "${ORIGIN}";
  constexpr std::string_view bare = "$ORIGIN";
  if (entry.starts_with(braced)) return entry.substr(braced.size());
  if (!entry.starts_with(bare) || glob_match("[A-Za-z0-9_]*", entry.substr(bare.size()))) return std::nullopt;
  return entry.substr(bare.size());
}

std::optional<std::string> expand_origin(std::string_view entry, std::string_view installed_binary) {
  const auto rest = after_origin(entry);
  if (!rest) return std::nullopt;
  return with_placeholder(posix::normal("./" + posix::folder_of(installed_binary) + std::string(*rest)));
}

std::string origin_entry(std::string_view folder, std::string_view installed_binary) {
  return posix::join("$ORIGIN", posix::relative(folder, posix::folder_of(installed_binary)));
}

}  // namespace wheelyard::wheel
