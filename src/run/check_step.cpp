#include <fmt/core.h>

#include "check/check.hpp"
#include "run/leftovers.hpp"
#include "run/steps.hpp"

namespace wheelyard::run {
namespace {

// The check runs in this process, so these are paths of the host, also where the build was in a container.
std::vector<fs::path> further_providers(StepContext& step, const plan::FinishedWheel& product) {
  const stack::Settings& settings = *step.unit.settings;
  lock::InputResolver& resolver = step.run.resolver;
  stack::Placeholders values = resolver.stack().placeholders(step.unit.cell(), step.unit.name());
  values.insert({{"root", resolver.stack().root.string()},
                 {"version", product.record.version},
                 {"commit", product.record.commit},
                 {"date", resolver.date()}});
  for (const std::string& name : stack::placeholder_names(settings.check.against)) {
    if (name == "sdk") values[name] = sdk_folder_of(resolver, step.unit, settings.build).string();
    if (!name.starts_with("source")) continue;
    discard_if_killed(step.folder());
    const stack::PackageInCell unit = name == "source" ? step.unit : step.unit.sibling(name.substr(name.find(':') + 1));
    values[name] = resolver.sources()
                       .materialize(unit, step.folder() / unit.name(), source::Reuse::nothing, step.log().get())
                       .string();
  }
  std::vector<fs::path> providers;
  for (const std::string& path : stack::paths(settings.check.against, values)) {
    if (!fs::exists(path)) {
      throw Error(fmt::format("'check.against' names {}, which this machine does not have", path),
                  "the check runs on the host: for a library that only an image or a driver has, use 'provided'");
    }
    providers.emplace_back(path);
  }
  return providers;
}

}  // namespace

void check_step(StepContext& step) {
  const stack::Settings& settings = *step.unit.settings;
  const plan::FinishedWheel product = step.run.products.find(step.unit.id()).value();
  step.announce({});
  check::CheckOptions options{further_providers(step, product), settings.provided, step.jobs};
  for (const plan::FinishedWheel& need :
       step.run.products_of(step.unit, step.unit.resolved->run_closure(step.unit.name()))) {
    options.against.push_back(need.path);
  }
  for (const Strings* left_out : {&settings.repair.exclude, &product.record.external}) {
    options.provided.insert(options.provided.end(), left_out->begin(), left_out->end());
  }
  const check::CheckResult result = check::check_wheels({product.path}, options);
  step.log()->write(check::check_text(result));
  stack::discard_folder(step.folder());

  Strings hints;
  for (const check::Finding& finding : result.findings) {
    step.record.findings.push_back({finding.is_error ? "error" : "warning", finding.text()});
    if (finding.is_error && !finding.hint.empty()) add_unique(hints, finding.hint);
    if (!finding.is_error && result.ok()) step.warn(finding.text());
  }
  if (!result.ok()) throw Error(result.summary(), in_stack_file_terms(join(hints, "; ")));
}

}  // namespace wheelyard::run
