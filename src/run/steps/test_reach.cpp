#include "run/steps/test_reach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "audit/linux/libc.hpp"
#include "base/net/url.hpp"
#include "base/os/platform.hpp"
#include "base/text/json.hpp"
#include "binary/dispatch.hpp"
#include "packaging/name.hpp"
#include "packaging/requirement.hpp"
#include "plan/named_files.hpp"
#include "plan/path_search.hpp"
#include "script/variables.hpp"

namespace wheelyard::run {
namespace {

using plan::Watch;

fs::path with_links_resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path inside = path.lexically_relative(folder);
  return !inside.empty() && *inside.begin() != "..";
}

std::string first_bytes(const fs::path& path) {
  const InputFile file(path);
  std::string bytes(std::min<uint64_t>(file.size(), 64), '\0');
  file.read_into(0, bytes);
  return bytes;
}

// Nearly all files of an environment are.
bool is_source_or_bytecode(const std::string& path) {
  return path.ends_with(".py") || path.ends_with(".pyc") || path.ends_with(".h");
}

bool is_shell_script(const fs::path& path) {
  const std::string head = first_bytes(path);
  const std::string line = head.substr(0, head.find('\n')) + " ";
  return matches_any({"*.sh", "*.bash", "*.ps1", "*.bat", "*.cmd"}, path.string()) || glob_match("#!*sh[ \r]*", line);
}

// Each member throws an Error for what cannot be watched.
class Reach {
 public:
  Reach(const StepArgs& step, StepEnvironment& environment)
      : step_(step),
        environment_(environment),
        variables_(environment.runner().variables()),
        on_host_(!environment.runner().spec().container),
        own_{with_links_resolved(step.folder()), with_links_resolved(step.workspace.handover()),
             with_links_resolved(step.resolver.sources().fetch_options().cache)} {}

  plan::Watches find(const Strings& loaded) && {
    watch_packages();
    const stack::Test& test = *step_.planned.test;
    std::vector<fs::path> folders{environment_.working_folder()};
    follow_script(test.command.written(), folders, true);
    for (const auto& [name, value] : test.env) follow_script(value.written(), folders, true);

    std::vector<fs::path> binaries;
    for (const fs::path& path : std::set<fs::path>(loaded.begin(), loaded.end())) {
      std::error_code ignored;
      if (!is_outside(with_links_resolved(path)) || !fs::is_regular_file(path, ignored)) continue;
      watches_.add(Watch::file, path.string());
      if (plan::is_library_name(path.filename().string())) binaries.push_back(path);
    }
    if (on_host_) {
      for (const fs::path& folder : folders_in("PATH")) watch_folder(Watch::programs, folder);
      watch_libraries(std::move(binaries));
    }
    return std::move(watches_);
  }

 private:
  // The key covers the test's own folders and the image. A container also sees the stack's folder.
  bool is_outside(const fs::path& real) const {
    return std::ranges::none_of(own_, [&](const fs::path& folder) { return lies_in(real, folder); }) &&
           (on_host_ || lies_in(real, with_links_resolved(step_.workspace.root())));
  }

  std::vector<fs::path> folders_in(const std::string& variable) const {
    const Strings entries = split(value_of(variables_, variable), list_separator);
    const auto as_path = [](const std::string& entry) { return fs::path(entry); };
    return filtered(entries, [](const std::string& entry) { return fs::path(entry).is_absolute(); }, as_path);
  }

  // Under its real path, since /lib is often /usr/lib, and with the link that leads there.
  void watch_folder(Watch kind, const fs::path& folder) {
    const fs::path real = with_links_resolved(folder);
    if (!is_outside(real)) return;
    const bool is_merged = real == "/usr" + folder.string();
    watches_.add(kind, (is_merged ? real : folder).string());
  }

