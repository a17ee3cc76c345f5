#pragma once

// Recognises a project that compiles against PyTorch, and writes the part of a stack file that it needs.

#include <optional>
#include <string>

#include "init/project.hpp"

namespace wheelyard::init {

// The torch to build against, with the limits that the project puts on its version. Nothing for any other project.
std::optional<std::string> torch_requirement(const Project& project);

// [package.torch], for that requirement.
std::string torch_table(const std::string& requirement);

// Commented keys that make the project compile its CUDA kernels on a machine without a GPU. Empty if it has none.
std::string cuda_suggestions(const Project& project);

}  // namespace wheelyard::init
