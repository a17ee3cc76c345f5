#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cache/cache_folder.hpp"
#include "check/diff/diff.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

struct DiffFlags {
  std::string old_wheel;
  std::string new_wheel;
  std::optional<std::string> used_by;
  std::optional<std::string> layout_probe;
  bool json = false;
};

void print_diff(const DiffFlags& flags) {
  require_file(flags.old_wheel);
  require_file(flags.new_wheel);
  if (flags.used_by) require_file(*flags.used_by);
  if (flags.layout_probe && !flags.used_by)
    throw UsageError("--layout-probe does nothing without --used-by", "name the wheel that uses these types");
  if (flags.layout_probe) require_file(*flags.layout_probe);
  const check::WheelDiff diff = check::diff_wheels(flags.old_wheel, flags.new_wheel, flags.used_by,
                                                   {cache::cache_folder_if_any(), flags.layout_probe.value_or("")});
  console::print(flags.json ? dump_json(check::diff_json(diff)) : check::diff_text(diff, console::verbosity() > 0));
}

}  // namespace

void add_diff_command(Command& program) {
  Command command =
      program.subcommand("diff", "List the files, requirements, symbols and GPUs that changed between two wheels");
  DiffFlags& flags = command.action(print_diff);
  command.option("OLD", flags.old_wheel, "The earlier wheel").required();
  command.option("NEW", flags.new_wheel, "The later wheel").required();
  command.option("--used-by WHEEL", flags.used_by, "List only what this wheel uses, and the layouts that may break it");
  command.option("--layout-probe FILE", flags.layout_probe,
                 "A C++ source that includes the headers whose types to compare");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard diff torch-2.9.1-*.whl torch-2.14.1-*.whl --used-by torchvision-*.whl"});
}

}  // namespace wheelyard::cli
