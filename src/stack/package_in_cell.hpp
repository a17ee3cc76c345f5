#pragma once

// One package in one cell, which is what a step works on, and the templates that its steps evaluate.

#include <string>
#include <string_view>

#include "stack/stack.hpp"

namespace wheelyard::stack {

struct PackageInCell {
  const ResolvedCell* resolved = nullptr;
  const Settings* settings = nullptr;

  const Cell& cell() const { return resolved->cell; }
  const std::string& name() const { return settings->name; }
  std::string id() const { return cell().id + "/" + name(); }
  PackageInCell sibling(std::string_view package) const { return {resolved, &resolved->at(package)}; }
  // The packages that are installed to run it: all its run needs, and then itself.
  Strings with_run_needs() const;
  // Those of them that the test installs: not the ones that it replaces, nor what only these need.
  Strings installed_for(const Test& test) const;
};

// Every template that the step evaluates.
Templates build_templates(const Settings& settings);
Templates test_templates(const Test& test);
// The placeholders that they use, each once.
Strings placeholder_names(const Templates& templates);

// "test", or "test:NAME".
std::string title_of(const Test& test);

}  // namespace wheelyard::stack
