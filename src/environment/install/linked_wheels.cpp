#include "environment/install/linked_wheels.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/os/file_state.hpp"
#include "base/os/platform.hpp"
#include "environment/data/compile_modules.py.hpp"
#include "environment/install/wheel_placement.hpp"
#include "environment/install/wheel_store.hpp"

namespace wheelyard::environment {

std::optional<packaging::Interpreter> target_for_links(Environment& environment) {
  if (on_windows) return std::nullopt;
  packaging::Interpreter target{environment.python().name, environment.spec().platform};
  if (!environment.spec().container && target.is_this_platform()) return target;
  const ProcessResult libc = environment.run(
      {environment.venv_python().string(), "-I", "-S", "-c", "import platform; print(*platform.libc_ver())"},
      {.capture = true});
  const Strings words = split(trim(libc.out), ' ');
  const bool has_glibc = words.size() == 2 && words[0] == "glibc";
  if (has_glibc) target.system_version = words[1];
  return libc.ok() && target.system() == (has_glibc ? "manylinux" : "musllinux") ? std::optional(target) : std::nullopt;
}

LinkedWheels::LinkedWheels(Environment& environment, packaging::Interpreter target, unsigned threads)
    : environment_(environment), target_(std::move(target)), threads_(threads) {
  const std::string tag = target_.interpreter();
  bytecode_suffix_ = fmt::format(".{}{}.pyc", tag.starts_with("pp") ? "pypy" : "cpython-", tag.substr(2));
}

std::string LinkedWheels::bytecode_name(const std::string& module) const {
  const size_t start = module.rfind('/') + 1;
  return module.substr(0, start) + "__pycache__/" + module.substr(start, module.size() - start - 3) + bytecode_suffix_;
}

bool LinkedWheels::add(const fs::path& file, const std::string& sha256, const std::string& record) {
  Linked linked{wheel::Wheel(file), sha256};
  if (!is_plain_to_place(linked.wheel, target_, environment_.python())) return false;
  const WheelPlacement placement(linked.wheel, environment_);
  const auto written = placement.written_files();
  if (!record.empty() && record != written.at(linked.wheel.dist_info() + "/RECORD").content) return false;

  StoredWheel stored(cache(), linked.wheel, sha256, threads_);
  linked.had_company = stored.has_users();
  stored.join(lock_file_, lock_);
  std::set<std::string_view> bytecode;
  std::vector<StoredWheel::Link> links;
  for (const StoredWheel::File& each : stored.files()) {
    std::string name = placement.from_site_packages(each.name);
    if (each.name.ends_with(bytecode_suffix_)) {
      bytecode.insert(each.name);
    } else if (each.is_bytecode || written.contains(name)) {
      continue;
    }
    links.push_back({&each, std::move(name)});
  }
  stored.link(links, environment_.site_packages());
  stored.seal();
  for (const auto& [path, each] : written) {
    const fs::path target = (environment_.site_packages() / path).lexically_normal();
    write_file_atomic(target, each.content, each.is_program ? 0777 : 0666);
  }
  for (const StoredWheel::File& each : stored.files()) {
    if (each.name.ends_with(".py") && !bytecode.contains(bytecode_name(each.name))) {
      linked.uncompiled.push_back(each.name);
    }
  }
  linked.generation = stored.generation();
  linked.joins = stored.joins();
  wheels_.push_back(std::move(linked));
  return true;
}

// A step that was alone with a wheel has seen only its own changes, as it would with a copy.
void LinkedWheels::check_unshared_changes() {
  Strings shared;
  for (const Linked& linked : wheels_) {
    const StoredWheel stored(cache(), linked.wheel, linked.sha256, threads_);
    if (stored.generation() == linked.generation) continue;
    const std::string project = linked.wheel.name().project();
    environment_.log().line(fmt::format("A file of {} was changed in place; the store's is put right", project));
    if (linked.had_company || stored.joins() != linked.joins) shared.push_back(project);
  }
  if (shared.empty()) return;
  remove();
  throw SharedFileChanged(fmt::format("a file of {} was changed in place while steps shared it", join(shared, ", ")));
}

void LinkedWheels::keep_bytecode() {
  const os::OpenFolder site(environment_.site_packages());
  std::string sources;
  for (Linked& linked : wheels_) {
    const WheelPlacement placement(linked.wheel, environment_);
    std::erase_if(linked.uncompiled, [&](const std::string& module) {
      return site.state_of(placement.from_site_packages(bytecode_name(module))).kind != os::FileState::Kind::file;
    });
    for (const std::string& module : linked.uncompiled) sources += placement.path_of(module).string() + '\0';
  }
  if (sources.empty()) return;
  const TempDir folder(environment_.spec().scratch);
  write_file_atomic(folder.path() / "sources", sources);
  write_file_atomic(folder.path() / "compile_modules.py", data::compile_modules_py);
  const Strings compile{environment_.venv_python().string(), "-I", "-S",
                        (folder.path() / "compile_modules.py").string(), folder.path().string()};
  if (!environment_.run(compile).ok()) return;

  size_t number = 0;
  for (Linked& linked : wheels_) {
    if (linked.uncompiled.empty()) continue;
    const WheelPlacement placement(linked.wheel, environment_);
    StoredWheel stored(cache(), linked.wheel, linked.sha256, threads_);
    for (const std::string& module : std::exchange(linked.uncompiled, {})) {
      const auto bytecode = try_read_file(folder.path() / std::to_string(number++));
      const zip::Entry& member = *linked.wheel.archive().find(module);
      const os::FileState source = os::state_of(placement.path_of(module));
      // The step may have put another file in the module's place.
      if (bytecode && source.kind == os::FileState::Kind::file &&
          source.modified == os::state_of(stored.path_of({module})).modified &&
          crc_of_file(placement.path_of(module)) == member.crc) {
        stored.add_bytecode(bytecode_name(module), *bytecode);
      }
    }
    stored.seal();
  }
}

void LinkedWheels::remove() {
  const os::OpenFolder site(environment_.site_packages());
  for (const Linked& linked : std::exchange(wheels_, {})) {
    const WheelPlacement placement(linked.wheel, environment_);
    const StoredWheel stored(cache(), linked.wheel, linked.sha256, threads_);
    for (const StoredWheel::File& file : stored.files()) site.remove(placement.from_site_packages(file.name));
    stored.seal();
    remove_tree(placement.path_of(linked.wheel.dist_info()));
  }
  lock_.reset();
}

}  // namespace wheelyard::environment
