#pragma once

// The one description of what the steps of a package read. Each input is of a kind, and the table in step_inputs.cpp
// says where each kind counts: in the cache keys, in sharing a wheel between cells, in the handover and in publishing.

#include <array>
#include <string>

#include "cache/inputs.hpp"
#include "lock/input_resolver.hpp"

namespace wheelyard::plan {

// The questions that inputs answer. Wheels count as the same for one use if all inputs of that use are equal.
enum class Use {
  build_key,
  repair_key,
  sharing,     // may another cell's wheel be taken, if its tags fit?
  dependants,  // is the package the same to those that are built on it, in another cell?
  recipe,      // is a wheel from another machine still right? The handover and publishing ask this.
  // The part of the recipe that wheelyard 0.1.0 recorded. Handovers and indexes hold its digest, so it cannot change.
  old_recipe,
};

enum class InputKind {
  build_setting,   // sources, and what the stack file says about the build
  build_context,   // what else the build is given: activation scripts, passed variables, indexes, files under {root}
  image_name,      // as written
  repair_setting,  // the metadata edits too
  version,         // with its label. A repair writes it again, so it does not keep cells from sharing a build.
  machine,         // compilers, or the image's digest and mounts
  surroundings,    // the variables after activation, and the paths of this machine that the settings lead to
  python,          // the cell, its interpreter and all the packages installed for it
  requested_pins,  // the versions of the requirements that the build itself asks for
  cell_name,       // the platform and variant, for a build that uses {cell}
  repair_tool,     // wheelyard's version, the pins of the installed set, and what it knows of other variants
  absent_script,   // an activation script that only the machine that builds the package has
  taken_file,      // the checksum of a wheel that is taken as it is
  taken_release,   // where that wheel comes from, which is the same for the files of other Pythons
  count,
};

// The inputs of one package in one cell, except the wheels of other steps: plan/facts.hpp adds those.
class WheelInputs {
 public:
  cache::Inputs& operator[](InputKind kind) { return by_kind_[static_cast<size_t>(kind)]; }

  cache::Inputs select(Use use) const;
  // For comparing within one run. Unresolved inputs count by their names.
  std::string digest(Use use) const;
  // Of the inputs of the build that an incremental build cannot adapt to.
  std::string digest_without_sources() const;
  // The digest that a handover stores as the recipe; empty while an input is unresolved.
  std::string old_recipe() const;

 private:
  std::array<cache::Inputs, static_cast<size_t>(InputKind::count)> by_kind_;
};

// This is the slow part of planning: it reads sources, and runs interpreters and compilers.
WheelInputs describe_inputs(lock::InputResolver& resolver, const stack::PackageInCell& package);

// Only what the stack file and the files beside it say. It looks nothing up, so it works for any cell on any machine.
WheelInputs describe_written_inputs(const stack::Stack& stack, const stack::PackageInCell& package);

// What a test is told and where it runs. The caller adds its wheels and requirements.
cache::Inputs test_inputs(lock::InputResolver& resolver, const stack::PackageInCell& package, const stack::Test& test);

}  // namespace wheelyard::plan
