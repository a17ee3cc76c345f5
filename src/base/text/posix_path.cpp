#include "base/text/posix_path.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace wheelyard::posix {

std::string normal(std::string_view path) {
  // Nearly all paths are normal already, and a wheel has many.
  if (!path.starts_with('.') && !path.ends_with('/') && path.find("/.") == std::string_view::npos &&
      path.find("//") == std::string_view::npos) {
    return std::string(path);
  }
  const bool absolute = path.starts_with('/');
  Strings parts;
  for (std::string& part : split(path, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (!part.empty() && part != "." && (part != ".." || !absolute)) {
      parts.push_back(std::move(part));
    }
  }
  return (absolute ? "/" : "") + wheelyard::join(parts, "/");
}

std::string join(std::string_view folder, std::string_view path) {
  if (folder.empty() || path.starts_with('/')) return std::string(path);
  return std::string(folder) + (path.empty() || folder.ends_with('/') ? "" : "/") + std::string(path);
}

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string relative(std::string_view target, std::string_view base) {
  const Strings to = split(target, '/');
  const Strings from = split(base, '/');
  const auto [rest, up] = std::ranges::mismatch(to, from);
  Strings parts(from.end() - up, "..");
  parts.insert(parts.end(), rest, to.end());
  return wheelyard::join(parts, "/");
}

bool escapes(std::string_view path) {
  return path == ".." || path.starts_with("../");
}

}  // namespace wheelyard::posix
