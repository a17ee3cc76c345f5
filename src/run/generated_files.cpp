#include "run/generated_files.hpp"

#include <fmt/core.h>

#include <set>

namespace wheelyard::run {
namespace {

// Without a newline at its end.
std::string file_difference(const fs::path& folder, const std::string& before, const std::string& after) {
  constexpr size_t most_lines = 60;
  const auto existing = [&](const std::string& path) { return fs::exists(folder / path) ? path : "/dev/null"; };
  const Process diff{.argv = {"git", "diff", "--no-index", "--no-color", "--no-ext-diff", "--no-prefix", "--",
                              existing(before), existing(after)},
                     .folder = folder};
  Strings lines = split_lines(run_process(diff).out);
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("diff ") || line.starts_with("index "); });
  if (lines.size() > most_lines) {
    lines[most_lines] = fmt::format("... and {} more", count_of(lines.size() - most_lines, "line"));
    lines.resize(most_lines + 1);
  }
  return mask_secrets(join(lines, "\n"));
}

}  // namespace

void check_generated_files(StepContext& step, StepEnvironment& site) {
  const stack::Generated& generated = step.unit.settings->generated;
  if (generated.command.empty()) return;
  const fs::path folder = step.folder();
  const fs::path copy = step.run.resolver.sources().materialize(step.unit, folder / "generated", source::Reuse::nothing,
                                                                step.log().get());
  stack::Placeholders values = site.values();
  values["source"] = copy.string();
  environment::Environment& environment = site.environment();
  const fs::path inside = copy / step.unit.settings->source.subdirectory;
  environment.require(
      environment.run_script(generated.command.script(step.unit.settings->build.shell, values), {.folder = inside}),
      "generated.command");

  std::set<std::string> files;
  for (const std::string& pattern : generated.files) {
    bool found = false;
    for (const fs::path& root : {site.source(), copy}) {
      for (const fs::path& file : files_matching(root, pattern)) {
        files.insert(file.lexically_relative(root).generic_string());
        found = true;
      }
    }
    if (!found) {
      throw Error(fmt::format("the generated file {} is not in the source, and the command did not write it", pattern),
                  "correct 'generated.files', which are relative to the source");
    }
  }

  Strings drifted;
  for (const std::string& file : files) {
    const fs::path before = site.source() / file;
    const fs::path after = copy / file;
    if (fs::exists(before) && fs::exists(after) && read_file(before) == read_file(after)) continue;
    drifted.push_back(file);
    const std::string difference = file_difference(folder, before.lexically_relative(folder).generic_string(),
                                                   after.lexically_relative(folder).generic_string());
    step.log()->line(difference);
    for (const std::string& line : split_lines(difference)) step.record.excerpt.push_back(line);
    if (!fs::exists(after)) continue;
    const fs::path kept = step.run.workspace.artifacts(step.planned.id) / file;
    write_file_atomic(kept, InputFile(after));
    step.record.artifacts.push_back(step.run.workspace.relative(kept));
  }
  if (!drifted.empty()) {
    throw Error(fmt::format("{} out of date: {}", drifted.size() == 1 ? "a generated file is" : "generated files are",
                            join(drifted, ", ")),
                "commit the new copy, which was kept as an artifact");
  }
  remove_tree(folder / "generated");
}

}  // namespace wheelyard::run
