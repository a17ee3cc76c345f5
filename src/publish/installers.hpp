#pragma once

// What pip and uv would install from an index, on every machine that its wheels tell apart. Unlike publish/pins.hpp,
// it follows every requirement on a project of the index, and heeds how each installer treats yanked wheels,
// pre-releases, Requires-Python, sdists and wheel variants. It covers users who get all other projects from another
// index, and users who have only this one.

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

using FileSet = std::set<const IndexFile*>;

class Installers {
 public:
  // It works on the files that are listed now. They must stay where they are.
  explicit Installers(const Projects& projects);
  ~Installers();
  Installers(const Installers&) = delete;
  Installers& operator=(const Installers&) = delete;

  struct Needed {
    FileSet files;
    bool is_guess = false;  // a search was given up, so they are all that it could have chosen
  };
  // The wheels that must stay, for `install PROJECT` to work wherever it works now, with or without extras.
  Needed needed_for(const std::string& project) const;
  // The same for a listed wheel. Where it cannot be installed from this index alone, another index may help, so this
  // gives the best match of each of its requirements.
  Needed needed_for(const IndexFile& file) const;

  // These two assume another index.
  //
  // Whether any installer can install the listed wheel on any machine.
  bool can_install_somewhere(const IndexFile& file) const;
  // Each project that can be installed without the `hidden` wheels, with a number for the installer and the machine.
  std::set<std::pair<std::string, size_t>> installable_without(const FileSet& hidden) const;

 private:
  struct Model;
  std::unique_ptr<const Model> model_;
};

}  // namespace wheelyard::publish
