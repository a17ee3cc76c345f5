#include <memory>

#include "base/io/console.hpp"
#include "cli/command.hpp"
#include "cli/completion.hpp"
#include "cli/data/completion.bash.hpp"
#include "cli/data/completion.zsh.hpp"

namespace wheelyard::cli {

void add_completion_command(Command& program) {
  const auto line = std::make_shared<std::optional<std::string>>();
  Command group = program.subcommand("completion", "Print the script that completes commands in a shell");
  Strings all_examples;
  const auto add_shell = [&](const std::string& name, std::string_view script, const std::string& file) {
    Command shell = group.subcommand(name, "Print the script for " + name);
    shell.option("--line TEXT", *line, "Print what may complete this command line instead, as the script asks");
    all_examples.push_back("source <(wheelyard completion " + name + ")");
    shell.examples({all_examples.back(), "wheelyard completion " + name + " > " + file});
    shell.action([line, program, script] {
      console::print(*line ? complete_line(program.usage(), **line) : std::string(script));
      return 0;
    });
  };
  add_shell("bash", data::completion_bash, "~/.local/share/bash-completion/completions/wheelyard");
  add_shell("zsh", data::completion_zsh, "/usr/local/share/zsh/site-functions/_wheelyard");
  group.examples(all_examples);
}

}  // namespace wheelyard::cli
