#include "run/steps/sdist.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/io/hash.hpp"
#include "base/text/posix_path.hpp"
#include "environment/install/pep517.hpp"
#include "packaging/distribution_name.hpp"
#include "packaging/name.hpp"
#include "publish/sdist_file.hpp"
#include "run/steps/sdist_stamp.hpp"
#include "run/steps/step_environment.hpp"
#include "stack/version.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::run {
namespace {

constexpr const char* missing_file_hint =
    "add what is missing to the files that the back end packs, as in MANIFEST.in; the sdist was kept as an artifact";

// "a, b, c and 4 more"
std::string first_few(Strings names) {
  constexpr size_t most = 3;
  const std::string rest = names.size() > most ? fmt::format(" and {} more", names.size() - most) : "";
  names.resize(std::min(names.size(), most));
  return join(names, ", ") + rest;
}

// One sdist serves all variants, so its version has no variant's label.
StepEnvironment::Options sdist_environment_options(const StepArgs& step) {
  StepEnvironment::Options options = build_environment_options(step, false);
  options.folder = step.folder();
  options.whole_source = true;
  if (!options.values.contains("version")) return options;
  const std::string version = step.resolver.version_after_rules(step.package, options.values.at("version"), false);
  options.values["version"] = version;
  for (const auto& [name, value] : stack::version_variables(version)) {
    if (options.variables.contains(name)) options.variables[name] = value;
  }
  return options;
}

// By the path at which they are installed, so without the folders that are named after the release.
std::set<std::string> installed_files(const wheel::Wheel& wheel) {
  std::set<std::string> files;
  for (const std::string& member : wheel.files()) {
    if (member.starts_with(wheel.dist_info() + "/")) continue;
    const bool is_data = member.starts_with(wheel.data_folder() + "/");
    files.insert(is_data ? "*.data" + member.substr(wheel.data_folder().size()) : member);
  }
  return files;
}

class SdistMaker {
 public:
  SdistMaker(const StepArgs& step, const std::function<void(const Strings&)>& on_installed)
      : step_(step),
        settings_(*step.package.settings),
        on_installed_(on_installed),
        environment_(step, sdist_environment_options(step)) {}

  ProvedSdist run() {
    environment_.with_evidence(step_, [&] {
      const publish::WheelFile made = call_backend();
      warn_of_other_content(made);
      result_.may_have_read_history = environment_.may_have_read_history();
      choose_stamp(made);
      result_.file = stamp_sdist(made, stamp_, environment_.out() / "stamped");
      try {
        prove(made);
      } catch (const Error&) {
        const fs::path kept = step_.workspace.artifacts(step_.planned.id) / result_.file.filename();
        link_or_copy(result_.file, kept);
        step_.log.record().artifacts.push_back(step_.workspace.relative(kept));
        throw;
      }
      return true;
    });
    return result_;
  }

 private:
  environment::Installer& installer() { return environment_.installer(); }

  environment::BackendCall backend_call() const {
    environment::BackendCall call{.project = environment_.working_folder()};
    for (const auto& [name, values] : settings_.build.config_settings)
      call.config_settings[name] = stack::texts(values, environment_.values());
    return call;
  }

  publish::WheelFile call_backend() {
    environment_.install(step_);
    // Whoever installs the sdist builds it with the back end, whatever `build.command` does.
    if (!settings_.build.command.empty()) {
      installer().install(step_.resolver.sources().project(step_.package).value().build_requirements,
                          environment_.working_folder());
    }
    on_installed_(installer().open_requirements());
    environment_.run(settings_.build.before, "build.before");
    const fs::path file = environment::build_sdist(installer(), backend_call(), environment_.out() / "sdist");
    if (!file.filename().string().ends_with(packaging::sdist_suffix))
      throw Error("the build back end made " + file.filename().string() + ", and an sdist must be a .tar.gz");
    publish::require_sound_wheel(file);
    return publish::describe_wheel_unhashed(file);
  }

  // meson-python packs the last commit, without patches and uncommitted changes.
  void warn_of_other_content(const publish::WheelFile& sdist) const {
    if (!environment_.may_have_read_history()) return;
    static const Strings rewritten = {"PKG-INFO", "*.toml", "*.lock", "setup.cfg", "*version*", ".git_archival.txt"};
    Strings differing;
    read_tar(sdist.path, [&](const TarEntry& member, const TarContent& content) {
      if (member.kind != TarEntry::Kind::file || matches_any(rewritten, posix::name_of(member.name))) return;
      const std::string name = posix::relative(posix::normal(member.name), sdist.sdist->top);
      const fs::path original = environment_.working_folder() / name;
      if (posix::folder_of(name).ends_with(".egg-info") || !fs::is_regular_file(original)) return;
      Hasher hasher;
      content([&](std::string_view piece) { hasher.update(piece); });
      if (hasher.finish() != sha256(InputFile(original))) differing.push_back(name);
    });
    if (differing.empty()) return;
    step_.log.warn(fmt::format(
        "the sdist has other content in {} than the wheels were built from; some back ends pack only what is committed",
        first_few(differing)));
  }

