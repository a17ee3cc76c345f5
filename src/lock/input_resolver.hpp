#pragma once

// Answers what a run must look up: sources, requirements, versions, images and the date. An answer comes from the given
// lock, or else from the network. The answers together are the run's lock.

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "environment/machine/engine.hpp"
#include "environment/provision/python.hpp"
#include "lock/installed_set.hpp"
#include "lock/sources.hpp"
#include "stack/request.hpp"

namespace wheelyard::lock {

struct Requirements {
  Strings lines;  // those asked for, except lines with a placeholder that only a step can fill in
  Strings pins;   // "name==version" for those and all that they need
};

// Safe to share among threads. Results are empty only when offline.
class InputResolver {
 public:
  InputResolver(const stack::Request& request, LookUpOptions options);

  const stack::Stack& stack() const { return stack_; }
  // Any cell of the stack, selected or not.
  const stack::ResolvedCell& resolved(const stack::Cell& cell) {
    return cells_.get(cell.id, [&] { return stack_.resolve(cell); });
  }
  Sources& sources() { return sources_; }
  const std::string& date() const { return lock_.date; }
  bool offline() const { return sources_.options().offline(); }
  bool is_fresh_run() const { return is_fresh_run_; }

  // For the build if `test` is null.
  std::optional<Requirements> requirements(const stack::PackageInCell& package, const stack::Test* test);
  // The pins of what is installed with the package's run needs and its `add-requires`. Repair and check see those
  // wheels.
  std::optional<Strings> pins_of_installed_set(const stack::PackageInCell& package);
  // The pins of `check.requires`.
  std::optional<Strings> pins_of_check(const stack::PackageInCell& package);
  InstalledSets& installed_sets() { return installed_sets_; }
  // The lines of the project's and the step's requirement files and dependency groups, and what a test installs in
  // place of its needs.
  std::optional<Strings> listed_requirements(const stack::PackageInCell& package, const stack::Test* test);
  // Those of the constraint files that the step's `env` or `pass-env` names, as in PIP_CONSTRAINT.
  std::optional<Strings> constraints(const stack::PackageInCell& package, const stack::Test* test);
  // The names by which requirements may mean the package.
  Strings project_names(const stack::PackageInCell& package);

  // The version that the stack file or the source states; empty if only a build can tell.
  std::optional<std::string> stated_version(const stack::PackageInCell& package);
  // The rules applied to `source_version`. `labelled` is false for a wheel that gets no label of its variant.
  std::string version_after_rules(const stack::PackageInCell& package, const std::string& source_version,
                                  bool labelled);
  // That of a `wheel` source, or else the stated version with the rules applied; empty if only a build can tell.
  std::optional<std::string> version_before_build(const stack::PackageInCell& package);
  // For cache keys: the version that is offered to the build, or the rules that will give it. Empty if the rules leave
  // the source's version alone.
  std::optional<std::string> version_input(const stack::PackageInCell& package);
  // Whether the stack file gives the package other metadata in another variant. Labels in pins are not considered. The
  // answer does not depend on which cells are selected, so every machine gets the same one.
  bool metadata_differs_by_variant(const stack::PackageInCell& package);

  environment::ImageRecipe recipe(const stack::Image& image, const stack::Cell& cell) const;
  // What to start for a step that has an image: a content tag, a name with its digest, or a local image's name.
  std::optional<std::string> image(const stack::Step& step, const stack::Cell& cell);
  // The same, but a local image's id in place of its name, because only the id changes with the content.
  std::optional<std::string> image_identity(const stack::Step& step, const stack::Cell& cell);
  environment::Engine engine() const { return environment::find_engine(stack_.container_engine); }

  // The Python and the toolchain that wheelyard obtains for the test, or for the build if `test` is null.
  std::optional<environment::StepTools> tools(const stack::PackageInCell& package, const stack::Test* test);

  // The given lock, with the answers so far.
  stack::Lock lock() const;

 private:
  stack::Placeholders values_for_reading(const stack::PackageInCell& package) const;
  // The lines of requirement files whose paths were made with `values_for_reading`.
  std::optional<Strings> read_requirement_files(const stack::PackageInCell& package, const Strings& paths);
  Sources::FileText read_file_at(const stack::PackageInCell& package, const std::string& path);
  std::optional<Strings> read_groups(const stack::PackageInCell& package, const Strings& groups);
  std::optional<environment::Tool> tool(const environment::ToolRequest& request);
  std::function<environment::Python()> python_for_resolving(const stack::PackageInCell& package);
  std::string pin_image(const std::string& name, const std::string& arch) const;
  std::optional<Strings> resolve(const stack::PackageInCell& package, Strings lines, const Strings& packages,
                                 bool is_for_step);
  std::optional<Strings> resolve_lines(const stack::PackageInCell& package, const Strings& lines,
                                       const Strings& provided, bool has_large_wheels);
  std::optional<Strings> pins(const stack::PackageInCell& package, Strings lines, const Strings& packages,
                              bool is_for_step);

  const stack::Stack& stack_;
  stack::Lock lock_;       // its sources are kept up to date in `sources_`, not here
  bool lock_is_complete_;  // the given lock should have every answer, so a missing one causes a warning
  bool is_fresh_run_;
  bool builds_;
  Sources sources_;
  InstalledSets installed_sets_{sources_.fetch_options(), is_fresh_run_ || sources_.options().fresh()};
  Memo<bool> warned_;
  mutable std::mutex mutex_;
  Memo<stack::ResolvedCell> cells_;
  Memo<std::optional<Strings>> pins_;
  Memo<std::optional<std::string>> images_;
  Memo<std::optional<std::vector<environment::ToolFile>>> tools_;
  Memo<bool> differs_by_variant_;
};

}  // namespace wheelyard::lock
