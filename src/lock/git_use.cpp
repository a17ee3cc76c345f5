#include "lock/git_use.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <string>

#include "base/os/system.hpp"
#include "base/text/posix_path.hpp"
#include "lock/sources.hpp"

namespace wheelyard::lock {
namespace {

// They bound the cost for a remote source, where each file is one more call of git.
constexpr size_t most_build_files = 64;
constexpr int most_hops = 2;

Strings lines_without_comments(const std::string& text) {
  Strings lines = split_lines(text);
  for (std::string& line : lines) {
    std::ranges::replace(line, '\t', ' ');
    line.resize(line.starts_with('#') ? 0 : std::min(line.find(" #"), line.size()));
  }
  return lines;
}

// Without spaces and quotes, a setting reads the same in TOML, INI and Python.
std::string squeezed(std::string line) {
  std::erase_if(line, [](char c) { return c == ' ' || c == '"' || c == '\''; });
  return line;
}

// Names and paths.
Strings words_in(const Strings& lines) {
  std::string text = join(lines, " ");
  std::ranges::replace(text, '\\', '/');
  const auto separates = [](char c) { return !is_letter_or_digit(c) && !contains(std::string_view("_-./"), c); };
  std::ranges::replace_if(text, separates, ' ');
  Strings words = split(text, ' ');
  std::erase(words, "");
  return words;
}

bool sets_up_version_tool(const std::string& line) {
  static const Strings settings = {"tool.setuptools_scm",
                                   "metadata.setuptools_scm",
                                   "use_scm_version",
                                   "importsetuptools_scm",
                                   "fromsetuptools_scm",
                                   "-msetuptools_scm",
                                   "scm[simple]",
                                   "tool.vcs-versioning",
                                   "flit_scm",
                                   "source=vcs",
                                   "source=scm",
                                   "versioneer",
                                   "versioningit",
                                   "dunamai",
                                   "dynamic-versioning",
                                   "dynamic_versioning",
                                   "git-versioning",
                                   "git_versioning",
                                   "pbr=True",
                                   "pbr.build",
                                   "miniver"};
  return mentions_any(squeezed(line), settings);
}

// Many projects require setuptools-scm only to list their files.
bool names_version_tool(const std::string& line) {
  return mentions_any(line, {"setuptools_scm", "setuptools-scm", "hatch-vcs", "hatch_vcs", "vcs-versioning"});
}

bool runs_git_on_history(const std::string& line) {
  static const Strings commands = {"\"describe\"",  "'describe'", "} describe", "describe --",
                                   "git_describe(", "vcs_tag(",   "rev-list",   "--points-at",
                                   "git tag -l",    "git tag --", "git tag |"};
  const size_t git = std::min(line.find("git "), line.find("git.exe "));
  if (mentions_any(line, commands) || trim(line) == "describe") return true;
  return git != std::string::npos && contains(words_in({line.substr(git)}), "describe");
}

bool runs_git_on_commit(const std::string& line) {
  return mentions_any(line, {"rev-parse", "git log", "git show"}) &&
         !mentions_any(line, {"--show-toplevel", "--show-prefix", "--git-", "--is-"});
}

// As in setup(version="1.0").
bool states_version_literal(const std::string& line) {
  const std::string text = "," + replace_all(squeezed(line), "(", ",");
  constexpr std::string_view key = ",version=";
  const size_t at = text.find(key);
  return at != std::string::npos && is_digit(text[at + key.size()]);
}

// Reads the files with which a build starts, and the scripts that those name. It does not search the whole source,
// because a large project mentions git in many files that no build runs.
class BuildFileScan {
 public:
  BuildFileScan(Sources& sources, const stack::Stack& stack, const stack::PackageInCell& package)
      : sources_(sources), stack_(stack), package_(package), project_(package.settings->source.subdirectory) {}

  std::optional<GitUse> result() {
    add_project_files(project_, 0);
    // The CMake or Meson project is often the whole repository, of which the Python package is one folder.
    for (const char* name : {"CMakeLists.txt", "meson.build"}) add(name, 1);
    add_stack_scripts();
    for (; !queue_.empty(); queue_.pop_front()) {
      const File file = queue_.front();
      const Sources::FileText text = read(file);
      if (!text) return std::nullopt;
      if (*text) scan(**text, file);
    }
    const bool asks = has_tool_ || has_command_;
    const bool is_stated = is_stated_ || (has_literal_ && !has_tool_);
    const bool history = asks || may_ask_ || (names_tool_ && !is_stated);
    return GitUse{.commit = history || asks_commit_,
                  .history = history,
                  .branch = history && asks_branch_,
                  .version = asks && !is_stated};
  }

