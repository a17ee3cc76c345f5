#include "run/steps/build_generated_files.hpp"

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

void check_generated_files(const StepArgs& step, StepEnvironment& environment) {
  const stack::Generated& generated = step.package.settings->generated;
  if (generated.command.empty()) return;
  const fs::path folder = step.folder();
  const fs::path copy = step.resolver.sources().write_out(step.package, folder / "generated", source::Reuse::nothing,
                                                          step.log.file().get());
  stack::Placeholders values = environment.values();
  values["source"] = copy.string();
  environment::Environment& runner = environment.runner();
  const fs::path inside = copy / step.package.settings->source.subdirectory;
  runner.require(
      runner.run_script(generated.command.script(step.package.settings->build.shell, values), {.folder = inside}),
      "generated.command");

  std::set<std::string> files;
  for (const std::string& pattern : generated.files) {
    bool found = false;
    for (const fs::path& root : {environment.source(), copy}) {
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

  Strings outdated;
  for (const std::string& file : files) {
    const fs::path before = environment.source() / file;
    const fs::path after = copy / file;
    if (fs::exists(before) && fs::exists(after) && read_file(before) == read_file(after)) continue;
    outdated.push_back(file);
    const std::string difference = file_difference(folder, before.lexically_relative(folder).generic_string(),
                                                   after.lexically_relative(folder).generic_string());
    step.log.line(difference);
    for (const std::string& line : split_lines(difference)) step.log.record().excerpt.push_back(line);
    if (!fs::exists(after)) continue;
    const fs::path kept = step.workspace.artifacts(step.id) / file;
    write_file_atomic(kept, InputFile(after));
    step.log.record().artifacts.push_back(step.workspace.relative(kept));
  }
  if (!outdated.empty()) {
    throw Error(fmt::format("{} out of date: {}", outdated.size() == 1 ? "a generated file is" : "generated files are",
                            join(outdated, ", ")),
                "commit the new copy, which was kept as an artifact");
  }
  remove_tree(folder / "generated");
}

}  // namespace wheelyard::run
