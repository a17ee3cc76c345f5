#include "plan/path_search.hpp"

#include <algorithm>

#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "plan/named_files.hpp"
#include "script/variables.hpp"
#include "source/folder_listing.hpp"

namespace wheelyard::plan {
namespace {

constexpr std::string_view root_mark = "{root}";

bool is_one_of(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}

fs::path without_final_slash(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

// Empty for a binary or a large file.
std::string text_of_script(const fs::path& path) {
  constexpr uint64_t largest = 256 << 10;
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > largest) return {};
  std::string text;
  try {
    text = read_file(path);
  } catch (const Error&) {
    return {};
  }
  if (contains(text, '\0')) return {};
  const auto is_code = [](const std::string& line) {
    const std::string_view start = trim(line);
    const bool is_comment = start.starts_with("# ") && !glob_match("include [\"<]*", trim(start.substr(1)));
    return !is_comment && !line.starts_with("#!");
  };
  return join(filtered(split_lines(text), is_code), "\n");
}

// The length of what starts a path at `at`, as in "/usr", "-I/usr", "~/", "file:///" or "C:/"; 0 if none starts there.
size_t path_start_at(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with(root_mark)) return root_mark.size();
  if (rest.starts_with("file://")) return on_windows ? 10 : 7;
  const bool has_drive = on_windows && rest.size() > 2 && rest.substr(1, 2) == ":/" && rest.substr(1, 3) != "://";
  if (!has_drive && !rest.starts_with("~/") && (!rest.starts_with('/') || rest.starts_with("//"))) return 0;
  size_t word = at;
  while (word > 0 && is_letter_or_digit(text[word - 1])) --word;
  const bool follows_flag = word > 0 && word < at && text[word - 1] == '-';
  const size_t start = follows_flag ? word - 1 : at;
  if (start > 0 && !is_one_of(text[start - 1], " \t\n=:,;(<>@[|&`")) return 0;
  return has_drive ? 2 : 1;
}

bool is_folder_of_windows(const std::string& path) {
  return matches_any(
      {"?:/windows", "?:/windows/*", "?:/users", "?:/programdata", "?:/program files", "?:/program files (x86)"},
      to_lower(path));
}

bool names_an_output(const std::string& name) {
  if (contains(Strings{"HOME", "CARGO_HOME", "CARGO_TARGET_DIR", "TRITON_HOME", "build-dir"}, name)) return true;
  Strings words = split(to_lower(replace_all(name, "-", "_")), '_');
  const bool is_file = !words.empty() && words.back() == "file";
  if (words.size() > 1 && contains(Strings{"dir", "path", "home", "folder", "file"}, words.back())) words.pop_back();
  return !words.empty() && ((words.back().ends_with("cache") && !is_file) ||
                            contains(Strings{"tmp", "tmpdir", "temp", "log", "logs", "logfile"}, words.back()));
}

}  // namespace

fs::path host_path_of(const stack::Build& build, const std::string& path, const fs::path& root) {
  if (build.image.empty() || source::is_within(path, root)) return path;
  for (const stack::Mount& mount : build.mounts) {
    const std::string& target = mount.target.empty() ? mount.host : mount.target;
    if (path == target || path.starts_with(target + "/")) return mount.host + path.substr(target.size());
  }
  return {};
}

bool is_kernel_path(const fs::path& path) {
  const std::string text = path.generic_string() + "/";
  // People build in /dev/shm, which is an ordinary folder in memory.
  return matches_any({"/dev/*", "/proc/*", "/sys/*"}, text) && !glob_match("/dev/shm/?*", text);
}

bool is_too_general(const fs::path& path) {
  static const Strings folders = split(
      "/bin /sbin /lib /lib64 /etc /home /mnt /opt /tmp /var /var/tmp /usr /usr/bin /usr/sbin /usr/lib /usr/lib64 "
      "/usr/libexec /usr/include /usr/share /usr/local /usr/local/bin /usr/local/sbin /opt/homebrew /opt/homebrew/bin "
      "/run /var/run /var/cache /Users /Applications /Library /System /private/tmp",
      ' ');
  static const Strings trees =
      split("/run/secrets /var/run/secrets /var/cache/apt /var/cache/dnf /var/log /var/lib/apt /var/lib/dpkg", ' ');
  const std::string text = path.generic_string();
  const std::string parent = path.parent_path().generic_string();
  return path == path.root_path() || contains(folders, text) || path == home_folder().value_or("/") ||
         get_env("TMPDIR") == text || parent == "/run/user" || is_kernel_path(path) || is_folder_of_windows(text) ||
         ((parent == "/usr/lib" || parent == "/lib") && glob_match("*-linux-*", path.filename().string())) ||
         std::ranges::any_of(trees, [&](const std::string& tree) { return source::is_within(path, tree); });
}

bool asks_git_for_history(const std::string& script) {
  return std::ranges::any_of(split_lines(script), [](const std::string& line) {
    return matches_any({"*git*describe*", "*git*[ \"']HEAD*", "*git* log *", "*git*rev-list*"}, line);
  });
}

