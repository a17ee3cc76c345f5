#include "cli/command.hpp"

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/version.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

// The two parts of "-w,--wheel-dir DIR".
std::string flags_in(const std::string& names) {
  return names.substr(0, names.find(' '));
}

std::string value_name_in(const std::string& names) {
  return contains(names, ' ') ? names.substr(names.find(' ') + 1) : "TEXT";
}

OptionUsage usage_of(const CLI::Option& option) {
  OptionUsage usage{.help = option.get_description(), .variable = option.get_envname()};
  for (const std::string& name : option.get_snames()) usage.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.flags.push_back("--" + name);
  if (option.get_items_expected_max() > 0)
    usage.value = usage.flags.empty() ? option.get_name() : option.get_type_name();
  usage.required = option.get_required();
  usage.takes_rest = option.get_allow_extra_args();
  return usage;
}

Usage usage_of(const CLI::App& app) {
  Usage usage{.name = app.get_name(), .summary = app.get_description(), .examples = split_lines(app.get_footer())};
  for (const CLI::App* each = app.get_parent(); each != nullptr; each = each->get_parent()) {
    usage.parents = each->get_name() + " " + usage.parents;
  }
  for (const CLI::Option* option : app.get_options()) {
    // Newer versions of CLI11 also list the parent's.
    if (app.get_parent() != nullptr && contains(app.get_parent()->get_options(), option)) continue;
    if (option->get_group().empty() || (option == app.get_help_ptr() && !usage.parents.empty())) continue;
    (option->nonpositional() ? usage.options : usage.arguments).push_back(usage_of(*option));
  }
  for (const CLI::App* command : app.get_subcommands({})) usage.commands.push_back(usage_of(*command));
  return usage;
}

const CLI::App& innermost_command(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost_command(*app.get_subcommands().front());
}

[[noreturn]] void throw_usage_error(const CLI::App& app, const CLI::ParseError& error) {
  const Usage usage = usage_of(innermost_command(app));
  Strings known = mapped(usage.commands, &Usage::name);
  for (const OptionUsage& option : usage.options) known.push_back(option.flags.back());
  const Strings unknown = app.remaining(true);
  const auto suggestion = unknown.empty() ? std::nullopt : nearest(unknown.front(), known);
  throw UsageError(error.what(),
                   (suggestion ? "did you mean " + *suggestion + "? Or see `" : "see `") + usage.path() + " --help`");
}

}  // namespace

Option Option::required() {
  return Option(option_->required());
}

Option Option::choices(const Strings& values, const std::string& summary) {
  const auto check = [values](const std::string& value) {
    return contains(values, value) ? "" : "invalid choice: '" + value + "' (choose from " + join(values, ", ") + ")";
  };
  return Option(option_->check(check)->type_name(summary.empty() ? join(values, "|") : summary));
}

Option Option::env(const std::string& variable) {
  return Option(option_->envname(variable));
}

Command Command::subcommand(const std::string& name, const std::string& summary) {
  CLI::App* command = app_->add_subcommand(name, summary);
  // A command without an action is a group, and needs a subcommand. `action` lifts this.
  command->require_subcommand(1)->footer("");
  return {*command, *chosen_action_};
}

Option Command::flag(const std::string& names, bool& target, const std::string& help) {
  return Option(app_->add_flag_callback(names, [&target] { target = true; }, help));
}

Option Command::negative_flag(const std::string& names, bool& target, const std::string& help) {
  return Option(app_->add_flag_callback(names, [&target] { target = false; }, help));
}

Option Command::option(const std::string& names, unsigned& target, const std::string& help) {
  return single_value(names, help, [&target, flags = flags_in(names)](const std::string& text) {
    const auto value = parse_unsigned(text);
    if (!value || *value > UINT32_MAX) throw CLI::ValidationError(flags, "'" + text + "' is not a whole number");
    target = static_cast<unsigned>(*value);
  });
}

Option Command::single_value(const std::string& names, const std::string& help, const StoreOne& store) {
  CLI::Option* option = app_->add_option_function<std::string>(flags_in(names), store, help);
  return Option(option->type_name(value_name_in(names))->multi_option_policy(CLI::MultiOptionPolicy::TakeLast));
}

Option Command::many_values(const std::string& names, const std::string& help, const StoreAll& store) {
  const auto callback = [store](const CLI::results_t& values) {
    store(values);
    return true;
  };
  CLI::Option* option = app_->add_option(flags_in(names), callback, help)->type_name(value_name_in(names));
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  return Option(names.starts_with('-') ? option : option->expected(1, -1)->allow_extra_args());
}

void Command::examples(const Strings& lines) {
  app_->footer(join(lines, "\n"));
}

Usage Command::usage() const {
  return usage_of(*app_);
}

void Command::action(std::function<int()> body) {
  app_->require_subcommand(0, 1);
  // CLI11 runs the callback of a subcommand before that of its parent, so the first one to run is the innermost.
  app_->callback([chosen = chosen_action_, body = std::move(body)] {
    if (!*chosen) *chosen = body;
  });
}

int run_command_line(int argc, char** argv, const std::function<void(Command&)>& declare) {
  CLI::App app("Takes a stack of native Python packages from source to a package index", "wheelyard");
  app.set_help_flag("-h,--help", "Print the help of any command");
  app.set_version_flag("-V,--version", "wheelyard " + std::string(program_version()))->description("Print the version");
  app.add_flag_function(
      "-v,--verbose", [](int64_t count) { console::set_verbosity(static_cast<int>(count)); }, "Say more; repeatable");
  // A hidden flag with which the tests parse the examples without running them.
  const CLI::Option* parse_only = app.add_flag("--parse-only")->group("");
  app.require_subcommand(0, 1)->fallthrough();
  std::function<int()> action;
  Command program(app, action);
  declare(program);
  program.examples(
      {"wheelyard plan", "wheelyard run", "wheelyard repair dist/*.whl -w wheelhouse", "wheelyard publish --help"});
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    console::print(help_text(usage_of(innermost_command(app))));
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw_usage_error(app, error);
  }
  if (parse_only->count() > 0) return 0;
  if (action) return audit::with_setting_names(command_line_names(), action);
  console::print(help_text(program.usage()));
  return 0;
}

}  // namespace wheelyard::cli
