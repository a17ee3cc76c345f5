// Chooses the one cell that makes each sdist. The choice depends only on the stack file, so that all jobs of a run
// agree on it.

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "stack/layers.hpp"

namespace wheelyard::stack {
namespace {

bool is_sent_from(const Destination& destination, const Cell& cell, const Settings& package) {
  return destination.kind == "wheel" && destination.takes(package) && destination.select.matches(cell);
}

// Higher is better: the sdist should reach the destinations, from a cell that always runs and that most machines can.
auto fitness_for_sdist(const Stack& stack, const Cell& cell, const Settings& package) {
  const auto sent_to = filtered(
      stack.destinations, [&](const Destination& each) { return is_sent_from(each, cell, package); },
      &Destination::is_pypi);
  return std::tuple(std::count(sent_to.begin(), sent_to.end(), true), sent_to.size(), package.skip_unless.empty(),
                    !package.build.allow_failure, cell.platform == "manylinux_x86_64", cell.is_linux());
}

}  // namespace

void choose_sdist_cells(Stack& stack, Layers& layers) {
  const auto sets_key = [](const Layer& layer) {
    return find_assignment(layer.table.settings, "build.sdist") != nullptr;
  };
  if (std::ranges::none_of(layers.layers, sets_key)) return;
  struct Choice {
    const Cell* cell = nullptr;
    decltype(fitness_for_sdist(stack, Cell(), Settings())) fitness;
    Strings wanted_by;  // the PyPI destinations that get the project's wheels
  };
  // A package that `rename` gives several names is several projects.
  std::map<std::pair<std::string, std::string>, Choice> choices;
  for (const Cell& cell : stack.cells) {
    for (const Settings& package : stack.resolve(cell).packages) {
      if (!package.is_built()) continue;
      Choice& choice = choices[{package.name, package.rename}];
      for (const Destination& destination : stack.destinations) {
        if (destination.is_pypi() && is_sent_from(destination, cell, package))
          add_unique(choice.wanted_by, destination.name);
      }
      const auto fitness = fitness_for_sdist(stack, cell, package);
      if (!package.build.sdist || (choice.cell != nullptr && fitness <= choice.fitness)) continue;
      choice.cell = &cell;
      choice.fitness = fitness;
    }
  }
  layers.sdist_makers.emplace();
  for (const auto& [project, choice] : choices) {
    if (choice.cell == nullptr) continue;
    layers.sdist_makers->emplace(choice.cell->id, project.first);
    for (const std::string& name : choice.wanted_by) {
      if (find_by(stack.destinations, &Destination::name, name)->select.matches(*choice.cell)) continue;
      stack.warnings.push_back("publish." + name + " gets no sdist of " + project.first + ": " + choice.cell->id +
                               " makes it, and is not in its 'select'");
    }
  }
}

}  // namespace wheelyard::stack
