#include <map>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "cli/against_flag.hpp"
#include "cli/library_flags.hpp"
#include "report/inspect.hpp"

namespace wheelyard::cli {
namespace {

struct InspectFlags {
  std::vector<fs::path> wheels;
  std::vector<fs::path> against;
  std::optional<fs::path> html;
  bool json = false;
  bool entries = false;
};

void add_containers(const wheel::Contents& contents, Json& inspection) {
  std::map<std::string, const binary::device::DeviceCode*> code;
  for (const binary::device::File& file : contents.device_files()) code[file.name] = file.code;
  for (Json& file : inspection["files"]) {
    const binary::device::DeviceCode* own = value_or(code, text_field(file, "file"));
    file["containers"] = own != nullptr ? report::containers_json(*own) : Json::array();
  }
}

void inspect_wheels(const InspectFlags& flags) {
  if (flags.entries && !flags.json) throw UsageError("--entries lists them only in JSON", "add --json");
  for (const fs::path& path : flags.wheels) require_file(path);
  const std::vector<fs::path> providers = resolve_against(flags.against, flags.wheels);
  std::map<binary::Format, std::vector<audit::Package>> against;
  std::vector<report::Inspection> inspections;
  Json listed = Json::array();
  for (const fs::path& path : flags.wheels) {
    const wheel::Wheel wheel(path);
    const binary::Format format = wheel::format_of(wheel.name());
    if (!against.contains(format)) against[format] = audit::open_packages(providers, format, user_content_cache());
    const wheel::Contents contents =
        wheel::scan(wheel, {.hashes = false, .binaries = binary::Exports::all, .device_code = true});
    for (const std::string& warning : contents.warnings) console::warning(warning);
    const report::Inspection& inspection = inspections.emplace_back(
        report::inspect(contents, mapped(against[format], [](const audit::Package& package) { return &package; })));
    if (flags.json) {
      listed.push_back(inspection_json(inspection));
      if (flags.entries) add_containers(contents, listed.back());
    } else {
      console::print((inspections.size() > 1 ? "\n" : "") + inspection_text(inspection, console::verbosity() > 0));
    }
  }
  if (flags.html) write_file_atomic(*flags.html, inspection_page(inspections));
  if (flags.json) console::print(dump_json({{"format", 1}, {"wheels", std::move(listed)}}));
}

}  // namespace

void add_inspect_command(Command& program) {
  Command command = program.subcommand("inspect", "Tell what wheels are made of, and which GPUs they run on");
  InspectFlags& flags = command.action(inspect_wheels);
  command.option("WHEEL", flags.wheels, "The wheels to describe").required();
  command.option(
      "--against PATH", flags.against,
      "A wheel, folder, environment or requirement with PyTorch, whose headers date its stable ABI; repeatable");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.flag("--entries", flags.entries, "With --json, also list each fatbin or bundle and its entries");
  command.option("--html FILE", flags.html, "Also write a page with a size map and a grid of files by GPU");
  command.examples({"wheelyard inspect torch-*.whl --html torch.html",
                    "wheelyard inspect wheelhouse/*.whl --against torch-*.whl --json"});
}

}  // namespace wheelyard::cli
