#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "check/diff/diff.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

struct DiffArguments {
  std::string old_wheel;
  std::string new_wheel;
  std::optional<std::string> used_by;
  bool json = false;
};

int print_diff(const DiffArguments& arguments) {
  require_file(arguments.old_wheel);
  require_file(arguments.new_wheel);
  if (arguments.used_by) require_file(*arguments.used_by);
  const check::WheelDiff diff = check::diff_wheels(arguments.old_wheel, arguments.new_wheel, arguments.used_by);
  console::print(arguments.json ? dump_json(check::diff_json(diff)) : check::diff_text(diff, console::verbosity() > 0));
  return 0;
}

}  // namespace

void add_diff_command(Command& program) {
  const auto arguments = std::make_shared<DiffArguments>();
  Command command =
      program.subcommand("diff", "List the files, requirements and symbols that changed between two wheels");
  command.option("OLD", arguments->old_wheel, "The earlier wheel").required();
  command.option("NEW", arguments->new_wheel, "The later wheel").required();
  command.option("--used-by", arguments->used_by, "List only the libraries and symbols that this wheel uses")
      .value_name("WHEEL");
  command.flag("--json", arguments->json, "Print the result as JSON");
  command.examples({"wheelyard diff torch-2.9.1-*.whl torch-2.14.1-*.whl --used-by torchvision-*.whl"});
  command.action([arguments] { return print_diff(*arguments); });
}

}  // namespace wheelyard::cli
