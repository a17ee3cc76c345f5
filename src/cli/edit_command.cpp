#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/command.hpp"
#include "wheel/edit.hpp"

namespace wheelyard::cli {
namespace {

struct EditFlags {
  std::string wheel;
  std::string folder;
  wheel::MetadataEdit edit;
  bool json = false;
};

void edit(const EditFlags& flags) {
  const wheel::Wheel input(flags.wheel);
  const wheel::PlannedEdit plan = wheel::plan_edit(input, flags.edit);
  for (const std::string& pattern : plan.unmatched_removals) {
    console::warning("--remove-requires " + pattern + " matched no requirement of " + input.file_name());
  }
  const std::string output = wheel::write_wheel(wheel::scan(input, {}), plan.rewrite, flags.folder).string();
  console::print(flags.json ? dump_json({{"format", 1}, {"output", output}}) : output + "\n");
}

}  // namespace

void add_edit_command(Command& program) {
  Command command = program.subcommand("edit", "Change a wheel's version, name or requirements");
  EditFlags& flags = command.action(edit);
  wheel::MetadataEdit& changes = flags.edit;
  command.option("WHEEL", flags.wheel, "The wheel to read").required();
  command.option("-w,--wheel-dir DIR", flags.folder, "Where to write the new wheel").required();
  command.option("--version VERSION", changes.version, "The new version");
  command.option("--local-version LABEL", changes.local_version, "The label after the +; '' removes it");
  command.option("--build-tag TAG", changes.build_tag, "The build tag; '' removes it");
  command.option("--name NAME", changes.name, "The new distribution name");
  command.option("--add-requires REQUIREMENT", changes.add_requires, "A requirement to add; repeatable");
  command.option("--remove-requires GLOB", changes.remove_requires, "A project to stop requiring; repeatable");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard edit dist/demo-1.0-py3-none-any.whl -w out --local-version cu130",
                    "wheelyard edit torch-*.whl -w out --remove-requires 'nvidia-*' --add-requires intel-sycl-rt"});
}

}  // namespace wheelyard::cli
