#include <memory>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/command.hpp"
#include "wheel/edit.hpp"

namespace wheelyard::cli {
namespace {

struct EditArguments {
  std::string wheel;
  std::string folder;
  wheel::MetadataEdit edit;
  bool json = false;
};

int edit(const EditArguments& arguments) {
  const wheel::Wheel input(arguments.wheel);
  const wheel::PlannedEdit plan = wheel::plan_edit(input, arguments.edit);
  for (const std::string& pattern : plan.unmatched_removals) {
    console::warning("--remove-requires " + pattern + " matched no requirement of " + input.file_name());
  }
  const std::string output = wheel::write_wheel(wheel::scan(input, {}), plan.rewrite, arguments.folder).string();
  console::print(arguments.json ? dump_json({{"format", 1}, {"output", output}}) : output + "\n");
  return 0;
}

}  // namespace

void add_edit_command(Command& program) {
  const auto arguments = std::make_shared<EditArguments>();
  wheel::MetadataEdit& changes = arguments->edit;
  Command command = program.subcommand("edit", "Change a wheel's version, name or requirements");
  command.option("WHEEL", arguments->wheel, "The wheel to read").required();
  command.option("-w,--wheel-dir", arguments->folder, "Where to write the new wheel").value_name("DIR").required();
  command.option("--version", changes.version, "The new version").value_name("VERSION");
  command.option("--local-version", changes.local_version, "The label after the +; '' removes it").value_name("LABEL");
  command.option("--build-tag", changes.build_tag, "The build tag; '' removes it").value_name("TAG");
  command.option("--name", changes.name, "The new distribution name").value_name("NAME");
  command.option("--add-requires", changes.add_requires, "A requirement to add; repeatable").value_name("REQUIREMENT");
  command.option("--remove-requires", changes.remove_requires, "A project to stop requiring; repeatable")
      .value_name("GLOB");
  command.flag("--json", arguments->json, "Print the result as JSON");
  command.examples({"wheelyard edit dist/demo-1.0-py3-none-any.whl -w out --local-version cu130",
                    "wheelyard edit torch-*.whl -w out --remove-requires 'nvidia-*' --add-requires intel-sycl-rt"});
  command.action([arguments] { return edit(*arguments); });
}

}  // namespace wheelyard::cli
