#include "cli/stack_options.hpp"

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/io/file.hpp"
#include "base/os/parallel.hpp"
#include "stack/channel.hpp"
#include "stack/source_spec.hpp"

namespace wheelyard::cli {
namespace {

// Adds the command line's choices to those of a lock. Repeating the lock's flags exactly changes nothing.
stack::Choices with_flags(stack::Choices choices, const StackOptions& options, const fs::path& root) {
  if (options.channel) choices.channel = *options.channel;
  const auto extend = [](Strings& list, const Strings& more) {
    if (list != more) append(list, more);
  };
  Strings sources;
  for (const std::string& source : options.sources) {
    sources.push_back(stack::rebase_source_choice(source, fs::current_path(), root));
  }
  extend(choices.sets, options.sets);
  extend(choices.sources, sources);
  return choices;
}

fs::path stack_root(const fs::path& file) {
  return fs::absolute(stack::stack_file_at(file)).lexically_normal().parent_path();
}

stack::Lock find_lock(const StackOptions& options, const LastGreen& last_green) {
  if (*options.lock != "last-green") {
    stack::Lock lock = stack::read_lock(*options.lock);
    if (options.channel && *options.channel != lock.choices.channel) {
      throw UsageError(
          *options.lock + " is for the channel " + lock.choices.channel + ", not " + *options.channel,
          "leave out --channel, or make a new lock with `wheelyard lock --channel " + *options.channel + "`");
    }
    return lock;
  }
  if (!last_green) throw UsageError("this command cannot look up last-green", "name a lock file");
  const stack::Stack unlocked_stack =
      stack::load_stack(options.file, with_flags({}, options, stack_root(options.file)));
  return stack::parse_lock(last_green(unlocked_stack, unlocked_stack.select(options.only)), "the last green lock");
}

// Removes the entries that must be looked up again, and checks that the rest match the stack.
void adapt_lock_to_stack(OpenedStack& opened, const StackOptions& options) {
  stack::Lock& lock = *opened.lock;
  Strings fresh;
  if (opened.stack.choices.sources != lock.choices.sources) {
    for (const std::string& source : options.sources) add_unique(fresh, source.substr(0, source.find('=')));
  }
  // The last green lock may be older than the stack file, so a source that has changed since is not an error.
  if (*options.lock == "last-green") {
    for (const std::string& key : stack::unlocked_sources(lock, opened.stack, opened.cells)) {
      const std::string package = stack::package_of_source_key(key);
      if (!contains(fresh, package)) console::message("the last green lock lacks '" + key + "', so it is looked up");
      add_unique(fresh, package);
    }
  }
  stack::check_lock_fits(lock, opened.stack, opened.cells, stack::unlock_packages(lock, opened.stack, fresh));
  lock.choices = opened.stack.choices;
}

}  // namespace

void add_file_option(Command& command, std::string& file) {
  command.option("-f,--file", file, "The stack file (default: wheelyard.toml)").value_name("FILE");
}

void add_stack_options(Command& command, StackOptions& options) {
  command.option("--only", options.only, "Only the cells that match, as in 'cp312-*'").value_name("GLOB");
  command.option("--package", options.packages, "Only this package, and what it needs").value_name("NAME");
  add_choice_options(command, options);
}

void add_choice_options(Command& command, StackOptions& options) {
  add_file_option(command, options.file);
  command.option("--set", options.sets, "Set any key of the stack file, dotted").value_name("KEY=VALUE");
  command.option("--source", options.sources, "Another source: REF, URL@REF, a path, pinned or wheel[:REQUIREMENT]")
      .value_name("NAME=SPEC");
  command.option("--channel", options.channel, "The channel (default: dev)").choices(stack::channel_names());
  command.option("--lock", options.lock, "Use the inputs that a lock froze").value_name("FILE|last-green");
  command.option("-j,--jobs", options.jobs, "The cores to use (default: all)").value_name("N");
}

OpenedStack open_stack(const StackOptions& options, const LastGreen& last_green) {
  OpenedStack opened;
  if (options.lock) opened.lock = find_lock(options, last_green);
  const stack::Choices earlier = opened.lock ? opened.lock->choices : stack::Choices();
  opened.stack = stack::load_stack(options.file, with_flags(earlier, options, stack_root(options.file)));
  for (const std::string& warning : opened.stack.warnings) console::warning(warning);
  opened.cells = opened.stack.select(options.only);
  for (const std::string& package : options.packages) {
    with_context("--package", [&] { opened.stack.require_package(package); });
    add_unique(opened.packages, package);
  }
  if (opened.lock) adapt_lock_to_stack(opened, options);
  opened.jobs = options.jobs != 0 ? options.jobs : core_count();
  return opened;
}

}  // namespace wheelyard::cli
