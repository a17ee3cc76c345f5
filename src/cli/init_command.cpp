#include <fmt/core.h>

#include "base/io/console.hpp"
#include "base/io/file.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "cli/stack_flags.hpp"
#include "environment/machine/engine.hpp"
#include "environment/provision/python.hpp"
#include "init/cibw_options.hpp"
#include "init/init.hpp"

namespace wheelyard::cli {
namespace {

struct InitFlags {
  init::InitRequest request;
  std::string file = "wheelyard.toml";
  bool force = false;
  bool dry_run = false;
  bool json = false;
};

// A cell for this machine, preferably one whose Python is installed.
std::optional<stack::Cell> cell_to_try(const stack::Stack& stack) {
  const auto cells =
      filtered(stack.cells, [](const stack::Cell& cell) { return cell.platform == stack::host_platform(); });
  const auto default_python = environment::try_find_host_python("");
  for (const stack::Cell& cell : cells) {
    if (default_python && default_python->name == cell.python) return cell;
  }
  for (const stack::Cell& cell : cells) {
    if (environment::try_find_host_python(cell.python)) return cell;
  }
  return cells.empty() ? std::nullopt : std::optional(cells.front());
}

bool lacks_container_engine() try {
  if (stack::host_platform().starts_with("manylinux")) environment::find_engine("");
  return false;
} catch (const Error&) {
  return true;
}

std::string toolchain_offer(const stack::Settings& settings, const std::string& command) {
  const bool is_older = mentions_any(settings.repair.plat + settings.build.image, {"manylinux2014", "manylinux_2_17"});
  return fmt::format(
      "\nthis machine has no container engine; for manylinux wheels without one, let micromamba get the compilers and "
      "Pythons:{}{} --set build.toolchain={} --set build.python-from=conda-forge",
      command, settings.build.image.empty() ? "" : " --set container-engine=none",
      is_older ? "manylinux_2_17" : "manylinux_2_28");
}

// Suggests a cell that this machine can build. `file` is the value of -f.
std::string next_commands(const init::Proposal& proposal, const std::string& file, bool lacks_engine) {
  const stack::Stack& stack = proposal.stack;
  const std::string flag = file == "wheelyard.toml" ? "" : " -f " + shell_quote(file);
  const auto cell = cell_to_try(stack);
  if (!cell) return "no cell is for this machine; list them with:\n  wheelyard plan" + flag;
  const std::string command = "\n  wheelyard run" + flag + (stack.cells.size() > 1 ? " --only " + cell->id : "");
  const stack::Settings settings = stack.resolve(*cell).at(proposal.package);
  const std::string offer = lacks_engine ? toolchain_offer(settings, command) : "";
  if (settings.build.image.empty()) return "next:" + command + offer;
  return "next, with docker or podman:" + command +
         "\nor without, with this machine's compilers and libraries:" + command + " --set container-engine=none" +
         (settings.repair.plat.empty() ? "" : " --set repair.plat=auto") + offer;
}

Json init_json(const init::Proposal& proposal, bool written) {
  const auto note_json = [](const auto& note) {
    return Json{{"where", note.where}, {"option", note.option}, {"text", note.text}};
  };
  return {{"format", 1},
          {"file", proposal.stack.file.string()},
          {"written", written},
          {"package", proposal.package},
          {"cells", mapped(proposal.stack.cells, &stack::Cell::id)},
          {"notes", mapped(proposal.notes, note_json)},
          {"text", proposal.text}};
}

void init_stack(const InitFlags& flags) {
  init::InitRequest request = flags.request;
  request.file = stack::stack_file_at(flags.file);
  std::error_code ignored;
  if (!flags.force && !flags.dry_run && fs::exists(fs::symlink_status(request.file, ignored))) {
    throw UsageError(request.file.string() + " exists already",
                     "--dry-run prints what init would write, and --force replaces the file");
  }
  if (!request.cibuildwheel && (request.config_file || !request.systems.empty())) {
    throw UsageError("--config-file and --platform are about cibuildwheel's settings", "leave out --no-cibuildwheel");
  }
  const Variables variables = current_variables();
  request.variables = {variables.begin(), variables.end()};
  request.lacks_engine = lacks_container_engine();
  const init::Proposal proposal = init::propose_stack(request);
  const stack::Stack& stack = proposal.stack;
  if (!flags.dry_run) write_file_atomic(request.file, proposal.text);
  if (flags.json || flags.dry_run)
    console::print(flags.json ? dump_json(init_json(proposal, !flags.dry_run)) : proposal.text);
  if (flags.dry_run) return;
  console::message(
      fmt::format("wrote {}: {} in {}", request.file.string(), proposal.package, count_of(stack.cells.size(), "cell")));
  if (!proposal.notes.empty()) console::message("not carried over from cibuildwheel, or not exactly:");
  for (const auto& note : proposal.notes) console::message("  " + note.to_string());
  console::message(next_commands(proposal, flags.file, request.lacks_engine));
}

}  // namespace

void add_init_command(Command& program) {
  Command command = program.subcommand("init", "Write a stack file for the project in this folder");
  InitFlags& flags = command.action(init_stack);
  command.option("FOLDER", flags.request.folder, "The project's folder, if it is one inside this (default: .)");
  add_file_flag(command, flags.file);
  command
      .option("--platform", flags.request.systems,
              "Carry cibuildwheel's cells for this system (default: this machine's, and those that its settings or "
              "workflows mention)")
      .choices(init::cibw_systems());
  command.option("--config-file FILE", flags.request.config_file,
                 "The file with [tool.cibuildwheel], if it is not a usual one");
  command.negative_flag("--no-cibuildwheel", flags.request.cibuildwheel, "Ignore cibuildwheel's settings");
  command.flag("--force", flags.force, "Replace an existing stack file");
  command.flag("--dry-run", flags.dry_run, "Print the stack file, and write nothing");
  command.flag("--json", flags.json, "Print the file, its cells and what was not carried over as JSON");
  command.examples({"wheelyard init", "wheelyard init --platform linux --platform macos --dry-run",
                    "wheelyard init bindings/python"});
}

}  // namespace wheelyard::cli
