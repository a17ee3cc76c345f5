#include "plan/named_files.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "base/io/hash.hpp"
#include "base/memo.hpp"
#include "source/git_command.hpp"

namespace wheelyard::plan {
namespace {

constexpr uint64_t largest_text = 4 << 20;

bool is_script_file(const fs::path& path) {
  static const Strings suffixes{".py", ".sh", ".bash", ".ps1", ".bat", ".cmd", ".ini", ".cfg", ".toml"};
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > largest_text) return false;
  return contains(suffixes, path.extension().string()) || (!path.has_extension() && read_file(path).starts_with("#!"));
}

std::string digest_of_folder(const fs::path& folder) {
  std::set<std::string> lines;
  for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.') || (entry->is_directory() && fs::exists(path / "pyvenv.cfg"))) {
      entry.disable_recursion_pending();
    } else if (is_script_file(path)) {
      lines.insert(path.lexically_relative(folder).generic_string() + " " + digest_of_text(path));
    }
  }
  return lines.empty() ? "" : sha256_hex(join(lines, "\n"));
}

// `named` gets the files that a script may source or import.
std::string digest_of_named(const fs::path& path, std::vector<fs::path>& named) {
  if (fs::is_directory(path)) return digest_of_folder(path);
  if (!is_script_file(path)) return {};
  for (const std::string& word : path_words(read_file(path))) {
    // What comes before the first slash is often a variable that holds the script's folder.
    for (const std::string& name : {word, word.substr(word.find('/') + 1), word + ".py"}) {
      const fs::path other = path.parent_path() / name;
      if (!name.starts_with('/') && is_script_file(other)) named.push_back(other);
    }
  }
  return digest_of_text(path);
}

}  // namespace

Strings path_words(std::string_view script) {
  Strings words;
  for (const std::string& line : split_lines(script)) {
    if (trim(line).starts_with('#')) continue;
    std::string word;
    bool in_braces = false;
    for (const char c : line + " ") {
      if (c == '{' || c == '}') in_braces = c == '{';
      // A colon parts the folders of a list, unless it is that of a drive or of {source:NAME}.
      const bool ends_word = c == ':' ? !in_braces && word.size() != 1
                                      : std::string_view(" \t;&|()<>=,`").find(c) != std::string_view::npos;
      if (ends_word && !word.empty()) words.push_back(std::exchange(word, {}));
      if (!ends_word && c != '"' && c != '\'') word += c == '\\' ? '/' : c;
    }
  }
  return words;
}

std::string digest_of_text(const fs::path& file) {
  static Memo<std::string> known;
  return known.get(file.string(), [&] {
    std::error_code error;
    if (!fs::is_regular_file(file, error)) return std::string();
    if (fs::file_size(file, error) > largest_text) return file_sha256_hex(file);
    return sha256_hex(replace_all(read_file(file), "\r\n", "\n"));
  });
}

std::map<std::string, std::string> digests_of_scripts(const fs::path& root, const std::vector<fs::path>& paths) {
  struct Seen {
    std::string digest;
    std::vector<fs::path> named;
  };
  static Memo<Seen> known;
  std::map<std::string, std::string> digests;
  for (std::vector<fs::path> pending = paths; !pending.empty();) {
    const fs::path path = pending.back().lexically_normal();
    pending.pop_back();
    const std::string name = path.lexically_relative(root).generic_string();
    if (name.empty() || name == "." || name.starts_with("..") || digests.contains(name)) continue;
    const Seen& seen = known.get(path.string(), [&] {
      Seen found;
      try {
        found.digest = digest_of_named(path, found.named);
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): this machine cannot tell
      }
      return found;
    });
    if (seen.digest.empty()) continue;
    digests[name] = seen.digest;
    append(pending, seen.named);
  }
  return digests;
}

std::string digest_of_checkout(const fs::path& folder) {
  static Memo<std::string> known;
  return known.get(folder.string(), [&]() -> std::string {
    const auto tree = find_program("git") ? source::ask_git(folder, {"rev-parse", "HEAD:./"}) : std::nullopt;
    if (!tree) return {};
    const fs::path top = folder / source::ask_git(folder, {"rev-parse", "--show-cdup"}).value_or("");
    std::string text = *tree;
    const std::string changes = source::git(
        folder, {"--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "."});
    for (const std::string& change : source::nul_separated(changes)) {
      const std::string name = change.substr(3);
      const fs::path file = top / name;
      // A submodule with changes: only the whole source's digest can tell.
      if (fs::is_directory(file) && !change.starts_with('?')) return {};
      if (!change.starts_with('?') || is_script_file(file)) text += name + " " + digest_of_text(file) + "\n";
    }
    return sha256_hex(text);
  });
}

}  // namespace wheelyard::plan
