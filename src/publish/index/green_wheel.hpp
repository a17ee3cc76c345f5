#pragma once

// Finds the wheel of a project that an index offered when a run with a given lock was published.

#include <optional>
#include <string>

#include "store/store.hpp"

namespace wheelyard::publish {

struct GreenWheelQuery {
  std::string lock;  // its id
  std::string cell;
  std::string project;  // normalised
};

// The key of the file that the cell had last published by then. Nothing if there is none, or it has been deleted.
std::optional<std::string> find_green_wheel(store::Store& store, const GreenWheelQuery& query);

}  // namespace wheelyard::publish
