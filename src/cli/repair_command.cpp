#include <algorithm>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/against_flag.hpp"
#include "cli/library_flags.hpp"
#include "cli/windows_macos_flags.hpp"
#include "repair/repair.hpp"
#include "repair/sbom.hpp"

namespace wheelyard::cli {
namespace {

struct RepairFlags {
  Strings wheels;
  repair::Options options;
  SearchFlags search;
  WindowsMacosFlags windows_macos;
  std::optional<std::string> level;
  std::string patcher;
  bool json = false;
};

repair::Options repair_options(const RepairFlags& flags, const std::string& wheel) {
  repair::Options options = flags.options;
  options.system = flags.search.machine_options(wheel);
  options.against = resolve_against(options.against, {wheel});
  options.cache = user_content_cache();
  options.may_patch = flags.patcher != "none";
  if (flags.level) options.level = std::stoi(*flags.level);
  if (flags.search.sysroot) options.query = repair::query_sysroot(*flags.search.sysroot);
  options.allow_pure = options.allow_pure || flags.windows_macos.passes_pure(wheel, flags.wheels);
  flags.windows_macos.apply(wheel, flags.search, options);
  return options;
}

void report_repair(const repair::Result& result, const RepairFlags& flags) {
  const bool dry_run = flags.options.dry_run;
  print_warnings(result.plan.warnings);
  const Strings lines = repair::describe_plan(result.plan, dry_run || console::verbosity() > 0);
  if (dry_run) {
    if (!flags.json)
      console::print(join(lines, "\n") + (lines.empty() ? "" : "\n") + "write " + result.output.string() + "\n");
    return;
  }
  for (const std::string& line : lines) console::message("  " + line);
  console::message((result.pure ? "Pure wheel copied to " : "\nFixed-up wheel written to ") + result.output.string());
}

void repair_all(RepairFlags& flags) {
  flags.options.expand_sdks();
  flags.windows_macos.validate_flags(flags.wheels);
  const repair::Options& given = flags.options;
  if (std::ranges::none_of(flags.wheels, is_linux_wheel)) {
    warn_of_linux_flags(given);
    if (given.plat != "auto" || given.only_plat)
      console::warning("--plat, AUDITWHEEL_PLAT and --only-plat are for Linux wheels, and none is given");
  }
  Json results = Json::array();
  for (const std::string& wheel : flags.wheels) {
    require_file(wheel);
    console::message("Repairing " + fs::path(wheel).filename().string());
    const repair::Options options = repair_options(flags, wheel);
    const repair::Result result = repair::repair_wheel(wheel::Wheel(wheel), options);
    report_repair(result, flags);
    results.push_back(repair::result_json(result, command_line_names()));
  }
  if (flags.json) console::print(dump_json({{"format", 1}, {"wheels", results}}));
}

}  // namespace

void add_repair_command(Command& program) {
  Command command = program.subcommand("repair", "Bundle the libraries that wheels need, and tag them");
  RepairFlags& flags = command.action(repair_all);
  repair::Options& options = flags.options;
  command.option("WHEEL", flags.wheels, "The wheels to repair; the first failure stops the rest").required();
  command.option("-w,--wheel-dir DIR", options.output_folder, "Where to write them (default: wheelhouse)");
  command.option("--plat TAG", options.plat, "The policy to meet, such as manylinux_2_28 (default: auto)")
      .env("AUDITWHEEL_PLAT");
  command.flag("--only-plat", options.only_plat, "Do not add a more portable tag that the wheel also meets");
  command.negative_flag("--no-update-tags", options.update_tags, "Keep the wheel's tags");
  command.option("-L,--lib-sdir SUFFIX", options.lib_sdir,
                 "What follows the project's name in the libraries' folder (default: .libs; on macOS, .dylibs)");
  add_library_flags(command, options, flags.search);
  command.flag("--strip", options.strip, "Strip the binaries before patching them");
  command.option("-z,--zip-compression-level", flags.level, "Compress every member again, at this level")
      .choices(split("0 1 2 3 4 5 6 7 8 9", ' '), "0-9")
      .env("AUDITWHEEL_ZIP_COMPRESSION_LEVEL");
  command.option("--patcher", flags.patcher, "With none, fail if a binary needs patching; the others change nothing")
      .choices({"patchelf", "lief-patchelf", "none"})
      .env("AUDITWHEEL_PATCHER");
  command.option("--jobs N", options.threads, "Threads to use (default: one per core)");
  command.flag("--dry-run", options.dry_run, "Print the edits and write nothing");
  command.flag("--json", flags.json, "Print the result as JSON");
  flags.windows_macos.declare_search(command);
  flags.windows_macos.declare_edits(command);
  command.examples({"wheelyard repair dist/*.whl -w wheelhouse --plat manylinux_2_28",
                    "wheelyard repair dist/kernels-*.whl --against torch-*.whl",
                    "wheelyard repair dist/*_aarch64.whl --sysroot /srv/arm64 --dry-run",
                    "wheelyard repair dist/*-win_amd64.whl --add-path build/bin"});
}

}  // namespace wheelyard::cli
