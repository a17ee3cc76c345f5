#include "run/steps/shared_setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/io/hash.hpp"
#include "base/os/file_state.hpp"
#include "base/os/interrupt.hpp"
#include "plan/setup_once.hpp"

namespace wheelyard::run {
namespace {

using FileKind = os::FileState::Kind;
using FileStates = std::map<fs::path, os::FileState>;

FileStates states_under(const fs::path& folder, const fs::path& left_out) {
  FileStates states;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path() == left_out) {
      entry.disable_recursion_pending();
    } else {
      states[entry->path().lexically_relative(folder)] = os::state_of(entry->path());
    }
  }
  return states;
}

// After this, any write changes a file's stamp. The limit is for files that are dated in the future.
void wait_until_settled(const FileStates& states) {
  constexpr int64_t longest_ms = 2200;
  const int64_t deadline = unix_now_ms() + longest_ms;
  for (const auto& [path, state] : states) {
    while (!state.has_settled(unix_now_ms()) && unix_now_ms() < deadline)
      interruptible_sleep(std::chrono::milliseconds(10));
  }
}

void copy_entry(const fs::path& from, const fs::path& to) {
  const os::FileState state = os::state_of(from);
  if (state.kind == FileKind::folder && os::state_of(to).kind == FileKind::folder) return;
  remove_tree(to);
  make_folders(state.kind == FileKind::folder ? to : to.parent_path());
  if (state.kind == FileKind::link) fs::copy_symlink(from, to);
  if (state.kind == FileKind::file) write_file_atomic(to, InputFile(from), state.mode);
}

// Equal for two builds only if their scripts are given the same.
std::string setup_signature(const StepArgs& step, const environment::Spec& spec, stack::Placeholders values) {
  const stack::PackageInCell& package = step.package;
  const stack::Build& build = package.settings->build;
  // Each build has its own folders. What counts is their content.
  std::erase_if(values,
                [](const auto& value) { return matches_any({"source", "source:*", "out", "root"}, value.first); });
  Strings parts{spec.platform, std::to_string(static_cast<int>(build.shell)), values["sdk"]};
  const auto add = [&](const char* name, const Strings& items) {
    parts.emplace_back(name);
    append(parts, items);
  };
  for (const stack::Template& script : build.setup) add("script", {script.partial(values)});
  for (const auto& [name, value] : build.env) add("declared", {name, value.partial(values)});
  for (const auto& [name, value] : spec.variables) {
    if (name != "MAX_JOBS" && name != "CMAKE_BUILD_PARALLEL_LEVEL") add("variable", {name, value});
  }
  add("passed", spec.pass_env);
  add("secrets", spec.secrets);
  add("indexes", spec.indexes.places());
  if (spec.tools.compilers) add("toolchain", {spec.tools.compilers->identity()});
  if (spec.container) {
    add("image", {spec.container->image});
    add("devices", build.devices);
    add("options", build.container_options);
    for (const stack::Mount& mount : build.mounts)
      add("mount", {mount.host, mount.target, mount.read_only ? "ro" : ""});
  }
  if (plan::setup_uses_build_folder(build)) {
    lock::Sources& sources = step.resolver.sources();
    add("source", {package.name(), sources.build_id(package).value(), sources.history_id(package).value_or("")});
    if (const auto root = sources.root_inputs(package)) add("root", {root->digest()});
    for (const std::string& name : stack::placeholder_names(build_templates(*package.settings))) {
      if (!name.starts_with("source:")) continue;
      const stack::PackageInCell other = package.sibling(name.substr(name.find(':') + 1));
      add("other", {name, sources.content_id(other).value(), sources.history_id(other).value_or("")});
    }
  }
  return sha256_hex(join(parts, std::string_view("\0", 1)));
}

}  // namespace

SharedSetup::~SharedSetup() {
  stack::discard_folder(folder_);
}

void SharedSetup::run(environment::Spec spec, Log& log) {
  const fs::path scratch = spec.scratch;
  FileStates before = states_under(folder_, scratch);
  wait_until_settled(before);
  image_ = environment::Environment::set_up_for_others(std::move(spec), log);

  const FileStates after = states_under(folder_, scratch);
  for (const auto& [path, now] : after) {
    const os::FileState then = value_or(before, path);
    before.erase(path);
    if (now.kind != then.kind || (now.kind != FileKind::folder && now.stamp() != then.stamp()))
      written_.push_back(path);
  }
  // Of a removed folder only the top is listed. A link may have taken its place, and must not be followed.
  for (const auto& [path, state] : before) {
    if (!path.has_parent_path() || value_or(after, path.parent_path()).kind == FileKind::folder)
      removed_.push_back(path);
  }
  // Build tools compare the times of files.
  std::ranges::stable_sort(written_, {}, [&](const fs::path& path) {
    const os::FileState& state = after.at(path);
    return state.kind == FileKind::folder ? std::pair(false, int64_t{0}) : std::pair(true, state.modified);
  });
}

bool SharedSetup::apply_to(const fs::path& build_folder, environment::Spec& spec, Log& log) const {
  if (spec.container && !image_) return false;
  log.line(fmt::format("build.setup has run once for several builds; its output is in the log of {}", step_));
  for (const fs::path& path : removed_) remove_tree(build_folder / path);
  for (const fs::path& path : written_) copy_entry(folder_ / path, build_folder / path);
  spec.setup.clear();
  if (image_) spec.saved_image = image_->name();
  return true;
}

// The host keeps only the effect of the latest scripts, and those of one variant may undo those of another.
std::string SharedSetups::key_on_host(const std::string& package, const std::string& signature) {
  const std::scoped_lock lock(mutex_);
  add_unique(signatures_on_host_[package], signature);
  unsigned& turn = turns_[signature];
  const auto has_run_since = [&](const std::string& other) { return turns_.at(other) > turn; };
  const bool may_be_undone = std::ranges::any_of(signatures_on_host_, [&](const auto& of_package) {
    return contains(of_package.second, signature) && std::ranges::any_of(of_package.second, has_run_since);
  });
  if (turn == 0 || may_be_undone) turn = ++last_turn_;
  return fmt::format("{} {}", signature, turn);
}

fs::path SharedSetups::new_folder(const StepArgs& step) {
  const fs::path usual =
      step.workspace.step_folder("setup/" + step.package.cell().platform + "/" + step.package.name());
  const std::scoped_lock lock(mutex_);
  return usual / std::to_string(++folders_[usual]);
}

std::shared_ptr<const SharedSetup> SharedSetups::get(const StepArgs& step, const environment::Spec& spec,
                                                     const stack::Placeholders& values,
                                                     const std::function<void(SharedSetup&)>& run) {
  const std::string signature = setup_signature(step, spec, values);
  bool runs_here = false;
  try {
    return setups_.get(spec.container ? signature : key_on_host(step.package.name(), signature), [&] {
      runs_here = true;
      const auto setup = std::make_shared<SharedSetup>(new_folder(step), step.planned.id);
      run(*setup);
      return std::shared_ptr<const SharedSetup>(setup);
    });
  } catch (Error& error) {
    if (!runs_here) error.add_context("build.setup, which an earlier build ran for this one too");
    throw;
  }
}

}  // namespace wheelyard::run