  void watch_packages() {
    Strings of_stack;
    for (const auto& [name, wheel] : step_.wheels) {
      if (contains(step_.package.installed_for(*step_.planned.test), name)) {
        of_stack.push_back(packaging::normalize_name(wheel.record.distribution));
      }
    }
    const auto pins = mapped(step_.resolver.requirements(step_.package, step_.planned.test).value().pins,
                             [](const std::string& line) { return packaging::Requirement::parse(line); });
    for (const fs::directory_entry& entry : fs::directory_iterator(environment_.runner().site_packages())) {
      const std::string stem = entry.path().stem().string();
      if (entry.path().extension().string().starts_with(".egg")) throw Error(stem + " is installed as an egg");
      const std::string project = packaging::normalize_name(stem.substr(0, stem.rfind('-')));
      if (entry.path().extension() != ".dist-info" || contains(of_stack, project)) continue;
      if (const auto origin = try_read_file(entry.path() / "direct_url.json")) {
        const fs::path path = local_path_of(text_field(parse_json(*origin, "direct_url.json"), "url"));
        if (!path.empty() && !is_outside(with_links_resolved(path))) continue;
        if (path.empty() || !fs::is_regular_file(path)) throw Error(project + " comes from a URL or a folder");
        watches_.add(Watch::file, path.string());
        continue;
      }
      watches_.add(Watch::local_files, project);
      // The installer chose the version of what only a wheel names, and may choose another once the index changes.
      const auto version = packaging::Version::try_parse(stem.substr(stem.rfind('-') + 1));
      const auto pins_it = [&](const packaging::Requirement& pin) {
        return pin.project() == project && version && pin.specifiers.contains(*version);
      };
      if (std::ranges::none_of(pins, pins_it)) watches_.add(Watch::remote_files, project);
    }
  }

  // Any word may be a path. `folders` are those that the script may be in, and each `cd` adds one.
  void follow_script(const std::string& text, std::vector<fs::path> folders, bool is_template) {
    stack::Placeholders values = environment_.values();
    for (auto& [name, value] : values) value = script::escape_dollars(value);
    bool changes_folder = false;
    for (const std::string& written : plan::path_words(text)) {
      if (glob_match("//?*", written)) throw Error("a script names a URL");
      const std::string filled = is_template ? stack::Template(written).partial(values) : written;
      const std::string word =
          script::expand_variables(filled.starts_with("~/") ? "$HOME" + filled.substr(1) : filled, variables_);
      // A variable of the script's own expands to nothing, and often holds one of the folders.
      const bool is_rest = word.starts_with('/') && (!is_template || written.starts_with('$'));
      std::vector<fs::path> paths;
      for (const fs::path& folder : folders) {
        paths.push_back(folder / word);
        if (is_rest) paths.push_back(folder / word.substr(1));
      }
      for (const fs::path& path : paths) {
        follow_path(path, folders);
        const fs::path real = with_links_resolved(path);
        std::error_code ignored;
        if (changes_folder && fs::is_directory(real, ignored) && !is_outside(real) && !contains(folders, real)) {
          folders.push_back(real);
        }
      }
      if (word.find('/') == std::string::npos) follow_program(word, folders);
      changes_folder = word == "cd" || word == "pushd";
    }
  }

  // The shell also looks on PATH for a script that is not executable.
  void follow_program(const std::string& name, const std::vector<fs::path>& folders) {
    for (const fs::path& folder : folders_in("PATH")) {
      std::error_code ignored;
      if (!fs::is_regular_file(folder / name, ignored)) continue;
      if (is_outside(with_links_resolved(folder))) follow_path(folder / name, folders);
      return;
    }
  }

  void follow_path(const fs::path& path, std::vector<fs::path> folders) {
    static const Strings of_system =
        split("/ /tmp /var/tmp /private/tmp /usr/bin /bin/* /sbin/* /usr/bin/* /usr/sbin/*", ' ');
    // /dev/stdout is a link, and leads to a file of this process.
    if (!followed_.insert(path.string()).second || plan::is_kernel_path(path)) return;
    const fs::path real = with_links_resolved(path);
    if (plan::is_kernel_path(real) || matches_any(of_system, real.generic_string()) ||
        path.string() == value_of(variables_, "TMPDIR"))
      return;
    std::error_code ignored;
    const bool is_file = fs::is_regular_file(real, ignored);
    if (is_outside(real)) {
      // What a script out there reads in turn cannot be told.
      if (fs::is_directory(real, ignored) ||
          (is_file && (is_shell_script(real) || real.extension() == ".py" || first_bytes(real).starts_with("#!")))) {
        throw Error("it reaches " + path.string());
      }
      watches_.add(Watch::file, path.string());
    } else if (is_file && lies_in(real, own_.front()) && is_shell_script(real) && scripts_.insert(real).second) {
      if (!contains(folders, real.parent_path())) folders.push_back(real.parent_path());
      follow_script(read_file(real), std::move(folders), false);
    }
  }

