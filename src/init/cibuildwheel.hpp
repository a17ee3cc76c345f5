#pragma once

#include <optional>

#include "init/init.hpp"
#include "init/project.hpp"
#include "init/sections.hpp"

namespace wheelyard::init {

// A project's cibuildwheel settings, in a stack file's terms.
struct Carried {
  std::string from;  // the file that has them
  std::string container_engine;
  std::vector<Entry> matrix;
  Strings other_systems;  // those that the matrix leaves out because nothing names them
  std::vector<Section> sections;
};

// Nothing if the project has no such settings, or they select no cell. `subdirectory` is the project's, in the source.
std::optional<Carried> carry_cibuildwheel(const Request& request, const Project& project,
                                          const std::string& subdirectory, Notes& notes);

}  // namespace wheelyard::init
