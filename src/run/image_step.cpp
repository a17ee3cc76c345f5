#include "ci_host/ci_host.hpp"
#include "run/steps.hpp"

namespace wheelyard::run {

void image_step(StepContext& step) {
  lock::InputResolver& resolver = step.run.resolver;
  const stack::Image& recipe = *step.planned.machine->recipe;
  const stack::Cell& cell = step.unit.cell();
  const environment::Engine engine = resolver.engine();
  const std::string name = resolver.image(*step.planned.machine, cell).value();
  auto image = environment::find_image(engine, name, cell.arch);
  if (image) {
    step.record.reused = report::Reuse::cache;
  } else {
    step.announce({name});
    image = environment::build_image(engine, resolver.recipe(recipe, cell), step.log().get());
  }
  if (recipe.push && step.run.request.publish && !ci_host::CiHost::detect().trigger().is_pull_request()) {
    const auto retries = static_cast<unsigned>(resolver.stack().fetch.retries);
    image = environment::push_image(engine, name, cell.arch, step.log().get(), retries);
    step.record.outputs = {image->pinned};
  }
  const size_t at = image->pinned.find('@');
  step.run.images.put(step.planned.id, {name, at == std::string::npos ? image->id : image->pinned.substr(at + 1),
                                        image->is_in_registry ? engine.name + " pull " + shell_quote(name) : ""});
}

}  // namespace wheelyard::run
