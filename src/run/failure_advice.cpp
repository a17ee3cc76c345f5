#include "run/failure_advice.hpp"

#include <fmt/core.h>

namespace wheelyard::run {
namespace {

// The NAME in a line such as "script: line 2: NAME: command not found".
std::string missing_in(const Strings& lines, std::string_view start, std::string_view ending) {
  for (const std::string& line : lines) {
    if (!line.ends_with(ending) || line.find(start) == line.npos) continue;
    const std::string before = line.substr(0, line.size() - ending.size());
    return before.substr(before.rfind(' ') + 1);
  }
  return {};
}

std::string advice_on_missing_thing(const plan::PlannedStep& step, const Strings& excerpt) {
  const std::string text = join(excerpt, "\n");
  const std::string table = step.test ? "test" : "build";
  const std::string program = missing_in(excerpt, ": line ", ": command not found");
  if (contains(Strings{"cargo", "rustc", "rustup"}, program) ||
      mentions_any(text, {"can't find Rust compiler", "the Rust package manager, is not installed"})) {
    return step.environment->image.empty()
               ? "install Rust on this machine, with rustup, and put it on PATH"
               : "install Rust in '" + table + ".setup', and add $HOME/.cargo/bin to 'env.PATH'";
  }
  if (mentions_any(text, {"spurious network error", "failed to load source for dependency", "failed to download from",
                          "Unable to update registry", "reminder, you're using offline mode",
                          "you are in the offline mode", "failed to query replaced source registry"})) {
    return "cargo cannot fetch the crates: give it a network or a mirror in $CARGO_HOME/config.toml, or put them into "
           "the source with `cargo vendor`";
  }
  if (mentions_any(text, {"ERROR: Git command failed", "ERROR: could not get http"})) {
    return "Meson cannot fetch a subproject: give it a network, or put them into the source with `meson subprojects "
           "download`";
  }
  if (mentions_any(text, {"Could not resolve host"})) {
    return "the step downloads from a host that cannot be reached: give it a network, or put the files into the source";
  }
  if (glob_match("python3.*", program)) {
    return fmt::format(
        "the step has no program {}: use an image that has it, or change the script to run `python`, which is the "
        "cell's, or `uv run --no-project --python {}`",
        program, program.substr(program.find('3')));
  }
  if (!program.empty()) {
    return fmt::format("the step has no program {}: change the script, or install it with '{}.requires' or '{}.setup'",
                       program, step.stage == report::Stage::check ? "check" : table, table);
  }
  const std::string header = missing_in(excerpt, "fatal error: ", ": No such file or directory");
  if (header.empty() || step.package.settings->build.toolchain.empty()) return {};
  return fmt::format(
      "'build.toolchain' has only the headers of glibc and GCC: if {} is a library's, build that in "
      "'build.before', or use an image",
      header);
}

}  // namespace

std::string advice_on_failure(const plan::PlannedStep& step, const Strings& excerpt) {
  if (!step.environment || step.stage == report::Stage::image || excerpt.empty()) return {};
  Strings advice{advice_on_missing_thing(step, excerpt)};
  if (step.environment->has_unused_setup) {
    advice.push_back(
        fmt::format("'{}.setup' is for the image and did not run, so this machine must have what it installs",
                    step.test ? "test" : "build"));
  }
  std::erase(advice, "");
  return join(advice, "; ");
}

}  // namespace wheelyard::run
