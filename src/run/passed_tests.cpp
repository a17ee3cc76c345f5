#include "run/passed_tests.hpp"

#include <algorithm>

#include "base/version.hpp"

namespace wheelyard::run {
namespace {

fs::path pass_file(const StepContext& step) {
  return step.folder().string() + ".passed";
}

// Whether a word starts like a path that leaves the test's own folders.
bool names_outside_path(const stack::Template& written) {
  const std::string text = " " + replace_all(written.written(), "/dev/null", "");
  for (size_t at = text.find_first_of("/~"); at != std::string::npos; at = text.find_first_of("/~", at + 1)) {
    if (std::string_view(" \t\n\"'=<>:(").find(text[at - 1]) != std::string_view::npos) return true;
  }
  return text.find("{root}") != std::string::npos || text.find("HOME") != std::string::npos;
}

bool depends_only_on_its_inputs(const stack::Settings& settings, const stack::Test& test, const Strings& requirements) {
  const auto is_path_or_url = [](const std::string& line) { return line.find('/') != std::string::npos; };
  stack::Templates scripts = test.report;
  scripts.push_back(test.command);
  for (const auto& [name, value] : test.env) scripts.push_back(value);
  return test.probe.empty() && !test.needs_hardware && test.devices.empty() && test.mounts.empty() &&
         test.container_options.empty() && test.setup.empty() && test.activate.empty() && test.requires_after.empty() &&
         settings.secrets.empty() && std::ranges::none_of(requirements, is_path_or_url) &&
         std::ranges::none_of(scripts, names_outside_path) &&
         std::ranges::none_of(test.requirements, names_outside_path);
}

}  // namespace

std::optional<std::string> test_key(StepContext& step) {
  const stack::Request& request = step.run.request;
  if (request.stages.chosen || request.publish || request.incremental || request.trial) return std::nullopt;
  const stack::Test& test = *step.planned.test;
  const lock::Requirements requirements = step.run.resolver.requirements(step.unit, &test).value();
  if (!depends_only_on_its_inputs(*step.unit.settings, test, requirements.lines)) return std::nullopt;
  cache::Inputs inputs = plan::test_inputs(step.run.resolver, step.unit, test);
  inputs.add("wheelyard", program_version());
  inputs.add("wheels", step.run.subject(step.unit));
  inputs.add("respin", std::to_string(request.respin));
  inputs.add_list("requirements", requirements.lines);
  inputs.add_list("pins", requirements.pins);
  return inputs.key();
}

bool reuse_pass(StepContext& step, const std::string& key) {
  const fs::path file = pass_file(step);
  const std::string text = try_read_file(file).value_or("");
  if (!text.starts_with(key)) return false;
  report::StepRecord earlier;
  try {
    earlier = report::parse_step(text.substr(key.size()), file.string());
  } catch (const Error&) {
    return false;
  }
  const auto is_there = [&](const std::string& path) { return fs::exists(step.run.workspace.root() / path); };
  if (!is_there(earlier.log) || !std::ranges::all_of(earlier.artifacts, is_there)) return false;
  report::StepRecord& record = step.record;
  record.reused = report::Reuse::cache;
  record.saved_seconds = earlier.seconds;
  record.log = earlier.log;
  record.artifacts = earlier.artifacts;
  record.probes = earlier.probes;
  record.environment = earlier.environment;
  record.installed = earlier.installed;
  return true;
}

void note_pass(StepContext& step, const std::optional<std::string>& key) {
  if (!key) return remove_tree(pass_file(step));
  step.record.seconds = step.elapsed();
  write_file_atomic(pass_file(step), *key + to_json_text(step.record));
}

}  // namespace wheelyard::run
