#include "run/steps/stable_torch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/torch/torch_floor.hpp"
#include "base/os/file_state.hpp"
#include "packaging/name.hpp"
#include "plan/peers.hpp"
#include "report/inspect.hpp"
#include "report/log_digest.hpp"
#include "run/steps/step_environment.hpp"

namespace wheelyard::run {
namespace {

using audit::name_of_release;
using audit::TorchRelease;

constexpr const char* target_macro = "TORCH_TARGET_VERSION";
constexpr const char* stable_headers_hint =
    "use only the headers under torch/csrc/stable and torch/headeronly, or remove pin-needs = \"stable\" to pin torch "
    "exactly";

bool wants_stable_pin(const StepArgs& step) {
  return step.package.settings->pin_needs == "stable";
}

const plan::FinishedWheel* torch_among(const StepArgs& step, const Strings& needs) {
  const std::string* name = find_first(needs, [&](const std::string& need) {
    return step.wheels.contains(need) && packaging::normalize_name(step.wheels.at(need).record.distribution) == "torch";
  });
  return name == nullptr ? nullptr : &step.wheels.at(*name);
}

const plan::FinishedWheel* torch_of_build(const StepArgs& step) {
  return torch_among(step, step.package.resolved->build_closure(step.package.name()));
}

TorchRelease release_of_wheel(const plan::FinishedWheel& torch) {
  return audit::release_of(packaging::Version::parse(torch.record.version));
}

// From `build.torch-target`, or else from the project's own "torch>=X", if X has a stable ABI.
std::optional<TorchRelease> chosen_torch_target(const StepArgs& step, const plan::FinishedWheel& torch) {
  const std::string& key = step.package.settings->build.torch_target;
  if (!key.empty()) return audit::release_of(packaging::Version::parse(key));
  std::optional<TorchRelease> target;
  const auto project = step.resolver.sources().project(step.package).value_or(packaging::PyProject{});
  for (const std::string& line : project.dependencies) {
    if (packaging::project_required_by(line) != "torch") continue;
    for (const packaging::Specifier& clause : packaging::Requirement::parse(line).specifiers.clauses) {
      if (clause.op != ">=") continue;
      const TorchRelease bound = audit::release_of(packaging::Version::parse(clause.operand));
      if (bound >= audit::first_stable_torch && bound <= release_of_wheel(torch))
        target = std::min(target.value_or(bound), bound);
    }
  }
  return target;
}

TorchRelease torch_target_of(const StepArgs& step, const plan::FinishedWheel& torch) {
  const TorchRelease target = chosen_torch_target(step, torch).value_or(release_of_wheel(torch));
  // Not every release's headers refuse this themselves.
  if (target <= release_of_wheel(torch)) return target;
  throw Error(fmt::format("build.torch-target is {}, but the package is built on torch {}", name_of_release(target),
                          torch.record.version),
              "lower build.torch-target, or build on a newer torch");
}

// A build of PyTorch adds the guard to its unstable headers as it installs them, since 2.10.
void require_guarded_headers(const plan::FinishedWheel& torch) {
  const auto header = wheel::Wheel(torch.path).read("torch/include/c10/core/TensorImpl.h");
  const bool is_guarded = !header || header->find(target_macro) != std::string::npos;
  if (release_of_wheel(torch) > audit::first_stable_torch && is_guarded) return;
  throw Error(fmt::format("the headers of torch {} ignore {}, so a build on it cannot prove that it uses only the "
                          "stable ABI",
                          torch.record.version, target_macro),
              "build on a release of torch from 2.10 on; with build.torch-target = \"2.9\" the wheel still serves 2.9");
}

audit::TorchFloor torch_floor_of(const StepArgs& step, const fs::path& file) {
  const wheel::Wheel wheel(file);
  const wheel::Contents contents =
      wheel::scan(wheel, {.hashes = false, .binaries = binary::Exports::all, .threads = step.jobs});
  Strings needs = step.package.resolved->build_closure(step.package.name());
  // These are not finished yet when the package is built.
  if (step.planned.stage != report::Stage::build) {
    for (const std::string& name : step.package.resolved->run_closure(step.package.name())) add_unique(needs, name);
  }
  const std::vector<audit::Package> packages = audit::open_packages(step.paths_of(needs));
  return audit::torch_floor(contents, mapped(packages, [](const audit::Package& package) { return &package; }));
}

bool has_refused_header(const StepArgs& step) {
  step.log.flush();
  const report::LogDigest log = report::digest_log(InputFile(step.workspace.root() / step.log.record().log));
  return std::ranges::any_of(log.compiler_errors, [](const std::string& line) {
    return mentions_any(line, {"#error", "should not be included"}) && line.find(target_macro) != std::string::npos;
  });
}

void judge_unseen_macro(const StepArgs& step, const fs::path& file) {
  const std::string fact = fmt::format("no compiler of the build was given {}", target_macro);
  const std::string remedy = "have the build compile the binaries, and let it pass CPATH on to the compilers";
  const audit::TorchFloor floor = torch_floor_of(step, file);
  if (floor.version.empty() && floor.why_none.empty()) {
    throw Error(fmt::format("nothing shows that the wheel keeps to torch's stable ABI: it imports none of its "
                            "functions, and {}",
                            fact),
                remedy);
  }
  step.log.warn(fmt::format("{}, so inline code of torch's C++ ABI is not ruled out; {}", fact, remedy));
}

[[noreturn]] void refuse_unstable_wheel(const audit::TorchFloor& floor) {
  const Strings files = mapped(report::unstable_torch_files(floor), report::describe_unstable);
  constexpr size_t most = 5;
  std::string text = "the wheel does not keep to torch's stable ABI: " + floor.why_none;
  for (size_t i = 0; i < std::min(files.size(), most); ++i) text += "\n  " + files[i];
  if (files.size() > most) text += "\n  and " + count_of(files.size() - most, "more file");
  throw Error(text, stable_headers_hint);
}

}  // namespace

Variables torch_target_macros(const StepArgs& step) {
  const plan::FinishedWheel* torch = stack::has_torch_target(*step.package.settings) ? torch_of_build(step) : nullptr;
  if (torch == nullptr) return {};
  if (wants_stable_pin(step)) require_guarded_headers(*torch);
  const auto [first, second] = torch_target_of(step, *torch);
  return {{target_macro, fmt::format("0x{:02x}{:02x}000000000000", first, second)}};
}

fs::path watch_torch_target(const StepArgs& step, StepEnvironment& environment,
                            const std::function<fs::path()>& build) {
  const fs::path& header = environment.runner().macro_header();
  if (header.empty()) return build();
  const std::string target = name_of_release(torch_target_of(step, *torch_of_build(step)));
  step.log.line(fmt::format("Building for the stable ABI of torch {}: {}={}", target, target_macro,
                            environment.runner().spec().macros.at(target_macro)));
  os::mark_unread(header);
  fs::path file;
  try {
    file = build();
  } catch (Error& error) {
    if (has_refused_header(step)) {
      throw Error(
          fmt::format("the source includes a header of torch that is not part of its stable ABI: {}", error.what()),
          stable_headers_hint);
    }
    error.add_context("building for the stable ABI of torch " + target);
    throw;
  }
  // Only on Linux does every compiler read the header, and an incremental build may have had nothing to compile.
  const bool can_tell = step.package.cell().is_linux() && !step.request.incremental;
  if (wants_stable_pin(step) && can_tell && os::is_marked_unread(header) &&
      !plan::is_pure_wheel(file.filename().string()))
    judge_unseen_macro(step, file);
  return file;
}

std::optional<packaging::Floor> prove_torch_floor(const StepArgs& step, const fs::path& wheel) {
  // A setting at the top of the stack file also reaches torch itself.
  if (!wants_stable_pin(step) || packaging::WheelName::parse(wheel.filename().string()).project() == "torch")
    return std::nullopt;
  const audit::TorchFloor floor = torch_floor_of(step, wheel);
  const plan::FinishedWheel* torch = torch_among(step, step.package.resolved->run_closure(step.package.name()));
  const bool uses_torch = !floor.version.empty() || !floor.why_none.empty();
  if (uses_torch && (torch == nullptr || torch_of_build(step) == nullptr)) {
    throw Error("pin-needs = \"stable\" can prove nothing, because the wheel uses a torch that is not among its needs",
                "add a package for torch to the stack, and name it in 'needs'");
  }
  if (torch == nullptr) return std::nullopt;
  if (!floor.why_none.empty()) refuse_unstable_wheel(floor);

  // The imports show what loads. Whether an operator that is called by name exists, only the target promises.
  TorchRelease oldest = torch_target_of(step, *torch);
  if (uses_torch) {
    const TorchRelease by_imports = audit::release_of(packaging::Version::parse(floor.version));
    const bool target_counts = chosen_torch_target(step, *torch) || floor.calls_operators_by_name;
    if (by_imports > oldest) {
      step.log.warn(fmt::format("the wheel was built for the stable ABI of torch {}, but imports a function of {}",
                                name_of_release(oldest), floor.version));
    }
    oldest = target_counts ? std::max(oldest, by_imports) : by_imports;
  }
  // A nightly comes before its release, and has all that the wheel was built with.
  const packaging::Version built_on = packaging::Version::parse(torch->record.version).without_local();
  const packaging::Version lowest = std::min(packaging::Version::parse(name_of_release(oldest)), built_on);
  step.log.line(fmt::format("require torch>={}{}", lowest.to_string(),
                            uses_torch ? "; its imports fit the stable ABI of " + floor.version : ""));
  return packaging::Floor{torch->record.distribution, lowest, built_on};
}

}  // namespace wheelyard::run
