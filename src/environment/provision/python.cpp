#include "environment/provision/python.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/memo.hpp"
#include "base/os/platform.hpp"
#include "environment/data/describe_python.py.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::environment {
namespace {

// The first version in a name such as "cpython-3.12.1-linux" or "3.13.0t".
packaging::Version version_in(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  const size_t start = std::min(name.find_first_of("0123456789"), name.size());
  return packaging::Version::try_parse(name.substr(start, name.find_first_not_of("0123456789.", start) - start))
      .value_or(packaging::Version());
}

// Starting an interpreter is slow, so candidates are ruled out by their file names where possible.
class PythonSearch {
 public:
  PythonSearch(const Machine& machine, const Variables& variables, std::string arch)
      : machine_(machine),
        files_(machine.files()),
        variables_(variables),
        arch_(on_windows ? std::move(arch) : ""),
        home_(path_variable(on_windows ? "USERPROFILE" : "HOME")) {}

  // An empty name takes the first python3.
  std::optional<Python> find(const std::string& name) {
    for (const std::string& folder : split(path_variable("PATH"), list_separator)) {
      // pyenv's shims take long to start, and refuse the versions that are not selected.
      const std::string root = fs::path(folder).parent_path().string();
      const bool is_pyenv = folder.ends_with("/shims") && files_->is_folder(root + "/versions");
      for (const std::string& bin : is_pyenv ? pyenv_folders(root) : Strings{folder}) {
        if (auto python = find_in(bin, name, !is_pyenv)) return python;
      }
    }
    for (const std::string& bin : other_folders()) {
      if (auto python = find_in(bin, name, false)) return python;
    }
    return std::nullopt;
  }

  // The error after `find` has failed. It lists the versions in the file names of the folders that were searched.
  Error not_found(const std::string& name) const {
    std::set<std::pair<packaging::Version, std::string>> seen;
    for (const std::string& folder : searched_) {
      for (const std::string& path : files_->glob(folder + "/python3.*[0-9t]")) {
        seen.emplace(version_in(path), path.substr(path.rfind("python") + 6));
      }
    }
    Strings versions;
    for (const auto& [version, written] : seen) add_unique(versions, written);
    std::string message =
        fmt::format("cannot find Python {} in {}: looked on PATH and in {}, pyenv, conda and uv",
                    name.empty() ? "3" : name, machine_.description(), on_windows ? "the registry" : "/opt/python");
    if (!versions.empty()) message += "\n  found: " + join(versions, ", ");
    for (const std::string& rejected : rejected_) message += "\n  " + rejected;
    return Error(
        message,
        machine_.is_host()
            ? fmt::format("install it, as with `uv python install {}`; or set build.python-from = \"conda-forge\" or "
                          "\"uv\" to have it downloaded; or leave its cells out with --only",
                          name)
            : "choose an image that has it, or install it in `setup`");
  }

 private:
  // A Windows installation has its python.exe at the top.
  static constexpr const char* bin_folder = on_windows ? "" : "/bin";

  std::string path_variable(const std::string& variable, const std::string& fallback = {}) const {
    std::string value = value_of(variables_, variable);
    if (on_windows) value = replace_all(replace_all(value, "\\", "/"), "\"", "");
    return value.empty() ? fallback : value;
  }

  // The `bin` folders of the installations in a folder, newest first.
  Strings installations(const std::string& pattern, const std::string& bin = bin_folder) const {
    Strings folders = files_->glob(pattern);
    std::ranges::stable_sort(folders, std::greater(), version_in);
    return mapped(folders, [&](const std::string& folder) { return folder + bin; });
  }

  Strings pyenv_folders(const std::string& root) const {
    Strings folders;
    const std::string selected = path_variable("PYENV_VERSION", files_->read_text(root + "/version").value_or(""));
    for (const std::string& version : split_lines(replace_all(selected, ":", "\n"))) {
      folders.push_back(fmt::format("{}/versions/{}{}", root, trim(version), bin_folder));
    }
    for (const std::string& folder : installations(root + "/versions/*")) add_unique(folders, folder);
    return folders;
  }