  void watch_libraries(std::vector<fs::path> pending) {
    std::vector<fs::path> folders = folders_in("LD_LIBRARY_PATH");
    if (step_.package.cell().is_linux()) {
      const audit::Libc libc = this_host().system == "musllinux" ? audit::Libc::musl : audit::Libc::glibc;
      append(folders, audit::system_library_folders(audit::BuildMachine({}), libc));
      for (const char* file : {"/etc/ld.so.cache", "/etc/ld.so.preload"}) watches_.add(Watch::file, file);
    } else {
      require_no_provided_library();
      // The system's own libraries are not files there, and change with its version.
      if (!on_windows) watches_.add(Watch::file, "/System/Library/CoreServices/SystemVersion.plist");
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(environment_.runner().venv())) {
      const fs::path& path = entry.path();
      if (entry.is_symlink() || !entry.is_regular_file() || is_source_or_bytecode(path.string())) continue;
      const bool is_executable = (entry.status().permissions() & fs::perms::owner_exec) != fs::perms::none;
      if (is_executable || !path.has_extension() || plan::is_library_name(path.filename().string())) {
        pending.push_back(path);
      }
    }
    for (std::set<fs::path> seen; !pending.empty();) {
      const fs::path path = pending.back();
      pending.pop_back();
      if (seen.insert(path).second) follow_binary(path, folders, pending);
    }
    for (const fs::path& folder : folders) watch_folder(Watch::libraries, folder);
  }

  // Adds the folders that the binary has the loader search, and the libraries that it may find.
  void follow_binary(const fs::path& path, std::vector<fs::path>& folders, std::vector<fs::path>& pending) {
    const InputFile file(path);
    if (!binary::has_binary_magic(file) && !binary::has_binary_magic(file, binary::Format::macho)) return;
    const binary::Binary read = binary::read_binary(file, binary::Exports::python_entry_points);
    for (std::string entry : read.search_path()) {
      for (const char* origin : {"$ORIGIN", "${ORIGIN}", "@loader_path"}) {
        entry = replace_all(entry, origin, path.parent_path().string());
      }
      const bool is_new = entry.starts_with('/') && !contains(folders, fs::path(entry));
      if (is_new && is_outside(with_links_resolved(entry))) folders.emplace_back(entry);
    }
    for (const std::string& name : read.needed) {
      if (name.starts_with('/')) watches_.add(Watch::file, name);
      for (const fs::path& folder : folders) {
        std::error_code ignored;
        if (fs::is_regular_file(folder / name, ignored)) pending.push_back(with_links_resolved(folder / name));
      }
    }
  }

  void require_no_provided_library() const {
    for (const std::string& name : step_.package.with_run_needs()) {
      const stack::Settings& settings = step_.package.resolved->at(name);
      if (!settings.provided.empty() || !settings.repair.exclude.empty() ||
          !step_.wheels.at(name).record.external.empty()) {
        throw Error("where " + name + " finds its provided libraries is only known on Linux");
      }
    }
  }

  const StepArgs& step_;
  StepEnvironment& environment_;
  const Variables& variables_;
  bool on_host_;
  std::vector<fs::path> own_;  // the step's folder first
  std::set<std::string> followed_;
  std::set<fs::path> scripts_;
  plan::Watches watches_;
};

}  // namespace

std::optional<plan::Watches> reach_of_test(const StepArgs& step, StepEnvironment& environment, const Strings& loaded) {
  const auto give_up = [&](const std::exception& why) {
    step.log.line(fmt::format("This pass will not be reused: {}", why.what()));
    return std::nullopt;
  };
  try {
    return Reach(step, environment).find(loaded);
  } catch (const Error& error) {
    return give_up(error);
  } catch (const fs::filesystem_error& error) {
    return give_up(error);
  }
}

}  // namespace wheelyard::run
