#pragma once

// Converts a project's cibuildwheel settings into the matrix and tables of a stack file.

#include <optional>

#include "init/init.hpp"
#include "init/project.hpp"
#include "init/sections.hpp"

namespace wheelyard::init {

struct ConvertedSettings {
  std::string from;  // where the settings were found, for a comment in the file
  std::string container_engine;
  std::vector<KeyValue> matrix;
  Strings other_systems;       // the systems that the matrix leaves out, because nothing mentions them
  bool has_workflows = false;  // they run cibuildwheel, and so have chosen the systems
  std::vector<Section> sections;
};

// Nothing if the project has no such settings, or they select no cell. `subdirectory` is the project's folder in the
// source.
std::optional<ConvertedSettings> convert_cibuildwheel(const InitRequest& request, const Project& project,
                                                      const std::string& subdirectory, Notes& notes);

}  // namespace wheelyard::init
