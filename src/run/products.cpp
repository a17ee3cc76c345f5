#include "run/products.hpp"

#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "run/steps.hpp"
#include "wheel/edit.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {
namespace {

std::string origin_of(RunContext& run, const stack::PackageInCell& unit) {
  Strings packages = unit.resolved->all_needs(unit.name());
  packages.push_back(unit.name());
  std::string text = run.lock_id;
  for (const std::string& name : packages) {
    const stack::PackageInCell package = unit.sibling(name);
    const stack::Source& source = package.settings->source;
    if (source.local || !source.patches.empty() || !unit.resolved->placed_in(name).empty()) {
      text += run.resolver.sources().content_id(package).value();
    }
  }
  return sha256_hex(text);
}

// A wheel that was taken as it is keeps its name.
plan::FinishedWheel respun(StepContext& step, plan::FinishedWheel product) {
  const std::string tag = std::to_string(step.run.request.respin);
  if (step.run.request.respin == 0 || !step.unit.settings->is_built() ||
      packaging::WheelName::parse(product.record.file).build == tag) {
    return product;
  }
  product.path = wheel::edit_wheel(wheel::Wheel(product.path), {.build_tag = tag},
                                   step.run.handover.folder_of(step.unit), step.jobs);
  product.record.file = product.path.filename().string();
  product.record.size = fs::file_size(product.path);
  product.record.sha256 = file_sha256_hex(product.path);
  return product;
}

// What the handover says of a build that left no wheel.
void explain_absence(StepContext& step) {
  const plan::Handover& handover = step.run.handover;
  for (const char* title : {"build", "repair"}) {
    const auto result = handover.result(step.unit, title, "");
    if (!result || result->state != report::State::failed) continue;
    throw Error(fmt::format("its {} failed in an earlier run: {}", title, result->error), "see that run's log");
  }
  throw Error(fmt::format("there is no wheel in {}", stack::path_for_user(handover.folder_of(step.unit))),
              "run the build stage first, or copy its .wheelyard/handover here");
}

}  // namespace

plan::FinishedWheel make_product(StepContext& step, const fs::path& wheel, const std::string& sha256) {
  RunContext& run = step.run;
  const stack::PackageInCell& unit = step.unit;
  const wheel::Wheel opened(wheel);
  plan::FinishedWheel product{.record = {.package = unit.name(),
                                         .cells = {unit.cell().id},
                                         .file = opened.file_name(),
                                         .distribution = opened.metadata().get("Name").value_or(opened.name().name),
                                         .version = opened.name().version.to_string(),
                                         .tag = opened.name().tag_set(),
                                         .size = fs::file_size(wheel),
                                         .sha256 = sha256,
                                         .commit = run.resolver.sources().commit(unit).value_or(""),
                                         .requirements = opened.metadata().get_all("Requires-Dist")},
                              .path = wheel,
                              .identity = sha256,
                              .lock = run.lock_id,
                              .origin = origin_of(run, unit),
                              .recipe = plan::recipe_digest(run.resolver, unit),
                              .incremental = run.request.incremental};
  if (!unit.settings->is_built()) return product;
  for (const Strings& names : {unit.resolved->build_closure(unit.name()), unit.resolved->run_closure(unit.name())}) {
    for (const std::string& name : names) product.needs[name] = run.identity()(unit.sibling(name)).value();
  }
  return product;
}

void deliver(StepContext& step, plan::FinishedWheel product) {
  step.run.products.put(step.unit.id(), step.run.handover.put_product(step.unit, respun(step, std::move(product))));
}

void take_step(StepContext& step) {
  lock::Sources& sources = step.run.resolver.sources();
  const stack::PackageInCell& unit = step.unit;
  step.run.handover.clear(unit);
  // The user's own file is copied: a link would let a later change to it change what was tested.
  const fs::path file = sources.fetch_file(unit);
  const fs::path wheel = step.run.handover.folder_of(unit) / file.filename();
  if (unit.settings->source.local) {
    write_file_atomic(wheel, InputFile(file));
    if (const Strings faults = wheel::verify(wheel::Wheel(file)); !faults.empty()) step.warn(faults.front());
  } else {
    link_or_copy(file, wheel);
  }
  step.record.reused = report::Reuse::source;
  deliver(step, make_product(step, wheel, sources.content_id(unit).value()));
}

void handover_step(StepContext& step) {
  RunContext& run = step.run;
  const auto product = run.handover.product(step.unit);
  if (!product) return explain_absence(step);
  const std::string difference = plan::disagreement(run.handover.lock(product->lock), run.resolver.lock());
  if (!difference.empty()) {
    throw Error(fmt::format("{} was built from another lock, which differs in {}", product->record.file, difference),
                "give every stage the same --lock, or run the build stage again");
  }
  for (const auto& [name, identity] : product->needs) {
    if (step.unit.resolved->find(name) && run.identity()(step.unit.sibling(name)) == identity) continue;
    throw Error(
        fmt::format("{} was made with another wheel of {} than the one handed over", product->record.file, name),
        "run the build stage again");
  }
  plan::Handover::verify(*product);
  step.record.reused = report::Reuse::handover;
  deliver(step, *product);
}

}  // namespace wheelyard::run
