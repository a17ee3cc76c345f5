#include "plan/origin.hpp"

#include "base/io/hash.hpp"
#include "plan/facts.hpp"
#include "plan/peers.hpp"

namespace wheelyard::plan {
namespace {

cache::Inputs inputs_of_origin(const FinishedWheel& wheel) {
  cache::Inputs inputs = wheel.recipe;
  inputs.merge(wheel.surroundings);
  return inputs;
}

}  // namespace

std::string digest_of_lock_and_sources(lock::InputResolver& resolver, const stack::PackageInCell& package,
                                       const std::string& lock_id) {
  Strings names = package.resolved->all_needs(package.name());
  names.push_back(package.name());
  std::string text = lock_id;
  for (const std::string& name : names) {
    const stack::Source& source = package.sibling(name).settings->source;
    if (source.local || !source.patches.empty() || !package.resolved->placed_in(name).empty()) {
      text += resolver.sources().content_id(package.sibling(name)).value();
    }
  }
  return sha256_hex(text);
}

void add_machine_inputs(FinishedWheel& wheel, const Surroundings& surroundings, const cache::CacheEntry& built) {
  for (const cache::Inputs::Part& part : surroundings.on_machine.parts()) {
    if (!part.digest.empty()) wheel.surroundings.insert(part);
  }
  // The key has only the interfaces of the libraries in a followed folder, but the wheel ships their code.
  for (const report::BundledLibrary& library : wheel.record.bundled) {
    const std::string name = fs::path(library.source).filename().string();
    if (is_in_build_tree(library)) continue;
    (contains(surroundings.libraries, name) ? wheel.surroundings : wheel.tools)
        .add_opaque("bundled library " + name, library.sha256);
  }
  for (const cache::Inputs::Part& part : built.conditions.parts()) {
    if (part.name == libraries_condition) wheel.surroundings.insert(part);
  }
  for (const cache::Inputs::Part& part : built.inputs.parts()) {
    const bool is_compiler = part.name == "compiler" || part.name == "image";
    if (part.name == "build requirements" || (is_compiler && !is_pure_wheel(wheel.record.file)))
      wheel.tools.insert(part);
  }
}

const std::string& OriginFinder::settings_in_all_cells(const std::string& package) {
  return settings_digests_.get(package, [&] {
    std::string text;
    for (const stack::Cell& cell : resolver_.stack().cells) {
      const stack::ResolvedCell& resolved = resolver_.resolved(cell);
      if (const stack::Settings* settings = resolved.find(package)) {
        text += describe_written_inputs(resolver_.stack(), {&resolved, settings}).digest(Use::recipe);
      }
    }
    return sha256_hex(text);
  });
}

Origin OriginFinder::origin_of(const stack::PackageInCell& package, const CellWheels& wheels) {
  const FinishedWheel& wheel = wheels.at(package.name());
  const stack::Cell& cell = package.cell();
  // Variants whose wheels have one name must not pass for each other. A pure wheel is the same in all of them.
  const std::string variant = is_pure_wheel(wheel.record.file) ? "" : cell.variant;
  const auto digest = [&](const std::string& text) { return sha256_hex(text + variant).substr(0, 32); };

  // The recipe does not contain the lock. So a package that keeps its version and its inputs from one night to the
  // next counts as published, and does not hold back the rest of its cell.
  Strings old_recipes{wheel.old_recipe};
  const cache::Inputs own = inputs_of_origin(wheel);
  std::string recipes = own.key();
  std::map<std::string, std::string> inputs;
  for (const cache::Inputs::Part& part : own.parts()) inputs[part.name] = part.digest;
  for (const cache::Inputs::Part& part : wheel.tools.parts()) inputs[part.name] += part.digest;
  if (!variant.empty()) inputs["variant"] = variant;
  for (const auto& [name, identity] : wheel.needs) {
    const FinishedWheel& need = wheels.at(name);
    append(old_recipes, {need.old_recipe, need.record.version});
    const std::string recipe = inputs_of_origin(need).key();
    recipes += recipe;
    inputs["needed package " + name] = need.old_recipe + need.record.version + recipe;
  }
  const std::string old_recipe = join(old_recipes, " ");
  // A handover of wheelyard 0.1.0 has only the old recipe.
  Strings stored{digest(wheel.recipe.parts().empty() ? old_recipe : old_recipe + recipes)};
  Strings accepted{digest(old_recipe)};

  // The jobs of other cells may each build a pure or abi3 wheel of this name, from their own recipes. The first one to
  // be published stands for them all, provided that it has the same requirements and comes from the same lock, local
  // sources and settings. A cell never accepts its own earlier wheel this way: the recipe judges that.
  Strings other_cells;
  for (const stack::Cell& other : resolver_.stack().cells) {
    if (other.id != cell.id && wheel_serves(wheel.record.file, cell, other)) other_cells.push_back(other.id);
  }
  if (!other_cells.empty()) {
    std::string run =
        wheel.locked_sources + join(wheel.record.requirements, "\n") + settings_in_all_cells(package.name());
    for (const auto& [name, identity] : wheel.needs) run += settings_in_all_cells(name);
    stored.push_back(digest(run + cell.id));
    for (const std::string& id : other_cells) accepted.push_back(digest(run + id));
    accepted.push_back(digest(wheel.locked_sources));  // what wheelyard 0.1.0 stored for this purpose
  }
  if (wheel.recipe.parts().empty()) return {join(stored, " "), join(accepted, " "), {}, {}};
  return {join(stored, " "), join(accepted, " "), inputs, stored.front()};
}

}  // namespace wheelyard::plan
