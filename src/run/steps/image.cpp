#include "run/steps/image.hpp"

#include "ci_host/ci_host.hpp"

namespace wheelyard::run {

ImageResult run_image(const ImageArgs& args) {
  const StepArgs& step = args.step;
  const stack::Image& recipe = *args.user.recipe;
  const stack::Cell& cell = step.package.cell();
  const environment::Engine engine = step.resolver.engine();
  const std::string name = step.resolver.image(args.user, cell).value();
  auto image = environment::find_image(engine, name, cell.arch);
  ImageResult result{.was_there = image.has_value()};
  if (!image) {
    step.log.announce({name});
    image = environment::build_image(engine, step.resolver.recipe(recipe, cell), step.log.file().get());
  }
  if (recipe.push && args.may_push && !ci_host::CiHost::detect().trigger().is_pull_request()) {
    const auto retries = static_cast<unsigned>(step.resolver.stack().fetch.retries);
    image = environment::push_image(engine, name, cell.arch, step.log.file().get(), retries);
    result.pushed = {image->pinned};
  }
  const size_t at = image->pinned.find('@');
  result.image = {name, at == std::string::npos ? image->id : image->pinned.substr(at + 1),
                  image->is_in_registry ? engine.name + " pull " + shell_quote(name) : ""};
  return result;
}

}  // namespace wheelyard::run
