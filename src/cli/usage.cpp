#include "cli/usage.hpp"

#include <algorithm>
#include <utility>

namespace wheelyard::cli {
namespace {

constexpr size_t help_width = 100;
constexpr size_t max_term_width = 30;

using HelpRows = std::vector<std::pair<std::string, std::string>>;

std::string help_section(const std::string& title, const HelpRows& rows) {
  size_t width = 0;
  for (const auto& [term, text] : rows) {
    if (term.size() <= max_term_width) width = std::max(width, term.size());
  }
  const size_t indent = width + 4;
  std::string section = rows.empty() ? "" : "\n" + title + ":\n";
  for (const auto& [term, text] : rows) {
    const std::string gap =
        term.size() > width ? "\n" + std::string(indent, ' ') : std::string(indent - 2 - term.size(), ' ');
    section += "  " + term + gap + wrapped(text, help_width, indent);
  }
  return section;
}

HelpRows option_rows(const std::vector<OptionUsage>& options) {
  HelpRows rows;
  for (const OptionUsage& option : options) {
    rows.emplace_back(trim(join(option.flags, ", ") + " " + option.value),
                      option.help + (option.variable.empty() ? "" : " [env: " + option.variable + "]"));
  }
  return rows;
}

std::string synopsis(const Usage& usage) {
  std::string line = usage.path() + (usage.commands.empty() ? "" : " COMMAND");
  for (const OptionUsage& argument : usage.arguments) {
    const std::string name = argument.value + (argument.takes_rest ? "..." : "");
    line += argument.required ? " " + name : " [" + name + "]";
  }
  for (const OptionUsage& option : usage.options) {
    if (option.required) line += " " + option.flags.front() + " " + option.value;
  }
  return line + (std::ranges::all_of(usage.options, &OptionUsage::required) ? "" : " [OPTIONS]");
}

}  // namespace

std::string help_text(const Usage& usage) {
  HelpRows commands;
  for (const Usage& command : usage.commands) commands.emplace_back(command.name, command.summary);
  return wrapped(usage.summary, help_width) + "\nUsage: " + synopsis(usage) + "\n" +
         help_section("Commands", commands) + help_section("Arguments", option_rows(usage.arguments)) +
         help_section("Options", option_rows(usage.options)) +
         (usage.examples.empty() ? "" : "\nExamples:\n  " + join(usage.examples, "\n  ") + "\n");
}

}  // namespace wheelyard::cli