 private:
  struct File {
    fs::path path;  // in the source, or absolute; empty for a script in the stack file
    int hops = 0;   // how many of the source's files lie between the stack file and this one
  };

  void add(const fs::path& path, int hops) {
    const std::string name = path.lexically_normal().generic_string();
    const bool is_foreign = mentions_any(name, {"third_party/", "third-party/", "3rdparty/", "extern/", "external/"});
    if (!path.is_absolute() && (posix::escapes(name) || (hops > 0 && is_foreign))) return;
    if (hops <= most_hops && seen_.size() < most_build_files && seen_.insert(name).second) {
      queue_.push_back({name, hops});
    }
  }

  void add_project_files(const fs::path& folder, int hops) {
    for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg", "CMakeLists.txt", "meson.build"}) {
      add(folder / name, hops);
    }
  }

  Sources::FileText read(const File& file) {
    if (file.path.is_absolute()) return try_read_file(file.path);
    try {
      return sources_.read(package_, file.path.generic_string());
    } catch (const Error& error) {
      // A patch that renames a file cannot be applied to that file alone. If it is really bad, the build says so.
      if (!mentions_any(error.what(), {"does not apply"})) throw;
      may_ask_ = true;
      return Sources::FileText(std::in_place);
    }
  }

  void add_stack_scripts() {
    const stack::Settings& own = *package_.settings;
    is_stated_ = !own.versioning.version.empty() || !own.versioning.version_file.empty();
    const auto overrides_tool = [](const std::string& name) {
      return mentions_any(name, {"_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "VERSIONING_BYPASS", "PBR_VERSION"});
    };
    for (const auto& [name, value] : own.build.env) is_stated_ = is_stated_ || overrides_tool(name);
    for (const std::string& name : own.pass_env) is_stated_ = is_stated_ || (overrides_tool(name) && get_env(name));

    Strings ways_to_name_it = {"{source:" + own.name + "}"};
    if (!own.place_in.empty()) ways_to_name_it.push_back(own.place_in.path);
    for (const stack::Settings& settings : package_.resolved->packages) {
      if (!settings.is_built()) continue;
      for (const stack::Template& script : stack::build_templates(settings)) {
        // What these print only goes into the run record.
        if (script.empty() || script == settings.build.probe || contains(settings.build.report, script)) continue;
        if (settings.name == own.name) {
          is_stated_ = is_stated_ || overrides_tool(script.written());
          scan(script.partial(values_in_scripts(stack_, package_)), {});
        } else if (mentions_any(script.written(), ways_to_name_it)) {
          may_ask_ = may_ask_ || std::ranges::any_of(lines_without_comments(script.written()), runs_git_on_history);
        }
      }
    }
    if (!own.is_built()) return;
    for (const stack::Template& script : own.build.activate) {
      if (script.names().empty() && fs::path(script.written()).is_relative()) add(stack_.root / script.written(), 0);
    }
  }

  void scan(const std::string& text, const File& file) {
    const Strings lines = lines_without_comments(text);
    const auto is = [&](const char* name) { return file.path == (project_ / name).lexically_normal(); };
    const bool runs_commands = file.path.filename() != "setup.cfg";
    for (const std::string& line : lines) {
      has_tool_ = has_tool_ || sets_up_version_tool(line);
      names_tool_ = names_tool_ || names_version_tool(line);
      // A helper that looks for a tag on the commit itself, as PyTorch's does, is content with the one of `ref`.
      const bool needs_no_history = file.hops > 0 && mentions_any(line, {"--exact"});
      has_command_ = has_command_ || (runs_commands && runs_git_on_history(line) && !needs_no_history);
      asks_commit_ = asks_commit_ || runs_git_on_commit(line);
      asks_branch_ = asks_branch_ || mentions_any(line, {"release-branch", "pep440-branch", "pep440-post-branch",
                                                         "{branch", "--abbrev-ref", "--show-current"});
      has_literal_ = has_literal_ || ((is("setup.py") || is("setup.cfg")) && states_version_literal(line));
    }
    if (is("pyproject.toml")) add_back_end(text);
    const Strings words = words_in(lines);
    for (size_t i = 0; i < words.size(); ++i) add_named_file(i == 0 ? "" : words[i - 1], words[i], file);
    if (mentions_any(text, {"\"make\"", "'make'"})) add(project_ / "Makefile", file.hops + 1);
  }

  void add_back_end(const std::string& pyproject) {
    packaging::PyProject project;
    try {
      project = packaging::parse_pyproject(pyproject);
    } catch (const Error&) {
      return;  // it matters only if the package is built, and then the build says so
    }
    is_stated_ = is_stated_ || !project.version.empty();
    const std::string module = replace_all(project.backend.substr(0, project.backend.find(':')), ".", "/");
    for (const std::string& folder : project.backend_path) {
      if (fs::path(folder).has_root_path() || fs::path(module).has_root_path()) continue;
      add(project_ / folder / (module + ".py"), 0);
      add(project_ / folder / module / "__init__.py", 0);
    }
    if (module.starts_with("hatchling")) add(project_ / "hatch_build.py", 0);
    if (module.starts_with("pdm")) add(project_ / "pdm_build.py", 0);
  }

  // Adds the file that `word` may name, where it follows the word `before` in the file `in`.
  void add_named_file(const std::string& before, const std::string& word, const File& in) {
    // A leading slash is what is left of "{source}/" or "${CMAKE_SOURCE_DIR}/".
    const std::string name = word.substr(std::min(word.find_first_not_of('/'), word.size()));
    if (name.empty()) return;
    const bool in_stack = in.path.empty() || in.path.is_absolute();
    const int hops = in.path.empty() ? 0 : in.hops + 1;
    const fs::path folder = in_stack ? project_ : in.path.parent_path();
    const bool is_likely = mentions_any(to_lower(name), {"version", "git", "build", "setup"});
    static const Strings scripts = {".py", ".sh", ".bash", ".cmake", ".ps1", ".bat", ".cmd"};

    if (contains(scripts, fs::path(name).extension().string())) {
      if (in.path.empty() && before == "root") return add(stack_.root / name, 0);
      if (!in_stack && !is_likely) return;
      add(folder / name, hops);
      add(word == name ? project_ / name : fs::path(name), hops);
      // As in os.path.join("tools", "version.py").
      if (in.path.extension() == ".py" && !before.starts_with('/')) add(folder / before / name, hops);
    } else if ((before == "import" || before == "from") && is_likely) {
      if (name.starts_with("setuptools") || name.starts_with("distutils") || name.starts_with('.')) return;
      add(project_ / (replace_all(name, ".", "/") + ".py"), hops);
    } else if (before == "include" && is_likely) {
      for (const char* modules : {"cmake", "cmake/Modules", "cmake/modules"}) {
        add(folder / modules / (name + ".cmake"), hops);
      }
    } else if (before == "add_subdirectory" || before == "-S" || before.ends_with("source-dir")) {
      if (in.hops == 0) add(folder / name / "CMakeLists.txt", hops);
    } else if (before == "subdir") {
      if (in.hops == 0) add(folder / name / "meson.build", hops);
    } else if (in_stack && before == "cd") {
      add_project_files(folder / name, hops);
    } else if (in_stack && name == "make") {
      add(folder / "Makefile", hops);
    }
  }

  Sources& sources_;
  const stack::Stack& stack_;
  const stack::PackageInCell& package_;
  fs::path project_;
  std::deque<File> queue_;
  std::set<std::string> seen_;

  bool has_tool_ = false;
  bool names_tool_ = false;
  bool has_command_ = false;
  bool may_ask_ = false;  // for the history, but not for this package's version
  bool asks_commit_ = false;
  bool asks_branch_ = false;
  bool is_stated_ = false;    // the version is set in a way that overrides every tool
  bool has_literal_ = false;  // setup.py or setup.cfg has one, which a tool overrides
};

}  // namespace

stack::Placeholders values_in_scripts(const stack::Stack& stack, const stack::PackageInCell& package) {
  stack::Placeholders values = stack.placeholders(package.cell(), package.name());
  for (const char* name : {"root", "python", "abi", "cell"}) values.erase(name);
  return values;
}

std::optional<GitUse> find_git_use(Sources& sources, const stack::Stack& stack, const stack::PackageInCell& package) {
  const stack::Source::Kind kind = package.settings->source.kind;
  if (kind != stack::Source::Kind::git && kind != stack::Source::Kind::path) return GitUse{};
  return BuildFileScan(sources, stack, package).result();
}

}  // namespace wheelyard::lock
