#include "audit/linux/show.hpp"
#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

struct LddtreeFlags {
  std::string file;
  SearchFlags search;
  bool json = false;
};

void print_tree(const LddtreeFlags& flags) {
  audit::BuildMachine machine(flags.search.machine_options());
  const std::string tree = dump_json(audit::lddtree(flags.file, machine), 4);
  if (flags.json) {
    console::print(tree);
  } else {
    // Scripts cut this prefix off auditwheel's log line.
    console::message("INFO:auditwheel.main_lddtree:" + std::string(trim(tree)));
  }
}

}  // namespace

void add_lddtree_command(Command& program) {
  Command command = program.subcommand("lddtree", "List what a binary loads, without running it");
  LddtreeFlags& flags = command.action(print_tree);
  command.option("FILE", flags.file, "An ELF library or program").required();
  flags.search.declare(command);
  command.flag("--json", flags.json, "Print to standard output, not as auditwheel's log line on standard error");
  command.examples({"wheelyard lddtree --json build/_core.so"});
}

}  // namespace wheelyard::cli
