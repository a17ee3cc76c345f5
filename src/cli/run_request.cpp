#include "cli/run_request.hpp"

#include "run/freeze.hpp"
#include "run/last_green.hpp"

namespace wheelyard::cli {

void add_run_options(Command& command, RunOptions& options) {
  add_stack_options(command, options.stack);
  command.option("--stage", options.stages, "Only these of image, build (with repair), check, test, conda and publish")
      .value_name("NAME[,NAME]");
  command.option("--test", options.tests, "Only this one of the named tests").value_name("NAME");
  command.flag("--publish", options.publish, "Publish the cells that pass, and push images");
  command.option("--destination", options.destinations, "Publish only to [publish.NAME]").value_name("NAME");
}

stack::Request make_request(const StackOptions& options) {
  OpenedStack opened = open_stack(options, run::last_green_lock);
  stack::Request request{std::move(opened.stack), std::move(opened.cells), std::move(opened.packages),
                         std::move(opened.lock), opened.jobs};
  if (options.lock && *options.lock != "last-green") request.lock_file = *options.lock;
  Strings& flags = request.choice_flags;
  for (const std::string& set : options.sets) flags.insert(flags.end(), {"--set", set});
  for (const std::string& source : options.sources) flags.insert(flags.end(), {"--source", source});
  if (options.channel) flags.insert(flags.end(), {"--channel", *options.channel});
  return request;
}

stack::Request make_request(const RunOptions& options) {
  const stack::Stages stages = stack::Stages::parse(options.stages, options.publish);
  stack::Request request = make_request(options.stack);
  if (!request.lock && !stages.build && stages.uses_wheels()) {
    request.lock = run::lock_of_handover(request);
    if (request.lock && request.choice_flags.empty()) {
      request.stack = stack::load_stack(request.stack.file, request.lock->choices);
      request.cells = request.stack.select(options.stack.only);
    }
  }
  request.stages = stages;
  request.tests = options.tests;
  request.destinations = options.destinations;
  request.publish = options.publish;
  return request;
}

}  // namespace wheelyard::cli
