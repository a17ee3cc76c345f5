#include <fmt/core.h>

#include <memory>

#include "base/io/console.hpp"
#include "base/io/file.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "cli/init_output.hpp"
#include "cli/stack_options.hpp"
#include "init/cibw_options.hpp"
#include "init/init.hpp"

namespace wheelyard::cli {
namespace {

struct InitFlags {
  std::string folder = ".";
  std::string file = "wheelyard.toml";
  std::optional<std::string> config_file;
  Strings platforms;
  bool no_cibuildwheel = false;
  bool force = false;
  bool dry_run = false;
  bool json = false;
};

int init_stack(const InitFlags& flags) {
  std::error_code ignored;
  const fs::path file = stack::stack_file_at(flags.file);
  if (!flags.force && !flags.dry_run && fs::exists(fs::symlink_status(file, ignored))) {
    throw UsageError(file.string() + " exists already",
                     "--dry-run prints what init would write, and --force replaces the file");
  }
  if (flags.no_cibuildwheel && (flags.config_file || !flags.platforms.empty())) {
    throw UsageError("--config-file and --platform are about cibuildwheel's settings", "leave out --no-cibuildwheel");
  }
  const Variables variables = current_variables();
  const init::Proposal proposal = init::propose_stack({flags.folder,
                                                       file,
                                                       !flags.no_cibuildwheel,
                                                       flags.config_file,
                                                       flags.platforms,
                                                       {variables.begin(), variables.end()}});
  const stack::Stack& stack = proposal.stack;
  if (!flags.dry_run) write_file_atomic(file, proposal.text);
  if (flags.json || flags.dry_run)
    console::print(flags.json ? dump_json(init_json(proposal, !flags.dry_run)) : proposal.text);
  if (flags.dry_run) return 0;
  console::message(
      fmt::format("wrote {}: {} in {}", file.string(), stack.packages.front(), count_of(stack.cells.size(), "cell")));
  if (!proposal.notes.empty()) console::message("not carried over from cibuildwheel, or not exactly:");
  for (const auto& note : proposal.notes) console::message("  " + note.to_string());
  console::message(next_commands(stack, flags.file));
  return 0;
}

}  // namespace

void add_init_command(Command& program) {
  const auto flags = std::make_shared<InitFlags>();
  Command command = program.subcommand("init", "Write a stack file for the project in this folder");
  command.option("FOLDER", flags->folder, "The project's folder, if it is one inside this (default: .)");
  add_file_option(command, flags->file);
  command
      .option("--platform", flags->platforms,
              "Carry cibuildwheel's cells for this system (default: this machine's, and those that its settings or "
              "workflows mention)")
      .choices(init::cibw_systems());
  command.option("--config-file", flags->config_file, "The file with [tool.cibuildwheel], if it is not a usual one")
      .value_name("FILE");
  command.flag("--no-cibuildwheel", flags->no_cibuildwheel, "Ignore cibuildwheel's settings");
  command.flag("--force", flags->force, "Replace an existing stack file");
  command.flag("--dry-run", flags->dry_run, "Print the stack file, and write nothing");
  command.flag("--json", flags->json, "Print the file, its cells and what was not carried over as JSON");
  command.examples({"wheelyard init", "wheelyard init --platform linux --platform macos --dry-run",
                    "wheelyard init bindings/python"});
  command.action([flags] { return init_stack(*flags); });
}

}  // namespace wheelyard::cli
