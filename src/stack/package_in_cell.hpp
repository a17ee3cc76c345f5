#pragma once

#include <string>
#include <string_view>

#include "stack/stack.hpp"

namespace wheelyard::stack {

// One package in one cell.
struct PackageInCell {
  const ResolvedCell* resolved = nullptr;
  const Settings* settings = nullptr;

  const Cell& cell() const { return resolved->cell; }
  const std::string& name() const { return settings->name; }
  std::string id() const { return cell().id + "/" + name(); }
  PackageInCell sibling(std::string_view package) const { return {resolved, &resolved->at(package)}; }
  // What is installed to run it: its run closure, then itself.
  Strings with_run_needs() const;
};

// Every template that the step evaluates.
Templates build_templates(const Settings& settings);
Templates test_templates(const Test& test);
// The placeholders that they use, each once.
Strings placeholder_names(const Templates& templates);

// "test", or "test:NAME".
std::string title_of(const Test& test);

}  // namespace wheelyard::stack
