#include "audit/show.hpp"
#include "base/console.hpp"
#include "base/json.hpp"
#include "cli/library_flags.hpp"

namespace wheelyard::cli {
namespace {

struct ShowArguments {
  std::string wheel;
  AuditFlags flags;
  bool json = false;
};

int show(const ShowArguments& arguments) {
  constexpr int indent = 4;
  const AuditFlags& flags = arguments.flags;
  require_file(arguments.wheel);
  const wheel::Wheel input(arguments.wheel);
  const auto packages = audit::open_packages({flags.against.begin(), flags.against.end()});
  audit::System system(flags.search.system_options(arguments.wheel));
  const wheel::Contents contents = wheel::scan(input, {false, binary::Exports::python_entry_points});
  try {
    const audit::Findings findings = audit::examine(
        contents, system, {{}, flags.exclude, flags.bundle, audit::packages_to_link(input.name(), packages)},
        !flags.skip_isa_check);
    for (const std::string& warning : findings.warnings) console::warning(warning);
    console::print(arguments.json ? dump_json(audit::show_json(findings), indent)
                                  : audit::show_text(findings, console::verbosity() > 0));
  } catch (const audit::NotPlatformWheel& error) {
    const bool passes = flags.allow_pure && input.name().platforms == Strings{"any"};
    Json result = {{"version", 1}, {"wheel", input.file_name()}};
    result[passes ? "pure" : "error"] = passes ? Json(true) : Json(error.what());
    if (arguments.json) console::print(dump_json(result, indent));
    if (!passes) throw;
    console::message(error.what());
  }
  return 0;
}

}  // namespace

void add_show_command(Command& program) {
  const auto arguments = std::make_shared<ShowArguments>();
  Command command = program.subcommand("show", "Tell which platform tag a wheel deserves, and why");
  command.option("WHEEL", arguments->wheel, "The wheel to audit").required();
  command.flag("--json", arguments->json, "Print the result as JSON");
  arguments->flags.declare(command);
  command.examples({"wheelyard show dist/demo-1.0-cp312-cp312-linux_x86_64.whl",
                    "wheelyard show dist/*.whl --against torch-*.whl --json"});
  command.action([arguments] { return show(*arguments); });
}

}  // namespace wheelyard::cli