  void choose_stamp(const publish::WheelFile& made) {
    const std::string own_name = packaging::Metadata::parse(made.metadata).get("Name").value();
    const std::string own_version = settings_.versioning.version_file.empty()
                                        ? made.entry.wheel.version.to_string()
                                        : step_.resolver.stated_version(step_.package).value();
    stamp_ = {settings_.rename.empty() ? own_name : settings_.rename,
              packaging::Version::parse(step_.resolver.version_after_rules(step_.package, own_version, false))};
    const auto wheel = packaging::WheelName::parse(step_.wheel().record.file);
    if (wheel.project() == packaging::normalize_name(stamp_.name) &&
        wheel.version.without_local() == stamp_.version.without_local()) {
      return;
    }
    throw Error(fmt::format("the sdist is of {} {}, but the wheel is {}", stamp_.name, stamp_.version.to_string(),
                            step_.wheel().record.file),
                "give both one name and version, with 'rename' and 'version'");
  }

  // Those who install the sdist have none of the variables and settings through which this build is told the version.
  environment::BackendCall call_without_version() {
    environment::BackendCall call = backend_call();
    const auto names_version = [](const stack::Template& text) { return contains(text.names(), "version"); };
    for (const auto& [name, values] : settings_.build.config_settings) {
      if (std::ranges::any_of(values, names_version)) call.config_settings.erase(name);
    }
    for (const auto& [name, value] : environment_.runner().variables()) {
      const auto version = packaging::Version::try_parse(value);
      const bool is_version = version && version->without_local() == stamp_.version.without_local() &&
                              (contains(value, '.') || mentions_any(to_lower(name), {"version"}));
      if (is_version || names_version(value_or(settings_.build.env, name))) call.unset_variables.push_back(name);
    }
    return call;
  }

  // In place of the source, so that nothing of that is left to find, not even through {source}.
  void unpack() {
    remove_tree(step_.folder() / "source");
    make_folders(environment_.working_folder().parent_path());
    unpack_archive(result_.file, environment_.working_folder());
  }

  bool has_stamp(const packaging::Metadata& metadata) const {
    return packaging::normalize_name(metadata.get("Name").value_or("")) == packaging::normalize_name(stamp_.name) &&
           packaging::Version::try_parse(metadata.get("Version").value_or("")) == stamp_.version;
  }

  // Some back ends take a dynamic version from PKG-INFO, and refuse a static one beside their plug-in for it.
  void settle_dynamic_version(const publish::WheelFile& made, const environment::BackendCall& call) {
    const std::optional<std::string>& text = made.sdist->pyproject;
    const auto edited = [&](packaging::DynamicVersion dynamic) {
      return packaging::with_name_and_version(*text, stamp_.name, stamp_.version, dynamic);
    };
    if (!text || edited(packaging::DynamicVersion::keep) == edited(packaging::DynamicVersion::replace)) return;
    unpack();
    try {
      const auto metadata = environment::prepare_build(installer(), call, true).metadata;
      if (metadata && has_stamp(packaging::Metadata::parse(*metadata))) return;
    } catch (const Error& error) {
      step_.log.line(error.what());
    }
    step_.log.line("writing the version into pyproject.toml, because the back end does not take it from PKG-INFO");
    stamp_.dynamic = packaging::DynamicVersion::replace;
    remove_tree(result_.file);
    result_.file = stamp_sdist(made, stamp_, result_.file.parent_path());
  }

  void prove(const publish::WheelFile& made) {
    const environment::BackendCall call = call_without_version();
    const bool is_stamped = stack::changes_version(settings_.versioning, step_.resolver.stack().choices.channel);
    if (is_stamped || !call.unset_variables.empty()) settle_dynamic_version(made, call);
    step_.log.line("building a wheel from " + result_.file.filename().string());
    unpack();
    const auto build = [&] {
      environment::prepare_build(installer(), call);
      on_installed_(installer().open_requirements());
      result_.wheel = environment::build_wheel(installer(), call, environment_.out() / "proof");
    };
    with_context("no wheel builds from the sdist", build, missing_file_hint);
    const wheel::Wheel proof(result_.wheel);
    if (!has_stamp(proof.metadata())) {
      throw Error(fmt::format("{} builds {}, which installers would refuse for its name or version",
                              result_.file.filename().string(), proof.file_name()),
                  "the back end must take both from the [project] table of pyproject.toml, or from PKG-INFO; or set "
                  "build.sdist = false where the stack changes them");
    }
    refuse_old_names(made, proof);
    compare_with_wheel(proof);
  }

