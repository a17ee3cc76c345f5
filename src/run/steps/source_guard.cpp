#include "run/steps/source_guard.hpp"

#include <fmt/core.h>

#include <set>

#include "packaging/name.hpp"
#include "run/data/source_guard.py.hpp"
#include "wheel/layout.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::run {
namespace {

std::string description_for_guard(const StepArgs& step, const stack::Placeholders& values) {
  std::set<std::string> lines{"work " + step.workspace.folder().string()};
  for (const std::string& name : step.package.with_run_needs()) {
    const wheel::Wheel wheel(step.wheels.at(name).path);
    lines.insert("name " + replace_all(wheel.name().project(), "-", "_"));
    for (const std::string& member : wheel.files()) {
      const auto path = wheel::within_site(wheel::installed_path(member));
      if (path && path->find_first_of("/.") != 0) lines.insert("name " + path->substr(0, path->find_first_of("/.")));
    }

    // The test may have a copy of the source, and may also reach the original.
    const stack::Source& source = step.package.resolved->at(name).source;
    Strings folders{value_or(values, "source:" + name)};
    if (name == step.package.name()) folders.push_back(value_or(values, "source"));
    if (source.local) folders.push_back(source.location);
    for (const std::string& folder : folders) {
      if (folder.empty()) continue;
      lines.insert({"source " + folder, "source " + (fs::path(folder) / source.subdirectory).string()});
    }
  }
  return join(lines, "\n");
}

std::string modules_in_words(Strings names) {
  constexpr size_t most = 5;
  const bool has_more = names.size() > most;
  if (has_more) names.resize(most);
  return fmt::format("the module{} {}{}", names.size() == 1 ? "" : "s", join(names, ", "), has_more ? ", ..." : "");
}

}  // namespace

SourceGuard::SourceGuard(const StepArgs& step, StepEnvironment& environment)
    : hook_(environment.runner(), "source_guard", data::source_guard_py) {
  write_file_atomic(hook_.file(".txt"), description_for_guard(step, environment.values()));
  hook_.start();
}

void SourceGuard::look_away_from(const std::function<void()>& part) const {
  hook_.stop();
  part();
  hook_.start();
}

Strings SourceGuard::noted(const std::string& kind) const {
  std::set<std::string> names;
  for (const std::string& line : hook_.notes()) {
    if (line.starts_with(kind + " ")) names.insert(line.substr(kind.size() + 1));
  }
  return {names.begin(), names.end()};
}

void SourceGuard::watch_over(const std::function<void()>& part) const {
  remove_tree(hook_.file(".notes"));
  try {
    part();
  } catch (const Error& error) {
    const Strings lacking = noted("lacks");
    if (lacking.empty()) throw;
    throw Error(
        fmt::format("{}: the wheel lacks {}, which only the source has", error.what(), modules_in_words(lacking)),
        "have the build put it into the wheel; or, if it is a helper of the tests, move it into their folder");
  }
  if (const Strings strays = noted("stray"); !strays.empty()) {
    throw Error(fmt::format("the test loaded {} from the source, and not from the wheel", modules_in_words(strays)),
                "pytest's --import-mode=importlib does so for tests inside the package: use --pyargs, or another mode");
  }
}

}  // namespace wheelyard::run
