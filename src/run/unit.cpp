#include "run/unit.hpp"

namespace wheelyard::run {
namespace {

void append_templates(stack::Templates& all, const stack::Templates& more) {
  all.insert(all.end(), more.begin(), more.end());
}

stack::Templates step_templates(const stack::Step& step) {
  stack::Templates all{step.command, step.probe};
  for (const auto* list :
       {&step.setup, &step.activate, &step.requirements, &step.requirements_files, &step.report, &step.artifacts}) {
    append_templates(all, *list);
  }
  for (const auto& [name, value] : step.env) all.push_back(value);
  return all;
}

}  // namespace

stack::Templates build_templates(const stack::Settings& settings) {
  stack::Templates all = step_templates(settings.build);
  append_templates(all, {settings.build.before, settings.build.output, settings.generated.command});
  append_templates(all, settings.library_paths);
  append_templates(all, settings.stub_paths);
  for (const auto& [name, values] : settings.build.config_settings) append_templates(all, values);
  return all;
}

stack::Templates test_templates(const stack::Test& test) {
  stack::Templates all = step_templates(test);
  append_templates(all, test.requires_after);
  return all;
}

Strings placeholder_names(const stack::Templates& templates) {
  Strings names;
  for (const stack::Template& text : templates) {
    for (const std::string& name : text.names()) add_unique(names, name);
  }
  return names;
}

std::vector<const stack::Test*> tests_of(const stack::Settings& settings) {
  std::vector<const stack::Test*> tests;
  for (const stack::Test& test : settings.tests) {
    const bool says_how = !test.imports.empty() || !test.command.empty() || !test.probe.empty() || !test.report.empty();
    if (!settings.source_only && (settings.is_built() || says_how)) tests.push_back(&test);
  }
  return tests;
}

std::string title_of(const stack::Test& test) {
  return test.name.empty() ? "test" : "test:" + test.name;
}

}  // namespace wheelyard::run
