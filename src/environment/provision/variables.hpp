#pragma once

#include <optional>
#include <string>

#include "environment/machine/machine.hpp"
#include "packaging/index_settings.hpp"

namespace wheelyard::environment {

// Puts folders at the front of a list such as PATH.
void prepend_paths(Variables& variables, const std::string& name, const Strings& folders);
// The variable that lists where the loader of a platform, such as win_amd64, looks for libraries.
std::string loader_variable(const std::string& platform);

bool names_a_variable(std::string_view text);
// Replaces $NAME, ${NAME} and $$. An unset variable takes a separator beside it along, because an empty entry in a
// search path means the current folder.
std::string expand_variables(std::string_view text, const Variables& variables);

// Makes pip and uv look where `indexes` says, choose alike, and install only where they are told to.
void set_installer_variables(Variables& variables, const packaging::IndexSettings& indexes);

// The path of an executable on the PATH of `variables`.
std::optional<std::string> find_program_in(const FileSystem& files, const Variables& variables,
                                           const std::string& name);

}  // namespace wheelyard::environment
