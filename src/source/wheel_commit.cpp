// Finds the commit that a wheel was built from. The function is declared in distribution.hpp.

#include <memory>

#include "packaging/tag.hpp"
#include "source/distribution.hpp"
#include "zip/archive.hpp"

namespace wheelyard::source {
namespace {

// The digits of "abc1234", "gabc1234" or "gitabc1234".
std::optional<std::string> commit_in(std::string_view word) {
  word.remove_prefix(word.starts_with("git") ? 3 : word.starts_with('g') ? 1 : 0);
  if (word.size() < 7 || !is_hex(word)) return std::nullopt;
  return std::string(word);
}

std::optional<std::string> commit_in_module(const std::string& text) {
  for (const std::string& line : split_lines(text)) {
    const std::string_view name = trim(std::string_view(line).substr(0, line.find_first_of(":=")));
    if (!contains(Strings{"git_version", "git_revision", "commit_id", "__commit_id__", "__commit__"}, name)) continue;
    const Strings pieces = split(replace_all(line, "'", "\""), '"');
    if (auto commit = pieces.size() > 1 ? commit_in(pieces[1]) : std::nullopt) return commit;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> wheel_commit(const fs::path& wheel) {
  return with_context(wheel.filename().string(), [&]() -> std::optional<std::string> {
    const zip::Archive archive(std::make_shared<InputFile>(wheel));
    for (const zip::Entry& entry : archive.entries()) {
      const Strings parts = split(entry.name, '/');
      if (parts.size() != 2 || (parts[1] != "version.py" && parts[1] != "_version.py")) continue;
      if (auto commit = commit_in_module(archive.read(entry))) return commit;
    }
    for (const std::string& part : split(packaging::WheelName::parse(wheel.filename().string()).version.local, '.')) {
      if (auto commit = part.starts_with('g') ? commit_in(part) : std::nullopt) return commit;
    }
    return std::nullopt;
  });
}

}  // namespace wheelyard::source
