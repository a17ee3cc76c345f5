#include "audit/foreign/show.hpp"
#include "audit/show.hpp"
#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/foreign_flags.hpp"
#include "repair/foreign/plan.hpp"

namespace wheelyard::cli {
namespace {

struct ShowArguments {
  std::string wheel;
  AuditFlags flags;
  ForeignFlags foreign;
  bool json = false;
};

constexpr int show_indent = 4;

void show_foreign(const ShowArguments& arguments, const wheel::Contents& contents,
                  const std::vector<audit::Package>& packages) {
  const AuditFlags& flags = arguments.flags;
  repair::Options options{.exclude = flags.exclude, .bundle = flags.bundle};
  flags.warn_of_linux_flags();
  arguments.foreign.apply(arguments.wheel, flags, options);
  audit::foreign::require_binaries(contents);
  const audit::System system(options.system);
  const audit::foreign::Graph graph =
      audit::foreign::trace(contents, audit::packages_to_link(contents.wheel->name(), packages), &system.files(),
                            repair::foreign::graph_options(options));
  print_warnings(graph.warnings);
  const audit::foreign::Report report = audit::foreign::examine(contents, graph);
  console::print(arguments.json ? dump_json(audit::foreign::show_json(report), show_indent)
                                : audit::foreign::show_text(report));
}

int show(const ShowArguments& arguments) {
  const AuditFlags& flags = arguments.flags;
  require_file(arguments.wheel);
  const wheel::Wheel input(arguments.wheel);
  arguments.foreign.refuse_idle({arguments.wheel});
  const binary::Format format = wheel::format_of(input.name());
  const auto packages = audit::open_packages({flags.against.begin(), flags.against.end()}, format);
  audit::System system(flags.search.system_options(arguments.wheel));
  const wheel::Contents contents = wheel::scan(input, {false, binary::Exports::python_entry_points});
  try {
    if (format != binary::Format::elf) {
      show_foreign(arguments, contents, packages);
      return 0;
    }
    const audit::Findings findings = audit::examine(
        contents, system, {{}, flags.exclude, flags.bundle, audit::packages_to_link(input.name(), packages)},
        !flags.skip_isa_check);
    print_warnings(findings.warnings);
    console::print(arguments.json ? dump_json(audit::show_json(findings), show_indent)
                                  : audit::show_text(findings, console::verbosity() > 0));
  } catch (const audit::NotPlatformWheel& error) {
    const bool passes = flags.allow_pure && (format != binary::Format::elf || input.name().platforms == Strings{"any"});
    Json result = {{"version", 1}, {"wheel", input.file_name()}};
    result[passes ? "pure" : "error"] = passes ? Json(true) : Json(error.what());
    if (arguments.json) console::print(dump_json(result, show_indent));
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
  arguments->foreign.declare_search(command);
  command.examples({"wheelyard show dist/demo-1.0-cp312-cp312-linux_x86_64.whl",
                    "wheelyard show dist/*.whl --against torch-*.whl --json"});
  command.action(
      [arguments] { return audit::with_setting_names(command_line_names(), [&] { return show(*arguments); }); });
}

}  // namespace wheelyard::cli
