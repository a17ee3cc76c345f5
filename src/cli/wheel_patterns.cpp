#include "cli/wheel_patterns.hpp"

#include <algorithm>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "base/io/file.hpp"

namespace wheelyard::cli {
namespace {

bool has_wildcard(const std::string& text) {
  return text.find_first_of("*?") != std::string::npos;
}

Strings files_matching(const fs::path& pattern) {
  std::error_code unreadable;
  if (fs::exists(pattern, unreadable)) return {};  // a folder's name may have a "*"
  std::vector<fs::path> paths = {pattern.root_path()};
  for (const fs::path& part : pattern.relative_path()) {
    std::vector<fs::path> longer;
    for (const fs::path& folder : paths) {
      if (!has_wildcard(part.string())) {
        longer.push_back(folder / part);
        continue;
      }
      for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
        const std::string name = entry.path().filename().string();
        if (!name.starts_with('.') && glob_match(part.string(), name)) longer.push_back(folder / name);
      }
    }
    paths = std::move(longer);
  }
  std::ranges::sort(paths);
  return filtered(
      paths, [&](const fs::path& path) { return fs::is_regular_file(path, unreadable); },
      [](const fs::path& path) { return path.string(); });
}

}  // namespace

Strings with_wheel_patterns_expanded(const Strings& arguments) {
  static const Strings commands = {"check", "conda", "diff", "edit", "inspect", "publish", "repair", "show"};
  if (arguments.empty()) return arguments;
  const auto words = std::span(arguments).subspan(1);
  const std::string* command = find_first(words, [](const std::string& word) { return !word.starts_with('-'); });
  if (command == nullptr || !contains(commands, *command)) return arguments;
  Strings expanded;
  for (const std::string& word : arguments) {
    const bool names_packages = word.ends_with(".whl") || (*command == "publish" && word.ends_with(".tar.gz"));
    const Strings files = names_packages && has_wildcard(word) ? files_matching(word) : Strings{};
    append(expanded, files.empty() ? Strings{word} : files);
  }
  return expanded;
}

}  // namespace wheelyard::cli
