#pragma once

#include <string>
#include <string_view>

#include "stack/stack.hpp"

namespace wheelyard::run {

// One package in one cell.
struct PackageInCell {
  const stack::ResolvedCell* resolved = nullptr;
  const stack::Settings* settings = nullptr;

  const stack::Cell& cell() const { return resolved->cell; }
  const std::string& name() const { return settings->name; }
  std::string id() const { return cell().id + "/" + name(); }
  PackageInCell sibling(std::string_view package) const { return {resolved, &resolved->at(package)}; }
  // What is installed to run it: its run closure, then itself.
  Strings with_run_needs() const;
};

// Every template that the step evaluates.
stack::Templates build_templates(const stack::Settings& settings);
stack::Templates test_templates(const stack::Test& test);
// The placeholders that they use, each once.
Strings placeholder_names(const stack::Templates& templates);

// "test", or "test:NAME".
std::string title_of(const stack::Test& test);

}  // namespace wheelyard::run
