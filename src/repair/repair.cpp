#include "repair/repair.hpp"

#include <fmt/core.h>

#include <utility>

#include "audit/platform_tags.hpp"
#include "audit/whole_wheel.hpp"
#include "repair/linux/plan.hpp"
#include "repair/plan_steps.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::repair {
namespace {

wheel::Contents scan_for_repair(const wheel::Wheel& wheel, const Options& options) {
  return wheel::scan(wheel, {true, binary::Exports::python_entry_points, options.threads});
}

fs::path output_path(const std::string& file_name, const Options& options) {
  return (fs::absolute(options.output_folder) / file_name).lexically_normal();
}

Result carry_out(Plan plan, const wheel::Contents& contents, const std::string& arch, const FileSystem& files,
                 const Options& options) {
  if (const Strings faults = wheel::record_faults(contents); !faults.empty()) {
    const std::string more =
        faults.size() > 1 ? fmt::format(", and has {} more", count_of(faults.size() - 1, "fault")) : "";
    plan.warnings.emplace_back(fmt::format("{}{}; it is written anew", faults.front(), more));
  }
  const fs::path output =
      options.dry_run ? output_path(plan.file_name, options) : apply_plan(contents, arch, files, plan, options);
  return {contents.wheel->path(), output, false, std::move(plan)};
}

Result copy_pure(const wheel::Wheel& wheel, const Options& options) {
  const fs::path output = output_path(wheel.file_name(), options);
  if (!options.dry_run) write_file_atomic(output, InputFile(wheel.path()));
  return {wheel.path(), output, true, {wheel.file_name()}};
}

Result repair_linux_wheel(const wheel::Wheel& wheel, const std::vector<audit::Package>& packages,
                          const Options& options) {
  const auto plat = requested_platform(options.plat, wheel.name());
  const audit::LinuxSearchOptions search{options.exclude, options.bundle,
                                         audit::packages_to_link(wheel.name(), packages), true, options.provided};

  const wheel::Contents contents = scan_for_repair(wheel, options);
  audit::BuildMachine machine(options.system);
  audit::Survey survey;
  try {
    survey = audit::survey_wheel(contents, machine, search, plat, options.libc);
  } catch (const audit::NotPlatformWheel&) {
    if (options.allow_pure && wheel.name().platforms == Strings{"any"}) return copy_pure(wheel, options);
    throw;
  }
  return carry_out(plan_linux_wheel(contents, survey, machine.files(), options), contents, survey.arch, machine.files(),
                   options);
}

Result repair_windows_or_macos_wheel(const wheel::Wheel& wheel, const std::vector<audit::Package>& packages,
                                     const Options& options) {
  const binary::Format format = wheel::format_of(wheel.name());
  const wheel::Contents contents = scan_for_repair(wheel, options);
  if (audit::binary_members(contents).empty() && options.search.include.empty()) {
    if (options.allow_pure) return copy_pure(wheel, options);
    throw audit::no_binaries_error(format);
  }
  audit::BuildMachine machine(options.system);
  const audit::Packages providers = audit::packages_to_link(wheel.name(), packages);
  const auto loader = audit::whole_wheel_loader(contents, providers, &machine, options.full_search());
  const Graph graph = loader->trace();
  const Strings archs = audit::archs_of(wheel.name());
  Plan plan = plan_whole_wheel({contents, graph, archs, machine.files(), options, providers}, loader->warnings(),
                               format == binary::Format::pe ? plan_windows_links : plan_macos_links);
  return carry_out(std::move(plan), contents, archs.front(), machine.files(), options);
}

}  // namespace

Result repair_wheel(const wheel::Wheel& wheel, const Options& options) {
  const binary::Format format = wheel::format_of(wheel.name());
  const std::vector<audit::Package> packages = audit::open_packages(options.against, format, options.cache);
  return format == binary::Format::elf ? repair_linux_wheel(wheel, packages, options)
                                       : repair_windows_or_macos_wheel(wheel, packages, options);
}

}  // namespace wheelyard::repair
