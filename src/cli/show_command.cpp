#include "audit/linux/show.hpp"
#include "audit/whole_wheel.hpp"
#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/windows_macos_flags.hpp"

namespace wheelyard::cli {
namespace {

struct ShowArguments {
  std::string wheel;
  AuditFlags flags;
  WindowsMacosFlags windows_macos;
  bool json = false;
};

constexpr int show_indent = 4;

void show_linux(const ShowArguments& arguments, const wheel::Contents& contents,
                const std::vector<audit::Package>& packages) {
  const AuditFlags& flags = arguments.flags;
  audit::BuildMachine machine(flags.search.machine_options(arguments.wheel));
  const audit::LinuxReport report = audit::examine_linux_wheel(
      contents, machine, {flags.exclude, flags.bundle, audit::packages_to_link(contents.wheel->name(), packages)},
      !flags.skip_isa_check);
  print_warnings(report.warnings);
  console::print(arguments.json ? dump_json(audit::show_json(report), show_indent)
                                : audit::show_text(report, console::verbosity() > 0));
}

void show_windows_or_macos(const ShowArguments& arguments, const wheel::Contents& contents,
                           const std::vector<audit::Package>& packages) {
  const AuditFlags& flags = arguments.flags;
  const packaging::WheelName& name = contents.wheel->name();
  repair::Options options{.exclude = flags.exclude, .bundle = flags.bundle};
  flags.warn_of_linux_flags();
  arguments.windows_macos.apply(arguments.wheel, flags, options);
  if (audit::binary_members(contents).empty()) throw audit::no_binaries_error(wheel::format_of(name));
  audit::BuildMachine machine(options.system);
  const auto loader =
      audit::whole_wheel_loader(contents, audit::packages_to_link(name, packages), &machine, options.full_search());
  const audit::Graph graph = loader->trace();
  print_warnings(loader->warnings());
  const audit::WholeWheelReport report = audit::examine_whole_wheel(contents, graph);
  console::print(arguments.json ? dump_json(audit::show_json(report), show_indent) : audit::show_text(report));
}

int show(const ShowArguments& arguments) {
  const AuditFlags& flags = arguments.flags;
  require_file(arguments.wheel);
  const wheel::Wheel input(arguments.wheel);
  arguments.windows_macos.validate_flags({arguments.wheel});
  const binary::Format format = wheel::format_of(input.name());
  const auto packages = audit::open_packages({flags.against.begin(), flags.against.end()}, format);

  const wheel::Contents contents = wheel::scan(input, {false, binary::Exports::python_entry_points});
  try {
    (format == binary::Format::elf ? show_linux : show_windows_or_macos)(arguments, contents, packages);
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
  arguments->windows_macos.declare_search(command);
  command.examples({"wheelyard show dist/demo-1.0-cp312-cp312-linux_x86_64.whl",
                    "wheelyard show dist/*.whl --against torch-*.whl --json"});
  command.action(
      [arguments] { return audit::with_setting_names(command_line_names(), [&] { return show(*arguments); }); });
}

}  // namespace wheelyard::cli
