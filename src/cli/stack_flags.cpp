#include "cli/stack_flags.hpp"

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "run/freeze.hpp"
#include "run/last_green.hpp"
#include "stack/channel.hpp"
#include "stack/source_spec.hpp"

namespace wheelyard::cli {
namespace {

// The command line's choices are added to `choices`, which are a lock's. Repeating them exactly changes nothing.
stack::Stack load_with_flags(stack::Choices choices, const StackFlags& flags) {
  const fs::path root = fs::absolute(stack::stack_file_at(flags.file)).lexically_normal().parent_path();
  if (flags.channel) choices.channel = *flags.channel;
  const auto extend = [](Strings& list, const Strings& more) {
    if (list != more) append(list, more);
  };
  const auto rebased = [&](const std::string& source) {
    return stack::rebase_source_choice(source, fs::current_path(), root);
  };
  extend(choices.sets, flags.sets);
  extend(choices.sources, mapped(flags.sources, rebased));
  return stack::load_stack(flags.file, choices);
}

stack::Lock find_lock(const StackFlags& flags) {
  if (*flags.lock != "last-green") {
    stack::Lock lock = stack::read_lock(*flags.lock);
    if (flags.channel && *flags.channel != lock.choices.channel) {
      throw UsageError(
          *flags.lock + " is for the channel " + lock.choices.channel + ", not " + *flags.channel,
          "leave out --channel, or make a new lock with `wheelyard lock --channel " + *flags.channel + "`");
    }
    return lock;
  }
  const stack::Stack unlocked = load_with_flags({}, flags);
  return stack::parse_lock(run::last_green_lock(unlocked, unlocked.select(flags.only)), "the last green lock");
}

// Removes the entries that must be looked up again, and checks that the rest match the stack.
void adapt_lock_to_stack(stack::Request& request, const StackFlags& flags) {
  stack::Lock& lock = *request.lock;
  Strings fresh;
  if (request.stack.choices.sources != lock.choices.sources) {
    for (const std::string& source : flags.sources) add_unique(fresh, source.substr(0, source.find('=')));
  }
  // The last green lock may be older than the stack file, so a source that has changed since is not an error.
  if (*flags.lock == "last-green") {
    for (const std::string& key : stack::unlocked_sources(lock, request.stack, request.cells)) {
      const std::string package = stack::package_of_source_key(key);
      if (!contains(fresh, package)) console::message("the last green lock lacks '" + key + "', so it is looked up");
      add_unique(fresh, package);
    }
  }
  stack::check_lock_fits(lock, request.stack, request.cells, stack::unlock_packages(lock, request.stack, fresh));
  lock.choices = request.stack.choices;
}

}  // namespace

void add_file_flag(Command& command, std::string& file) {
  command.option("-f,--file FILE", file, "The stack file (default: wheelyard.toml)");
}

void add_stack_flags(Command& command, StackFlags& flags) {
  command.option("--only GLOB", flags.only, "Only the cells that match, as in 'cp312-*'");
  command.option("--package NAME", flags.packages, "Only this package, and what it needs");
  add_choice_flags(command, flags);
}

void add_choice_flags(Command& command, StackFlags& flags) {
  add_file_flag(command, flags.file);
  command.option("--set KEY=VALUE", flags.sets, "Set any key of the stack file, dotted");
  command.option("--source NAME=SPEC", flags.sources,
                 "Another source: REF, URL@REF, a path, pinned or wheel[:REQUIREMENT]");
  command.option("--channel", flags.channel, "The channel (default: dev)").choices(stack::channel_names());
  command.option("--lock FILE|last-green", flags.lock, "Use the inputs that a lock froze");
  command.option("-j,--jobs N", flags.jobs, "The cores to use (default: all)");
}

void add_request_flags(Command& command, RequestFlags& flags) {
  add_stack_flags(command, flags.stack);
  command.option("--stage NAME[,NAME]", flags.stages,
                 "Only these of image, build (with repair), check, test, conda and publish");
  command.option("--test NAME", flags.tests, "Only this one of the named tests");
  command.flag("--publish", flags.publish, "Publish the cells that pass, and push images");
  command.option("--destination NAME", flags.destinations, "Publish only to [publish.NAME]");
  command.flag("--fresh", flags.fresh, "Take nothing from any cache, and replace what is there");
}

stack::Request make_request(const StackFlags& flags) {
  stack::Request request;
  if (flags.lock) request.lock = find_lock(flags);
  request.stack = load_with_flags(request.lock ? request.lock->choices : stack::Choices(), flags);
  for (const std::string& warning : request.stack.warnings) console::warning(warning);
  request.cells = request.stack.select(flags.only);
  for (const std::string& package : flags.packages) {
    with_context("--package", [&] { request.stack.require_package(package); });
    add_unique(request.packages, package);
  }
  if (request.lock) adapt_lock_to_stack(request, flags);
  request.jobs = flags.jobs != 0 ? flags.jobs : core_count();
  if (flags.lock && *flags.lock != "last-green") request.lock_file = *flags.lock;
  for (const std::string& set : flags.sets) append(request.choice_flags, {"--set", set});
  for (const std::string& source : flags.sources) append(request.choice_flags, {"--source", source});
  if (flags.channel) append(request.choice_flags, {"--channel", *flags.channel});
  return request;
}

stack::Request make_request(const RequestFlags& flags) {
  const stack::Stages stages = stack::Stages::parse(flags.stages, flags.publish);
  stack::Request request = make_request(flags.stack);
  if (!request.lock && !stages.build && stages.uses_wheels()) {
    request.lock = run::lock_of_handover(request);
    if (request.lock && request.choice_flags.empty()) {
      request.stack = stack::load_stack(request.stack.file, request.lock->choices);
      request.cells = request.stack.select(flags.stack.only);
    }
  }
  request.stages = stages;
  request.tests = flags.tests;
  request.destinations = flags.destinations;
  request.publish = flags.publish;
  request.fresh = flags.fresh;
  return request;
}

}  // namespace wheelyard::cli