fs::path PathSearch::resolve(std::string written) const {
  if (written.starts_with("file://")) written = local_path_of(written.substr(0, written.find('#'))).generic_string();
  if (written.starts_with('~')) written.replace(0, 1, home_folder().value_or("/"));
  if (written.starts_with(root_mark)) {
    if (!build_.inputs.empty()) return {};
    written.replace(0, root_mark.size(), root_.generic_string());
  }
  return host_path_of(build_, without_final_slash(written).generic_string(), root_);
}

std::vector<PathSearch::Mention> PathSearch::mentions(const std::string& written) const {
  constexpr size_t longest_path = 1024;
  // What an unknown variable stands for may be anything.
  Variables values;
  for (const std::string& name : script::variables_in(written)) values[name] = value_of(variables_, name, "*");
  std::string text = script::expand_variables(written, values);
  std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
  text = on_windows ? replace_all(text, "\\", "/") : replace_all(text, "\\ ", " ");

  std::vector<Mention> found;
  for (size_t at = 0; at < text.size() && found.size() <= most_followed_paths; ++at) {
    const size_t start = path_start_at(text, at);
    if (start == 0) continue;
    const std::string rest = text.substr(at, longest_path);
    const std::string run = rest.substr(0, rest.find_first_of("\n\t;|&<>()`:,=", start));
    const std::string word = run.substr(0, run.find(' '));
    const size_t before = at == 0 ? std::string::npos : text.find_last_not_of(' ', at - 1);
    const bool is_output = before != std::string::npos && text[before] == '>';
    // The quotes are gone, and a name may have spaces and punctuation. So every longer reading that exists counts too.
    std::error_code ignored;
    size_t length = word.size();
    for (size_t end = length + 1; end <= std::min(rest.size(), rest.find('\n')); ++end) {
      if (end < rest.size() && !is_one_of(rest[end], " \n\t;|&<>()`:,=")) continue;
      if (fs::exists(resolve(rest.substr(0, end)), ignored)) length = end;
    }
    if (length > word.size()) found.push_back({resolve(rest.substr(0, length)), is_output});
    const size_t computed = word.find_first_of("*?[${", start);
    const bool is_literal = computed == std::string::npos || fs::exists(resolve(word), ignored);
    if (is_literal || !is_output) {
      const size_t slash = word.rfind('/', computed);
      found.push_back(
          {resolve(is_literal ? word : word.substr(0, slash == std::string::npos ? start : slash + 1)), is_output});
    }
    at += word.size() - 1;
  }
  std::erase_if(found, [](const Mention& mention) { return mention.path.empty(); });
  return found;
}

void PathSearch::add_text(const std::string& text, Reading reading, bool runs_in_root) {
  asks_git_ = asks_git_ || asks_git_for_history(text);
  for (const Mention& mention : mentions(text)) {
    if (mention.is_output) {
      outputs_.insert(mention.path);
    } else {
      add_path(mention.path, reading);
    }
  }
  if (runs_in_root && build_.inputs.empty()) add_relative_names(text, root_, false);
}

void PathSearch::add_setup_script(const std::string& text) {
  static const Strings before_a_folder = split("cd pushd -C -S -I -r -R -a --directory", ' ');
  add_text(text, Reading::whole, true);
  const Strings words = build_.inputs.empty() ? path_words(text) : Strings();
  for (size_t i = 1; i < words.size(); ++i) {
    std::error_code ignored;
    const bool is_plain = !contains(words[i], '/') && !words[i].starts_with('.');
    if (is_plain && contains(before_a_folder, words[i - 1]) && fs::is_directory(root_ / words[i], ignored)) {
      add_path(root_ / words[i]);
    }
  }
}

void PathSearch::add_setting(const std::string& name, const std::string& value) {
  const bool is_output = names_an_output(name);
  if (!is_output) add_text(value, name.ends_with("LIBRARY_PATH") ? Reading::libraries : Reading::whole);
  for (const Mention& mention : mentions(value)) {
    const fs::path& path = mention.path;
    if (is_too_general(path)) continue;
    if (is_output) {
      if (!source::is_within(root_, path)) outputs_.insert(path);
      continue;
    }
    if (name.ends_with("PATH") || name == "PKG_CONFIG_LIBDIR") search_folder_of_search_path(path);
    // A CMake package in PREFIX/lib/cmake/NAME finds its files from there.
    const fs::path holder = path.parent_path().parent_path();
    if (path.parent_path().filename() == "cmake" &&
        matches_any({"lib", "lib64", "share"}, holder.filename().string()) && !is_too_general(holder.parent_path())) {
      add_path(holder.parent_path() / "include");
      for (const char* folder : {"lib", "lib64"}) add_path(holder.parent_path() / folder, Reading::libraries);
    }
  }
}