  // The repair corrects these requirements in a wheel. From the sdist, they would install another project.
  void refuse_old_names(const publish::WheelFile& made, const wheel::Wheel& proof) const {
    const Strings required = mapped(proof.metadata().get_all("Requires-Dist"), packaging::project_required_by);
    for (const std::string& name : step_.package.with_run_needs()) {
      const stack::PackageInCell other = step_.package.sibling(name);
      if (other.settings->rename.empty()) continue;
      Strings old_names =
          name == step_.package.name() ? Strings{made.entry.wheel.project()} : step_.resolver.project_names(other);
      std::erase(old_names, packaging::normalize_name(other.settings->rename));
      const std::string* old = find_first(old_names, [&](const std::string& each) { return contains(required, each); });
      if (old == nullptr) continue;
      throw Error(fmt::format("the sdist requires {}, which the stack renames to {}", *old, other.settings->rename),
                  "correct the requirement with a patch, or set build.sdist = false");
    }
  }

  // A build seldom notices that a module or a data file is missing.
  void compare_with_wheel(const wheel::Wheel& proof) const {
    std::set<std::string> missing = installed_files(wheel::Wheel(step_.wheel().path));
    for (const std::string& file : installed_files(proof)) missing.erase(file);
    for (const report::BundledLibrary& library : step_.wheel().record.bundled) missing.erase(library.name);
    std::erase_if(missing, [](const std::string& file) {
      return matches_any({"*.libs/*", "*.dylibs/*", "*/", "*.pyc"}, file);  // a repair adds the first two
    });
    // So may its scripts. The built wheel shows which files those are, if this run has it.
    const bool has_scripts = !settings_.repair.scripts().empty();
    const auto built = files_matching(step_.workspace.built_wheel_folder(step_.package), "*.whl");
    if (has_scripts && built.size() == 1) {
      const std::set<std::string> of_build = installed_files(wheel::Wheel(built.front()));
      std::erase_if(missing, [&](const std::string& file) { return !of_build.contains(file); });
    }
    if (missing.empty()) return;
    const Strings modules =
        filtered(missing, [](const std::string& file) { return matches_any({"*.py", "*.so", "*.pyd"}, file); });
    const auto lacks = [&](const Strings& files) {
      return fmt::format("the wheel that builds from the sdist lacks {}, which {} has", first_few(files),
                         step_.wheel().record.file);
    };
    // The stack's scripts may well add files of their own, and so does the repair of a Windows wheel.
    const bool is_comparable = settings_.build.command.empty() && (!has_scripts || built.size() == 1);
    const auto is_of_repair = [&](const std::string& file) {
      return step_.package.cell().system == stack::System::windows && file.ends_with("__init__.py");
    };
    if (is_comparable && !std::ranges::all_of(modules, is_of_repair)) throw Error(lacks(modules), missing_file_hint);
    step_.log.warn(lacks({missing.begin(), missing.end()}));
  }

  const StepArgs& step_;
  const stack::Settings& settings_;
  const std::function<void(const Strings&)>& on_installed_;
  StepEnvironment environment_;
  SdistStamp stamp_;
  ProvedSdist result_;
};

}  // namespace

ProvedSdist make_sdist(const StepArgs& step, const std::function<void(const Strings&)>& on_installed) {
  remove_tree(step.workspace.artifacts(step.planned.id));
  return SdistMaker(step, on_installed).run();
}

StepResult hand_over_sdist(const StepArgs& step, const fs::path& file, const std::string& sha256,
                           const std::string& contents) {
  const report::WheelRecord& wheel = step.wheel().record;
  const std::string name = file.filename().string();
  const fs::path path = step.handover.put_sdist(
      step.package, {.record = {.package = wheel.package,
                                .cells = wheel.cells,
                                .file = name,
                                .distribution = wheel.distribution,
                                .version = packaging::parse_distribution_name(name).version.to_string(),
                                .size = fs::file_size(file),
                                .sha256 = sha256,
                                .commit = wheel.commit},
                     .path = file,
                     .contents = contents,
                     .source = step.resolver.sources().content_id(step.package).value()});
  return {.outputs = {step.workspace.relative(path)}};
}

}  // namespace wheelyard::run
