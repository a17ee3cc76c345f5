#include "stack/package_in_cell.hpp"

namespace wheelyard::stack {
namespace {

Templates step_templates(const Step& step) {
  Templates all{step.command, step.probe};
  for (const auto* list :
       {&step.setup, &step.activate, &step.requirements, &step.requirements_files, &step.report, &step.artifacts}) {
    append(all, *list);
  }
  for (const auto& [name, value] : step.env) all.push_back(value);
  for (const auto& [name, script] : step.env_from) all.push_back(script);
  return all;
}

}  // namespace

Strings PackageInCell::with_run_needs() const {
  Strings packages = resolved->run_closure(name());
  packages.push_back(name());
  return packages;
}

Strings PackageInCell::installed_for(const Test& test) const {
  Strings packages = with_run_needs();
  if (test.replace_needs.empty()) return packages;
  Strings reached{name()};
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const std::string& need : resolved->at(reached[i]).run_needs) {
      if (!test.replace_needs.contains(need)) add_unique(reached, need);
    }
  }
  return filtered(packages, [&](const std::string& package) { return contains(reached, package); });
}

Templates build_templates(const Settings& settings) {
  Templates all = step_templates(settings.build);
  append(all, {settings.build.before, settings.build.output, settings.generated.command});
  // They run in the build's tree, so what they read must be there, and in its key.
  append(all, settings.repair.scripts());
  append(all, settings.library_paths);
  append(all, settings.stub_paths);
  for (const auto& [name, values] : settings.build.config_settings) append(all, values);
  return all;
}

Templates test_templates(const Test& test) {
  Templates all = step_templates(test);
  append(all, test.requires_after);
  return all;
}

Strings placeholder_names(const Templates& templates) {
  Strings names;
  for (const Template& text : templates) {
    for (const std::string& name : text.names()) add_unique(names, name);
  }
  return names;
}

std::string title_of(const Test& test) {
  return test.name.empty() ? "test" : "test:" + test.name;
}

}  // namespace wheelyard::stack
