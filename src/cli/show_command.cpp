#include "audit/linux/show.hpp"
#include "audit/providers/shippers.hpp"
#include "audit/whole_wheel.hpp"
#include "audit/windows/msvc_runtime.hpp"
#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/against_flag.hpp"
#include "cli/windows_macos_flags.hpp"

namespace wheelyard::cli {
namespace {

struct ShowFlags {
  std::string wheel;
  repair::Options options;
  SearchFlags search;
  WindowsMacosFlags windows_macos;
  bool json = false;
};

constexpr int show_indent = 4;

std::string hints_text(const audit::Messages& hints) {
  std::string text = hints.empty() ? "" : "\nLibraries that other projects ship count as missing above.\n";
  for (const audit::Message& hint : hints) text += "hint: " + hint.spell(command_line_names()) + "\n";
  return text;
}

void show_linux(const ShowFlags& flags, const wheel::Contents& contents, const std::vector<audit::Package>& packages) {
  const repair::Options& options = flags.options;
  audit::BuildMachine machine(flags.search.machine_options(flags.wheel));
  const audit::LinuxReport report =
      audit::examine_linux_wheel(contents, machine,
                                 {options.exclude, options.bundle,
                                  audit::packages_to_link(contents.wheel->name(), packages), false, options.provided},
                                 options.check_isa);
  print_warnings(report.warnings);
  console::print(flags.json ? dump_json(audit::show_json(report), show_indent)
                            : audit::show_text(report, console::verbosity() > 0) + hints_text(report.hints));
}

void show_windows_or_macos(const ShowFlags& flags, const wheel::Contents& contents,
                           const std::vector<audit::Package>& packages) {
  const packaging::WheelName& name = contents.wheel->name();
  repair::Options options = flags.options;
  warn_of_linux_flags(options);
  flags.windows_macos.apply(flags.wheel, flags.search, options);
  if (audit::binary_members(contents).empty()) throw audit::no_binaries_error(wheel::format_of(name));
  audit::BuildMachine machine(options.system);
  const audit::Packages providers = audit::packages_to_link(name, packages);
  const auto loader = audit::whole_wheel_loader(contents, providers, &machine, options.full_search());
  const audit::Graph graph = loader->trace();
  print_warnings(loader->warnings());
  print_warnings(audit::msvc_runtime_warnings(graph));
  audit::WholeWheelReport report = audit::examine_whole_wheel(contents, graph, options.macos.target);
  const audit::Messages hints = audit::explain_missing(report.actions, *contents.wheel, providers);
  console::print(flags.json ? dump_json(audit::show_json(report), show_indent)
                            : audit::show_text(report) + hints_text(hints));
}

void show(ShowFlags& flags) {
  flags.options.expand_sdks();
  require_file(flags.wheel);
  const wheel::Wheel input(flags.wheel);
  flags.windows_macos.validate_flags({flags.wheel});
  const binary::Format format = wheel::format_of(input.name());
  const auto packages =
      audit::open_packages(resolve_against(flags.options.against, {input.path()}), format, user_content_cache());

  const wheel::Contents contents = wheel::scan(input, {false, binary::Exports::python_entry_points});
  try {
    (format == binary::Format::elf ? show_linux : show_windows_or_macos)(flags, contents, packages);
  } catch (const audit::NotPlatformWheel& error) {
    const bool passes =
        flags.windows_macos.passes_pure(flags.wheel, {flags.wheel}) ||
        (flags.options.allow_pure && (format != binary::Format::elf || input.name().platforms == Strings{"any"}));
    Json result = {{"version", 1}, {"wheel", input.file_name()}};
    result[passes ? "pure" : "error"] = passes ? Json(true) : Json(error.what());
    if (flags.json) console::print(dump_json(result, show_indent));
    if (!passes) throw;
    console::message(error.what());
  }
}

}  // namespace

void add_show_command(Command& program) {
  Command command = program.subcommand("show", "Tell which platform tag a wheel deserves, and why");
  ShowFlags& flags = command.action(show);
  command.option("WHEEL", flags.wheel, "The wheel to audit").required();
  command.flag("--json", flags.json, "Print the result as JSON");
  add_library_flags(command, flags.options, flags.search);
  flags.windows_macos.declare_search(command);
  command.examples({"wheelyard show dist/demo-1.0-cp312-cp312-linux_x86_64.whl",
                    "wheelyard show dist/*.whl --against torch==2.14.1 --json"});
}

}  // namespace wheelyard::cli