// The build finds the files in it by their names, and they may lead further.
void PathSearch::search_folder_of_search_path(const fs::path& folder) {
  constexpr size_t most_scripts = 200;
  const bool is_the_stacks = folder != root_ && source::is_within(folder, root_);
  std::error_code ignored;
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) files.insert(entry.path());
  size_t scripts = 0;
  for (const fs::path& file : files) {
    const std::string extension = file.extension().string();
    if (extension == ".pc") search_pkg_config_file(file);
    if (is_the_stacks && contains(Strings{"", ".sh", ".py", ".cmake"}, extension) && ++scripts <= most_scripts) {
      search_script(file, text_of_script(file));
    }
  }
}

void PathSearch::search_pkg_config_file(const fs::path& file) {
  constexpr size_t longest_line = 4096;
  Variables values{{"pcfiledir", file.parent_path().generic_string()}};
  for (const std::string& written : split_lines(text_of_script(file))) {
    if (written.size() > longest_line) continue;
    const std::string line = script::expand_variables(written, values).substr(0, longest_line);
    const size_t mark = line.find_first_of("=:");
    if (mark == std::string::npos) continue;
    const std::string value(trim(line.substr(mark + 1)));
    if (line[mark] == '=') values[std::string(trim(line.substr(0, mark)))] = value;
    if (line.starts_with("Cflags")) add_text(value);
    for (const Mention& folder : line.starts_with("Libs") ? mentions(value) : std::vector<Mention>()) {
      for (const std::string& word : is_too_general(folder.path) ? Strings() : split(value, ' ')) {
        const fs::path archive = word.starts_with("-l") ? folder.path / ("lib" + word.substr(2) + ".a") : folder.path;
        std::error_code ignored;
        if (fs::is_regular_file(archive, ignored)) add_path(archive);
      }
    }
  }
}

void PathSearch::add_path(const fs::path& written, Reading reading) {
  const fs::path path = without_final_slash(written);
  if (is_too_general(path) || paths_.size() > most_followed_paths) return;
  const auto [place, is_new] = paths_.try_emplace(path, reading);
  place->second = std::max(place->second, reading);
  if (is_new && !outputs_.contains(path)) search_script(path, text_of_script(path));
}

void PathSearch::add_siblings_of(const fs::path& script) {
  add_relative_names(text_of_script(script), script.parent_path(), false);
}

// A script that knows where it lies can reach any file beside it.
void PathSearch::search_script(const fs::path& script, const std::string& text) {
  if (text.empty()) return;
  const bool is_in_root = source::is_within(script, root_);
  add_text(text, Reading::whole, is_in_root);
  std::error_code ignored;
  // It may be a link, and look for its files beside its target.
  for (const fs::path& folder : {script.parent_path(), fs::canonical(script, ignored).parent_path()}) {
    if (is_too_general(folder)) continue;
    add_relative_names(text, folder, script.extension() == ".py");
    if (mentions_any(text, {"$0", "${0", "BASH_SOURCE", "__file__", "argv[0]", "%~dp0", "PSScriptRoot", "_LIST_DIR",
                            "MAKEFILE_LIST"})) {
      add_path(folder, Reading::beside);
      // It may run any script of its kind there, which may in turn reach further.
      for (const fs::directory_entry& entry : fs::directory_iterator(is_in_root ? folder : fs::path(), ignored)) {
        if (entry.path().extension() == script.extension() && entry.is_regular_file(ignored)) add_path(entry.path());
      }
    }
  }
  if (is_in_root && mentions_any(text, {".parent.parent", ".parents[", "dirname(os.path.dirname", "$(dirname $(dirname",
                                        "$(dirname \"$(dirname", "--show-toplevel"})) {
    add_path(root_, Reading::beside);
  }
}

void PathSearch::add_relative_names(const std::string& text, const fs::path& folder, bool are_modules) {
  std::set<std::string> words;
  std::string word;
  bool is_output = false;
  for (const char c : text + "\n") {
    if (is_letter_or_digit(c) || is_one_of(c, "._-+/") || static_cast<signed char>(c) < 0) {
      word += c;
      continue;
    }
    if (!word.empty() && !is_output) words.insert(word);
    is_output = c == '>' || (is_output && (word.empty() || c != ' ') && !is_one_of(c, "\n;|&"));
    word.clear();
  }
  std::error_code ignored;
  for (const std::string& name : words) {
    const fs::path path = without_final_slash(folder / fs::path(name).relative_path());
    // A plain word is seldom meant as the folder of that name.
    const bool is_meant = fs::is_regular_file(path, ignored) || (contains(name, '/') && path != folder);
    if (is_meant && fs::exists(path, ignored)) add_path(path, name.ends_with("..") ? Reading::beside : Reading::whole);
    const std::string module = name.substr(0, name.find_first_of("./"));
    if (!are_modules || module.empty()) continue;
    if (fs::exists(folder / (module + ".py"), ignored)) add_path(folder / (module + ".py"));
    if (fs::exists(folder / module / "__init__.py", ignored)) add_path(folder / module);
  }
}

std::map<fs::path, Reading> PathSearch::paths() const {
  std::map<fs::path, Reading> inputs = paths_;
  std::erase_if(inputs, [&](const auto& named) { return outputs_.contains(named.first); });
  return inputs;
}

}  // namespace wheelyard::plan
