#include "repair/repair.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/foreign/show.hpp"
#include "audit/survey.hpp"
#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "repair/apply.hpp"
#include "repair/foreign/plan.hpp"
#include "repair/linux_plan.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::repair {
namespace {

std::map<const audit::Library*, std::string> hash_libraries(const std::vector<const audit::Library*>& libraries,
                                                            const FileSystem& files, unsigned threads) {
  std::map<const audit::Library*, std::string> hashes;
  for (const audit::Library* library : libraries) hashes[library];
  parallel_for(libraries.size(), threads,
               [&](size_t i) { hashes.at(libraries[i]) = to_hex(sha256(*files.open(libraries[i]->place))); });
  return hashes;
}

void warn_of_record(const wheel::Contents& contents, Plan& plan) {
  const Strings faults = wheel::record_faults(contents);
  if (faults.empty()) return;
  const std::string more =
      faults.size() > 1 ? fmt::format(", and has {} more", count_of(faults.size() - 1, "fault")) : "";
  plan.warnings.push_back(fmt::format("{}{}; it is written anew", faults.front(), more));
}

fs::path output_path(const std::string& file_name, const Options& options) {
  return (fs::absolute(options.output_folder) / file_name).lexically_normal();
}

Result carry_out(Plan plan, const wheel::Contents& contents, const std::string& arch, const FileSystem& files,
                 const Options& options) {
  warn_of_record(contents, plan);
  const fs::path output =
      options.dry_run ? output_path(plan.file_name, options) : apply_plan(contents, arch, files, plan, options);
  return {contents.wheel->path(), output, false, std::move(plan)};
}

Result copy_pure(const wheel::Wheel& wheel, const Options& options) {
  const fs::path output = output_path(wheel.file_name(), options);
  if (!options.dry_run) write_file_atomic(output, InputFile(wheel.path()));
  return {wheel.path(), output, true, {wheel.file_name()}};
}

Result repair_foreign(const wheel::Wheel& wheel, const Options& options) {
  const std::vector<audit::Package> packages = audit::open_packages(options.against, wheel::format_of(wheel.name()));
  const wheel::Contents contents = wheel::scan(wheel, {true, binary::Exports::python_entry_points, options.threads});
  try {
    audit::foreign::require_binaries(contents);
  } catch (const audit::NotPlatformWheel&) {
    if (options.allow_pure) return copy_pure(wheel, options);
    if (options.search.include.empty()) throw;
  }
  const audit::System system(options.system);
  const audit::foreign::Graph graph = audit::foreign::trace(contents, audit::packages_to_link(wheel.name(), packages),
                                                            &system.files(), foreign::graph_options(options));
  return carry_out(foreign::plan_repair({contents, graph, system.files(), options}), contents, graph.archs.front(),
                   system.files(), options);
}

}  // namespace

Result repair_wheel(const fs::path& path, const Options& options) {
  return repair_wheel(wheel::Wheel(path), options);
}

Result repair_wheel(const wheel::Wheel& wheel, const Options& options) {
  if (wheel::format_of(wheel.name()) != binary::Format::elf) return repair_foreign(wheel, options);
  const std::vector<audit::Package> packages = audit::open_packages(options.against);
  audit::SurveyOptions survey_options{requested_platform(options.plat, wheel.name()), options.exclude, options.bundle,
                                      audit::packages_to_link(wheel.name(), packages), true};
  append(survey_options.exclude, options.provided);

  const wheel::Contents contents = wheel::scan(wheel, {true, binary::Exports::python_entry_points, options.threads});
  audit::System system(options.system);
  std::optional<audit::Survey> survey;
  try {
    survey = audit::survey_wheel(contents, system, survey_options);
  } catch (const audit::NotPlatformWheel&) {
    if (options.allow_pure && wheel.name().platforms == Strings{"any"}) return copy_pure(wheel, options);
    throw;
  }

  const RepairPolicy target = choose_target(contents, *survey, options);
  const auto hashes =
      hash_libraries(libraries_to_bundle(*survey, survey->policies[target.rank]), system.files(), options.threads);
  return carry_out(plan_repair(contents, *survey, target, hashes, options), contents, survey->arch, system.files(),
                   options);
}

}  // namespace wheelyard::repair
