#include "plan/passed_tests.hpp"

#include <algorithm>

#include "base/io/hash.hpp"
#include "base/version.hpp"
#include "plan/step_inputs.hpp"

namespace wheelyard::plan {
namespace {

fs::path pass_file(const stack::Workspace& workspace, const std::string& step_id) {
  return workspace.step_folder(step_id).string() + ".passed";
}

// Whether any word looks like a path outside the test's folders.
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

std::optional<std::string> test_key(const stack::Request& request, lock::InputResolver& resolver,
                                    const PlannedStep& step, const Strings& wheels) {
  if (request.stages.chosen || request.publish || request.incremental || request.trial) return std::nullopt;
  const auto requirements = resolver.requirements(step.package, step.test);
  if (!requirements || !depends_only_on_its_inputs(*step.package.settings, *step.test, requirements->lines)) {
    return std::nullopt;
  }
  cache::Inputs inputs = test_inputs(resolver, step.package, *step.test);
  inputs.add("wheelyard", program_version());
  inputs.add("wheels", sha256_hex(join(wheels, "")));
  inputs.add("respin", std::to_string(request.respin));
  inputs.add_list("requirements", requirements->lines);
  inputs.add_list("pins", requirements->pins);
  return inputs.unresolved().empty() ? std::optional(inputs.key()) : std::nullopt;
}

std::optional<report::StepRecord> find_pass(const stack::Workspace& workspace, const std::string& step_id,
                                            const std::string& key) {
  const fs::path file = pass_file(workspace, step_id);
  const std::string text = try_read_file(file).value_or("");
  if (!text.starts_with(key)) return std::nullopt;
  try {
    report::StepRecord pass = report::parse_step(text.substr(key.size()), file.string());
    const auto exists = [&](const std::string& path) { return fs::exists(workspace.root() / path); };
    return exists(pass.log) && std::ranges::all_of(pass.artifacts, exists) ? std::optional(pass) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void save_pass(const stack::Workspace& workspace, const report::StepRecord& step, const std::string& key) {
  write_file_atomic(pass_file(workspace, step.id), key + to_json_text(step));
}

void forget_pass(const stack::Workspace& workspace, const std::string& step_id) {
  remove_tree(pass_file(workspace, step_id));
}

}  // namespace wheelyard::plan