  Strings other_folders() const {
    Strings folders = installations("/opt/python/*");
    append(folders, installations("/Library/Frameworks/Python.framework/Versions/*"));
    for (const std::string& folder : registered_pythons()) folders.push_back(fs::path(folder).generic_string());
    append(folders, pyenv_folders(path_variable("PYENV_ROOT", home_ + (on_windows ? "/.pyenv/pyenv-win" : "/.pyenv"))));
    for (const std::string& root : {path_variable("CONDA_PREFIX"), path_variable("MAMBA_ROOT_PREFIX"),
                                    fs::path(path_variable("CONDA_EXE")).parent_path().parent_path().string(),
                                    home_ + "/.conda", home_ + "/miniforge3", home_ + "/miniconda3",
                                    home_ + "/anaconda3", home_ + "/micromamba", std::string("/opt/conda")}) {
      if (root.empty()) continue;
      folders.push_back(root + bin_folder);
      append(folders, installations(root + "/envs/*"));
    }
    for (const std::string& prefix : split_lines(files_->read_text(home_ + "/.conda/environments.txt").value_or(""))) {
      folders.push_back(fs::path(prefix).generic_string() + bin_folder);
    }
    const std::string data =
        on_windows ? path_variable("APPDATA") : path_variable("XDG_DATA_HOME", home_ + "/.local/share");
    append(folders, installations(path_variable("UV_PYTHON_INSTALL_DIR", data + "/uv/python") + "/*"));
    for (const std::string& version :
         installations(path_variable("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache") + "/Python/*", "")) {
      append(folders, installations(version + "/*"));
    }
    return folders;
  }

  std::optional<Python> find_in(const std::string& folder, const std::string& name, bool try_unversioned_names) {
    if (!fs::path(folder).is_absolute() || !searched_.insert(folder).second) return std::nullopt;
    const std::string version = packaging::Interpreter{.python = name}.python_version();
    Strings programs = {name.empty() ? "python3" : python_program_name(name)};
    if (name != version) programs.push_back("python" + version);
    if (try_unversioned_names) programs.insert(programs.end(), {"python3", "python"});
    if (on_windows) programs = {python_program_name(name) + ".exe", "python.exe"};
    for (const std::string& program : programs) {
      const auto real = files_->real_path(folder + "/" + program);
      if (!real || !probed_.insert(*real).second) continue;
      const packaging::Version named = version_in(*real);
      if (!name.empty() && named.release.size() == 2 && named.to_string() != version) continue;
      auto python = probe(folder + "/" + program);
      if (python && (name.empty() || python->name == name)) return python;
      if (python && on_windows) rejected_.push_back(fmt::format("{} is Python {}", python->path, python->name));
    }
    return std::nullopt;
  }

  std::optional<Python> probe(const std::string& path) {
    if ((files_->node(files_->real_path(path).value_or("/")).mode & 0111) == 0) return std::nullopt;
    ProcessResult result;
    try {
      result = machine_.run({.argv = {path, "-IS", "-c", std::string(data::describe_python_py)},
                             .variables = variables_,
                             .folder = "/",
                             .time_limit = std::chrono::minutes(2)},
                            Machine::User::caller);
    } catch (const Error& error) {
      result = {.exit_code = 126, .err = error.what()};
    }
    const Strings facts = split_lines(result.out);
    if (!result.ok() && !path.ends_with("/python")) {
      const Strings messages = split_lines(trim(result.err));
      rejected_.push_back(fmt::format("{} {}{}", path, result.ending(), messages.empty() ? "" : ": " + messages[0]));
    }
    if (!result.ok() || facts.size() != 4) return std::nullopt;
    // The identity ends in the suffix of extension modules, such as ".cp312-win_amd64.pyd".
    if (!arch_.empty() && !facts[3].ends_with(arch_ == "x86" ? "-win32.pyd" : "-win_" + arch_ + ".pyd")) {
      rejected_.push_back(fmt::format("{} is Python {} for another architecture than {}", path, facts[1], arch_));
      return std::nullopt;
    }
    return Python{.path = facts[0], .name = facts[1], .version = facts[2], .identity = facts[3]};
  }

  const Machine& machine_;
  std::shared_ptr<const FileSystem> files_;
  const Variables& variables_;
  std::string arch_;
  std::string home_;
  std::set<std::string> searched_;
  std::set<std::string> probed_;
  Strings rejected_;  // why each candidate that was started is not the one
};

}  // namespace

std::string python_program_name(const std::string& name) {
  return name.starts_with("pypy") ? name : "python" + name;
}

std::optional<Python> try_find_python(const Machine& machine, const Variables& variables, const std::string& name,
                                      const std::string& arch) {
  return PythonSearch(machine, variables, arch).find(name);
}

Python find_python(const Machine& machine, const Variables& variables, const std::string& name,
                   const std::string& arch) {
  PythonSearch search(machine, variables, arch);
  if (auto python = search.find(name)) return *python;
  throw search.not_found(name);
}

std::optional<Python> try_find_host_python(const std::string& name, const std::string& arch) {
  static Memo<std::optional<Python>> found;
  return found.get(on_windows ? name + " " + arch : name,
                   [&] { return try_find_python(*host_machine(), current_variables(), name, arch); });
}

Python find_host_python(const std::string& name, const std::string& arch) {
  if (auto python = try_find_host_python(name, arch)) return *python;
  return find_python(*host_machine(), current_variables(), name, arch);
}

}  // namespace wheelyard::environment
