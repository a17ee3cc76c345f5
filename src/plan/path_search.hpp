#pragma once

// Finds the files and folders of this machine that a build's settings point to, directly or through scripts.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/process/process.hpp"
#include "stack/settings.hpp"

namespace wheelyard::plan {

// How much of a folder counts. If it is named in several ways, the last of these wins.
enum class Reading {
  project,  // a requirement: not the folders in which installing it leaves its output
  beside,   // the folder of a script: not the sources of the stack's packages
  whole,
  libraries,  // a folder to link from: of a shared library, only what a linker sees
};

// Where the host has the file that the build sees at `path`. Empty if the file is part of the build's image.
fs::path host_path_of(const stack::Build& build, const std::string& path, const fs::path& root);

// Whether it is a device or a view into the kernel, and so has no content to compare.
bool is_kernel_path(const fs::path& path);

// The folders that belong to the system or hold everything, such as /usr and the home folder. They are never followed.
bool is_too_general(const fs::path& path);

// Whether a line of the script may ask git for the commit or the tags.
bool asks_git_for_history(const std::string& script);

class PathSearch {
 public:
  // In the texts, "{root}" stands for `root`, unless the build has `build.inputs` and so gets a copy.
  PathSearch(const stack::Build& build, fs::path root) : build_(build), root_(std::move(root)) {}

  // The values that $NAME has in the texts from now on.
  void set_variables(Variables variables) { variables_ = std::move(variables); }

  // With `runs_in_root`, relative paths count too.
  void add_text(const std::string& text, Reading reading = Reading::whole, bool runs_in_root = false);
  // A script that is sure to run in the root. A plain word is a folder there if a command takes it as one.
  void add_setup_script(const std::string& text);
  // A name such as CCACHE_DIR says that the path is an output.
  void add_setting(const std::string& name, const std::string& value);
  // A path of the host. If it is a text file, so are the paths that it names.
  void add_path(const fs::path& path, Reading reading = Reading::whole);
  // Only the files beside the script that it names, for one whose other effects are known.
  void add_siblings_of(const fs::path& script);

  // They need not exist.
  std::map<fs::path, Reading> paths() const;
  // What the build only writes.
  const std::set<fs::path>& outputs() const { return outputs_; }
  // Whether one of the texts may ask a repository for its commit or its tags.
  bool asks_git() const { return asks_git_; }

 private:
  struct Mention {
    fs::path path;
    bool is_output;
  };

  std::vector<Mention> mentions(const std::string& text) const;
  fs::path resolve(std::string written) const;
  void search_script(const fs::path& script, const std::string& text);
  void search_folder_of_search_path(const fs::path& folder);
  void search_pkg_config_file(const fs::path& file);
  void add_relative_names(const std::string& text, const fs::path& folder, bool are_modules);

  const stack::Build& build_;
  fs::path root_;
  Variables variables_;
  std::map<fs::path, Reading> paths_;
  std::set<fs::path> outputs_;
  bool asks_git_ = false;
};

// More paths than this make a build uncacheable, and the search stops there.
constexpr size_t most_followed_paths = 1000;

}  // namespace wheelyard::plan
