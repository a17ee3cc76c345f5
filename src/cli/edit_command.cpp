#include <optional>

#include "base/io/console.hpp"
#include "base/text/json.hpp"
#include "binary/device/gpu_list.hpp"
#include "cli/command.hpp"
#include "wheel/device_variant.hpp"
#include "wheel/edit.hpp"
#include "wheel/prune.hpp"
#include "wheel/variant.hpp"

namespace wheelyard::cli {
namespace {

struct EditFlags {
  std::string wheel;
  std::string folder;
  wheel::MetadataEdit edit;
  Strings keep_targets;
  std::optional<std::string> variant;
  bool json = false;
};

Json pruned_file_json(const wheel::Pruning::File& file) {
  return {{"file", file.name},
          {"dropped_bytes", file.pruned.dropped_bytes},
          {"refusal", text_or_null(file.pruned.refusal)}};
}

void edit(const EditFlags& flags) {
  wheel::require_variant_label(flags.variant.value_or(""));
  const wheel::Wheel input(flags.wheel);
  const auto gpus = binary::device::parse_gpus_to_keep(flags.keep_targets);
  wheel::PlannedEdit plan = wheel::plan_edit(input, flags.edit);
  for (const std::string& pattern : plan.unmatched_removals) {
    console::warning("--remove-requires " + pattern + " matched no requirement of " + input.file_name());
  }
  const wheel::Contents contents = wheel::scan(input, {.device_code = !gpus.empty() || flags.variant});
  const wheel::Pruning pruning = wheel::plan_pruning(contents, gpus, plan.rewrite);
  for (const std::string& warning : pruning.warnings()) console::warning(warning);
  const wheel::ProvedVariant proved = wheel::make_device_variant(contents, pruning, flags.variant, plan.rewrite);
  for (const std::string& warning : proved.warnings) console::warning(warning);
  const std::string output = wheel::write_wheel(contents, plan.rewrite, flags.folder).string();
  Json result = {{"format", 1}, {"output", output}};
  if (!gpus.empty()) {
    console::message(pruning.summary());
    result["pruned"] = mapped(pruning.files, pruned_file_json);
  }
  if (flags.variant && !flags.variant->empty()) {
    console::message("variant " + *flags.variant + ": " + packaging::describe_properties(proved.properties));
    result["variant"] = {{"label", *flags.variant}, {"properties", proved.properties}};
  }
  console::print(flags.json ? dump_json(result) : output + "\n");
}

}  // namespace

void add_edit_command(Command& program) {
  Command command = program.subcommand("edit", "Change a wheel's version, name, requirements or device code");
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
  command.option("--keep-targets GPUS", flags.keep_targets,
                 "Drop the device code that these GPUs do not use, as sm_90,sm_100");
  command.option("--variant LABEL", flags.variant,
                 "Make it a wheel variant for the GPUs that it runs on; '' makes it plain");
  command.flag("--json", flags.json, "Print the result as JSON");
  command.examples({"wheelyard edit dist/demo-1.0-py3-none-any.whl -w out --local-version cu130",
                    "wheelyard edit torch-*.whl -w slim --keep-targets sm_90",
                    "wheelyard edit torch-*.whl -w dist --keep-targets sm_90 --variant sm90",
                    "wheelyard edit torch-*.whl -w out --remove-requires 'nvidia-*' --add-requires intel-sycl-rt"});
}

}  // namespace wheelyard::cli
