#include "run/steps/oldest_import.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/linux/libc.hpp"
#include "audit/policy.hpp"
#include "environment/tools/oldest_system.hpp"
#include "packaging/name.hpp"
#include "packaging/tag.hpp"
#include "run/data/oldest_system.py.hpp"

namespace wheelyard::run {
namespace {

// The file in the loader's message "version `GLIBC_2.34' not found (required by FILE)"; empty for any other failure.
fs::path file_that_needs_newer_system(const std::string& output) {
  constexpr std::string_view mark = "' not found (required by ";
  const size_t at = output.rfind(mark);
  if (at == std::string::npos) return {};
  const std::string rest = output.substr(at + mark.size(), output.find('\n', at) - at - mark.size());
  std::error_code ignored;
  return fs::canonical(rest.substr(0, rest.rfind(')')), ignored);
}

bool promises_glibc(const fs::path& dist_info, unsigned level) {
  const Strings tags = packaging::Metadata::parse(try_read_file(dist_info / "WHEEL").value_or("")).get_all("Tag");
  return std::ranges::any_of(tags, [&](const std::string& tag) {
    return std::ranges::any_of(split(tag.substr(tag.rfind('-') + 1), '.'), [&](const std::string& text) {
      const auto platform = audit::PlatformTag::parse(text);
      return platform && platform->libc && platform->level <= level;
    });
  });
}

// The wheel's oldest platform tag, if that is for a newer glibc.
std::optional<std::string> newer_tag_of(const StepArgs& step, unsigned level) {
  const Strings tags = packaging::WheelName::parse(step.wheel().record.file).platforms;
  const auto is_newer = [&](const std::string& text) {
    const auto tag = audit::PlatformTag::parse(text);
    return tag && tag->libc && tag->level > level;
  };
  return std::ranges::all_of(tags, is_newer) ? std::optional(std::ranges::min(tags)) : std::nullopt;
}

// What the file belongs to, if that says nothing about the tested wheel: a library of this machine, or a requirement
// that was chosen for this machine's glibc. On an older system, both would be others.
std::string unrelated_owner(const StepArgs& step, const environment::Environment& runner, const fs::path& file) {
  if (file.empty()) return {};
  const auto is_inside = [&](const fs::path& folder) { return *file.lexically_relative(folder).begin() != ".."; };
  if (!is_inside(fs::canonical(runner.venv()))) return "this machine's " + file.filename().string();
  const fs::path packages = fs::canonical(runner.site_packages());
  const std::string record_line = "\n" + file.lexically_relative(packages).generic_string() + ",";
  const unsigned level = audit::PlatformTag::parse(runner.spec().tools.toolchain).value().level;
  for (const fs::directory_entry& entry : fs::directory_iterator(packages)) {
    if (entry.path().extension() != ".dist-info") continue;
    if (("\n" + try_read_file(entry.path() / "RECORD").value_or("")).find(record_line) == std::string::npos) continue;
    const std::string release = entry.path().stem().string();
    const bool is_tested = packaging::normalize_name(release.substr(0, release.rfind('-'))) ==
                           packaging::normalize_name(step.wheel().record.distribution);
    return is_tested || promises_glibc(entry.path(), level) ? "" : "the requirement " + release;
  }
  return {};
}

}  // namespace

void import_on_oldest_system(const StepArgs& step, StepEnvironment& environment, const PythonHook& importer,
                             const Strings& modules) {
  environment::Environment& runner = environment.runner();
  const environment::StepTools& tools = runner.spec().tools;
  if (!tools.oldest_system || tools.is_emulated) return;
  const std::string system = environment::describe_oldest_system(tools.oldest_system->request);
  if (const auto tag = newer_tag_of(step, audit::PlatformTag::parse(tools.toolchain).value().level)) {
    return step.log.warn(fmt::format("the import is unverified on {}, because the wheel is for {}", system, *tag));
  }
  step.log.line("Importing again on " + system);
  const auto python = runner.supplies().python_on_oldest_system(runner.log());
  const fs::path starter = runner.spec().scratch / "oldest" / "oldest_system.py";
  write_file_atomic(starter, data::oldest_system_py);

  // The tag lets a wheel use some more libraries, such as libGL, which only the host has.
  Strings folders{python.libraries.string()};
  append(folders, runner.library_paths());
  append(folders, audit::system_library_folders(audit::BuildMachine({}), audit::Libc::glibc));
  Strings argv{python.program.string(), "-S", starter.string(), tools.oldest_system->request.glibc()};
  append(argv, {runner.venv_python().string(), value_of(runner.variables(), "LD_LIBRARY_PATH"), importer.module()});
  append(argv, modules);
  remove_tree(importer.file(".notes"));
  const ProcessResult result = runner.run(
      argv, {.folder = environment.working_folder(), .variables = {{"LD_LIBRARY_PATH", join(folders, ":")}}});

  const size_t imported = importer.notes().size();
  if (result.ok() && imported >= modules.size()) {
    step.log.record().environment["oldest_system"] = system;
    return;
  }
  if (const std::string owner = unrelated_owner(step, runner, file_that_needs_newer_system(result.err));
      !owner.empty()) {
    return step.log.warn(fmt::format("the import is unverified on {}, because {} needs a newer system", system, owner));
  }
  const std::string what =
      fmt::format("importing {} on {}", imported < modules.size() ? modules[imported] : join(modules, ", "), system);
  runner.require(result, what,
                 fmt::format("it imports on this machine, but not on the oldest system of {}: was a part of it built "
                             "with another compiler than $CC and $CXX?",
                             tools.toolchain));
  throw Error(what + " ended Python before the import was complete");
}

}  // namespace wheelyard::run
