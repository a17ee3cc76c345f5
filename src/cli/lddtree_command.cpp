#include "audit/linux/lddtree.hpp"
#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

struct LddtreeArguments {
  std::string file;
  SearchFlags search;
  bool json = false;
};

int print_tree(const LddtreeArguments& arguments) {
  audit::BuildMachine machine(arguments.search.machine_options());
  const std::string tree = dump_json(audit::lddtree(arguments.file, machine), 4);
  if (arguments.json) {
    console::print(tree);
  } else {
    // Scripts cut this prefix off auditwheel's log line.
    console::message("INFO:auditwheel.main_lddtree:" + std::string(trim(tree)));
  }
  return 0;
}

}  // namespace

void add_lddtree_command(Command& program) {
  const auto arguments = std::make_shared<LddtreeArguments>();
  Command command = program.subcommand("lddtree", "List what a binary loads, without running it");
  command.option("FILE", arguments->file, "An ELF library or program").required();
  arguments->search.declare(command);
  command.flag("--json", arguments->json, "Print to standard output, not as auditwheel's log line on standard error");
  command.examples({"wheelyard lddtree --json build/_core.so"});
  command.action([arguments] { return print_tree(*arguments); });
}

}  // namespace wheelyard::cli
