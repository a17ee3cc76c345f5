#include "stack/path_text.hpp"

#include "base/io/file.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"

namespace wheelyard::stack {
namespace {

bool starts_with_drive(std::string_view path) {
  return glob_match("[A-Za-z]:", path.substr(0, 2));
}

}  // namespace

bool is_absolute_on_any_system(std::string_view path) {
  if (starts_with_drive(path)) path.remove_prefix(2);
  return path.starts_with('/') || path.starts_with('\\');
}

bool is_relative_on_every_system(std::string_view path) {
  return !starts_with_drive(path) && !is_absolute_on_any_system(path);
}

fs::path path_from(const fs::path& root, std::string_view written) {
  const auto home = written.starts_with("~/") ? home_folder() : std::nullopt;
  const fs::path path = (home ? fs::path(*home) / written.substr(2) : root / written).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace wheelyard::stack
