#include <algorithm>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/library_flags.hpp"
#include "cli/windows_macos_flags.hpp"
#include "repair/describe.hpp"
#include "repair/system_packages.hpp"

namespace wheelyard::cli {
namespace {

struct RepairArguments {
  Strings wheels;
  AuditFlags flags;
  WindowsMacosFlags windows_macos;

  repair::Options options;
  std::string folder = "wheelhouse";
  std::optional<std::string> level;
  std::string patcher;
  bool keep_tags = false;
  bool json = false;
};

repair::Options repair_options(const RepairArguments& arguments, const std::string& wheel) {
  const AuditFlags& flags = arguments.flags;
  repair::Options options = arguments.options;
  options.output_folder = arguments.folder;
  options.update_tags = !arguments.keep_tags;
  options.check_isa = !flags.skip_isa_check;
  options.allow_pure = flags.allow_pure;
  options.exclude = flags.exclude;
  options.bundle = flags.bundle;
  options.against.assign(flags.against.begin(), flags.against.end());
  options.system = flags.search.machine_options(wheel);
  options.may_patch = arguments.patcher != "none";
  if (arguments.level) options.level = std::stoi(*arguments.level);
  if (flags.search.sysroot) options.query = repair::query_sysroot(*flags.search.sysroot);

  arguments.windows_macos.apply(wheel, flags, options);
  return options;
}

void report_repair(const repair::Result& result, const RepairArguments& arguments) {
  const bool dry_run = arguments.options.dry_run;
  print_warnings(result.plan.warnings);
  const Strings lines = repair::describe_plan(result.plan, dry_run || console::verbosity() > 0);
  if (dry_run) {
    if (!arguments.json)
      console::print(join(lines, "\n") + (lines.empty() ? "" : "\n") + "write " + result.output.string() + "\n");
    return;
  }
  for (const std::string& line : lines) console::message("  " + line);
  console::message((result.pure ? "Pure wheel copied to " : "\nFixed-up wheel written to ") + result.output.string());
}

int repair_all(const RepairArguments& arguments) {
  arguments.windows_macos.validate_flags(arguments.wheels);
  const repair::Options& given = arguments.options;
  if (std::ranges::none_of(arguments.wheels, is_linux_wheel)) {
    arguments.flags.warn_of_linux_flags();
    if (given.plat != "auto" || given.only_plat)
      console::warning("--plat, AUDITWHEEL_PLAT and --only-plat are for Linux wheels, and none is given");
  }
  Json results = Json::array();
  for (const std::string& wheel : arguments.wheels) {
    require_file(wheel);
    console::message("Repairing " + fs::path(wheel).filename().string());
    const repair::Options options = repair_options(arguments, wheel);
    const repair::Result result = repair::repair_wheel(wheel::Wheel(wheel), options);
    report_repair(result, arguments);
    results.push_back(repair::result_json(result, command_line_names()));
  }
  if (arguments.json) console::print(dump_json({{"format", 1}, {"wheels", results}}));
  return 0;
}

}  // namespace

void add_repair_command(Command& program) {
  const auto arguments = std::make_shared<RepairArguments>();
  repair::Options& options = arguments->options;
  Command command = program.subcommand("repair", "Bundle the libraries that wheels need, and tag them");
  command.option("WHEEL", arguments->wheels, "The wheels to repair; the first failure stops the rest").required();
  command.option("-w,--wheel-dir", arguments->folder, "Where to write them (default: wheelhouse)").value_name("DIR");
  command.option("--plat", options.plat, "The policy to meet, such as manylinux_2_28 (default: auto)")
      .value_name("TAG")
      .env("AUDITWHEEL_PLAT");
  command.flag("--only-plat", options.only_plat, "Do not add a more portable tag that the wheel also meets");
  command.flag("--no-update-tags", arguments->keep_tags, "Keep the wheel's tags");
  command
      .option("-L,--lib-sdir", options.lib_sdir,
              "What follows the project's name in the libraries' folder (default: .libs; on macOS, .dylibs)")
      .value_name("SUFFIX");
  arguments->flags.declare(command);
  command.flag("--strip", options.strip, "Strip the binaries before patching them");
  command.option("-z,--zip-compression-level", arguments->level, "Compress every member again, at this level")
      .choices(split("0 1 2 3 4 5 6 7 8 9", ' '))
      .value_name("0-9")
      .env("AUDITWHEEL_ZIP_COMPRESSION_LEVEL");
  command
      .option("--patcher", arguments->patcher, "With none, fail if a binary needs patching; the others change nothing")
      .choices({"patchelf", "lief-patchelf", "none"})
      .env("AUDITWHEEL_PATCHER");
  command.option("--jobs", options.threads, "Threads to use (default: one per core)");
  command.flag("--dry-run", options.dry_run, "Print the edits and write nothing");
  command.flag("--json", arguments->json, "Print the result as JSON");
  arguments->windows_macos.declare_search(command);
  arguments->windows_macos.declare_edits(command);
  command.examples({"wheelyard repair dist/*.whl -w wheelhouse --plat manylinux_2_28",
                    "wheelyard repair dist/kernels-*.whl --against torch-*.whl",
                    "wheelyard repair dist/*_aarch64.whl --sysroot /srv/arm64 --dry-run",
                    "wheelyard repair dist/*-win_amd64.whl --add-path build/bin"});
  command.action(
      [arguments] { return audit::with_setting_names(command_line_names(), [&] { return repair_all(*arguments); }); });
}

}  // namespace wheelyard::cli
