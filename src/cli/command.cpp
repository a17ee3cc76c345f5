#include "cli/command.hpp"

#include <CLI/CLI.hpp>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/system.hpp"
#include "base/version.hpp"

namespace wheelyard::cli {
namespace {

unsigned parse_count(const std::string& names, const std::string& text) {
  const auto value = parse_unsigned(text);
  if (!value || *value > UINT32_MAX) throw CLI::ValidationError(names, "'" + text + "' is not a whole number");
  return static_cast<unsigned>(*value);
}

// A flag with one value. As in Python's argparse, the last of several wins.
Option add_single(CLI::App& app, const std::string& names, const std::string& help,
                  const std::function<void(const std::string&)>& store) {
  CLI::Option* option = app.add_option_function<std::string>(names, store, help);
  return Option(option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast));
}

[[noreturn]] void throw_usage_error(const CLI::App& app, const CLI::ParseError& error) {
  std::string path = "wheelyard";
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
  }
  throw UsageError(error.what(), "see `" + path + " --help`");
}

}  // namespace

Option Option::required() {
  return Option(option_->required());
}

Option Option::choices(const Strings& values) {
  const auto check = [values](const std::string& value) {
    return contains(values, value) ? "" : "invalid choice: '" + value + "' (choose from " + join(values, ", ") + ")";
  };
  return Option(option_->check(check)->type_name(join(values, "|")));
}

Option Option::value_name(const std::string& name) {
  return Option(option_->type_name(name));
}

Option Option::env(const std::string& variable) {
  return Option(option_->envname(variable));
}

Command Command::subcommand(const std::string& name, const std::string& summary) {
  CLI::App* command = app_->add_subcommand(name, summary);
  // A group of commands needs one of them, until `action` says otherwise.
  command->require_subcommand(1)->footer("");
  return {*command, *chosen_action_};
}

Option Command::flag(const std::string& names, bool& target, const std::string& help) {
  return Option(app_->add_flag_callback(names, [&target] { target = true; }, help));
}

Option Command::option(const std::string& names, std::string& target, const std::string& help) {
  return add_single(*app_, names, help, [&target](const std::string& value) { target = value; });
}

Option Command::option(const std::string& names, std::optional<std::string>& target, const std::string& help) {
  return add_single(*app_, names, help, [&target](const std::string& value) { target = value; });
}

Option Command::option(const std::string& names, unsigned& target, const std::string& help) {
  return add_single(*app_, names, help, [&target, names](const std::string& v) { target = parse_count(names, v); })
      .value_name("N");
}

Option Command::option(const std::string& names, std::optional<unsigned>& target, const std::string& help) {
  return add_single(*app_, names, help, [&target, names](const std::string& v) { target = parse_count(names, v); })
      .value_name("N");
}

Option Command::option(const std::string& names, Strings& target, const std::string& help) {
  const auto store = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  CLI::Option* option = app_->add_option(names, store, help)->type_name("TEXT");
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  return Option(names.starts_with('-') ? option : option->expected(1, -1)->allow_extra_args());
}

void Command::examples(const Strings& lines) {
  app_->footer("Examples:\n  " + join(lines, "\n  "));
}

void Command::action(std::function<int()> body) {
  app_->require_subcommand(0, 1);
  // CLI11 calls a command back after its subcommands, so the first to be called is the innermost.
  app_->callback([chosen = chosen_action_, body = std::move(body)] {
    if (!*chosen) *chosen = body;
  });
}

int run_command_line(int argc, char** argv, const std::function<void(Command&)>& declare) {
  CLI::App app("Takes a stack of native Python packages from source to a package index.", "wheelyard");
  app.set_version_flag("-V,--version", "wheelyard " + std::string(program_version()));
  app.add_flag_function(
      "-v,--verbose", [](int64_t count) { console::set_verbosity(static_cast<int>(count)); }, "Say more; repeatable");
  app.require_subcommand(0, 1)->fallthrough();
  std::function<int()> action;
  Command program(app, action);
  declare(program);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw_usage_error(app, error);
  }
  if (action) return action();
  console::print(app.help());
  return 0;
}

}  // namespace wheelyard::cli
