#include "plan/passed_tests.hpp"

#include <algorithm>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/os/system.hpp"
#include "base/text/json.hpp"
#include "base/version.hpp"
#include "environment/install/requirement_lines.hpp"
#include "environment/machine/machine.hpp"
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

bool is_path_or_url(const std::string& line) {
  if (line.find_first_of("/\\") != std::string::npos) return true;
  if (!line.starts_with('-')) return !environment::parse_requirement_line(line);
  return matches_any({"-[efi]*", "--editable*", "--find-links*", "--index-url*", "--extra-index-url*"}, line);
}

// Whether the variable tells the installer where to look, behind the back of the index settings that are watched.
bool steers_installer(const stack::TemplateMap::value_type& variable) {
  const std::string& name = variable.first;
  return (name.starts_with("PIP_") || name.starts_with("UV_")) &&
         mentions_any(name, {"INDEX", "FIND_LINKS", "CONSTRAINT", "OVERRIDE", "CONFIG_FILE", "REQUIREMENT"});
}

bool depends_only_on_its_inputs(const stack::Settings& settings, const stack::Test& test, const Strings& requirements) {
  stack::Templates scripts = test.report;
  scripts.push_back(test.command);
  for (const auto& [name, value] : test.env) scripts.push_back(value);
  return test.probe.empty() && !test.needs_hardware && test.devices.empty() && test.mounts.empty() &&
         test.container_options.empty() && test.setup.empty() && test.activate.empty() && test.requires_after.empty() &&
         test.env_from.empty() && settings.secrets.empty() && std::ranges::none_of(requirements, is_path_or_url) &&
         std::ranges::none_of(scripts, names_outside_path) && std::ranges::none_of(test.env, steers_installer) &&
         std::ranges::none_of(test.requirements, names_outside_path);
}

// The variables that the test gets from wheelyard's environment without being asked for.
void add_inherited_variables(cache::Inputs& inputs, const stack::Test& test) {
  // These differ between two logins, and count only for a test that names them.
  static const Strings of_session =
      split("TERM SHELL SSH_* XDG_* TMPDIR TMP TEMP *_proxy *_PROXY LC_TERMINAL* RUNNER_TRACKING_ID", ' ');
  const std::string written = join(mapped(test_templates(test), &stack::Template::written), "\n");
  const Variables inherited = test.image.empty() ? environment::host_machine()->base_variables()
                                                 : Variables{{"USER", get_env("USER").value_or("")}};
  for (const auto& [name, value] : inherited) {
    if (matches_any(of_session, name) && written.find(name) == std::string::npos) continue;
    inputs.add_opaque("inherited " + name, "=" + without_credentials(value));
    if (!steers_installer({name, {}})) continue;
    for (const std::string& file : split(value, ' ')) {
      inputs.add_opaque("installer's file " + file, try_read_file(local_path_of(file)).value_or(""));
    }
  }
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
  inputs.add_list("indexes", mapped(resolver.sources().indexes(*step.package.settings).places(), without_credentials));
  add_inherited_variables(inputs, *step.test);
  return inputs.unresolved().empty() ? std::optional(inputs.key()) : std::nullopt;
}

std::optional<report::StepRecord> find_pass(const stack::Workspace& workspace, const PlannedStep& step,
                                            const std::string& key, Stamper& stamper) {
  const fs::path file = pass_file(workspace, step.id);
  const std::string text = try_read_file(file).value_or("");
  if (!text.starts_with(key)) return std::nullopt;
  try {
    return decode_json(text.substr(key.size()), file.string(), [&](const Json& json) {
      report::StepRecord pass = report::parse_step(dump_json(json.at("step")), file.string());
      const auto exists = [&](const std::string& path) { return fs::exists(workspace.root() / path); };
      const bool counts = exists(pass.log) && std::ranges::all_of(pass.artifacts, exists) &&
                          stamper.are_current(json.at("stamps").get<Stamps>(), *step.package.settings);
      return counts ? std::optional(pass) : std::nullopt;
    });
  } catch (const Error&) {
    return std::nullopt;
  }
}

void save_pass(lock::InputResolver& resolver, const PlannedStep& step, const report::StepRecord& record,
               const std::string& key, const Watches& watches) {
  const auto stamps = Stamper(resolver.sources()).take(watches, *step.package.settings, record.started_ms);
  if (!stamps) return;
  write_file_atomic(pass_file(stack::Workspace(resolver.stack()), step.id),
                    key + dump_json({{"stamps", *stamps}, {"step", parse_json(to_json_text(record), "a step")}}));
}

void forget_pass(const stack::Workspace& workspace, const std::string& step_id) {
  remove_tree(pass_file(workspace, step_id));
}

}  // namespace wheelyard::plan
