// The image stage: builds a container image from its recipe in the stack file, and may push it.

#include "ci_host/ci_host.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

StepResult run_image(const StepArgs& step) {
  const stack::Image& recipe = *step.planned.environment->recipe;
  const stack::Cell& cell = step.package.cell();
  const environment::Engine engine = step.resolver.engine();
  const std::string name = step.resolver.image(*step.planned.environment, cell).value();
  auto image = step.request.fresh ? std::nullopt : environment::find_image(engine, name, cell.arch);
  StepResult result{.was_cached = image.has_value()};
  if (!image) {
    step.log.announce({name});
    image =
        environment::build_image(engine, step.resolver.recipe(recipe, cell), step.log.file().get(), step.request.fresh);
  }
  if (recipe.push && step.request.publish && !ci_host::CiHost::detect().trigger().is_pull_request()) {
    const auto retries = static_cast<unsigned>(step.resolver.stack().fetch.retries);
    image = environment::push_image(engine, name, cell.arch, step.log.file().get(), retries);
    result.outputs = {image->pinned};
  }
  const size_t at = image->pinned.find('@');
  result.image = {name, at == std::string::npos ? image->id : image->pinned.substr(at + 1),
                  image->is_in_registry ? engine.name + " pull " + shell_quote(name) : ""};
  return result;
}

}  // namespace wheelyard::run
