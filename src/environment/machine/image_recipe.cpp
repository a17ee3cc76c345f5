// Builds images from Dockerfiles. An image's tag is a digest of its inputs, so an unchanged one is never built again.

#include <fmt/core.h>

#include <set>

#include "base/io/hash.hpp"
#include "base/os/interrupt.hpp"
#include "base/text/json.hpp"
#include "base/text/path_globs.hpp"
#include "environment/machine/engine.hpp"
#include "environment/machine/image_reference.hpp"
#include "script/words.hpp"

namespace wheelyard::environment {
namespace {

std::string context_pattern(std::string_view written) {
  return fs::path(written).relative_path().lexically_normal().generic_string();
}

// Patterns for the files of the context that a Dockerfile reads. When in doubt, they match everything.
Strings copied_patterns(const std::string& dockerfile) {
  std::string text;
  for (const std::string& line : split_lines(dockerfile)) {
    const std::string_view code = trim(line);
    if (code.starts_with('#')) continue;
    text += code.ends_with('\\') ? std::string(code.substr(0, code.size() - 1)) + " " : std::string(code) + "\n";
  }
  Strings patterns;
  for (const std::string& line : split_lines(text)) {
    const Strings words = script::split_words(line);
    const std::string verb = words.empty() ? "" : to_lower(words[0]);
    for (const std::string& word : words) {
      if (word.starts_with("--mount=") &&
          (word.find("type=bind") != std::string::npos || word.find("type=") == std::string::npos))
        return {"**"};
    }
    if ((verb != "copy" && verb != "add") || line.find("--from=") != std::string::npos) continue;
    for (size_t i = 1; i + 1 < words.size(); ++i) {
      if (words[i].starts_with("--")) continue;
      if (words[i].find_first_of("$\"'") != std::string::npos) return {"**"};
      patterns.push_back(context_pattern(words[i]));
    }
  }
  return patterns;
}

PathGlobs ignored_files(const ImageRecipe& recipe) {
  auto text = try_read_file(recipe.dockerfile.string() + ".dockerignore");
  if (!text) text = try_read_file(recipe.context / ".dockerignore");
  Strings patterns;
  for (const std::string& line : split_lines(text.value_or(""))) {
    const std::string_view rule = trim(line);
    if (rule.empty() || rule.starts_with('#')) continue;
    patterns.push_back(rule.starts_with('!') ? "!" + context_pattern(rule.substr(1)) : context_pattern(rule));
  }
  return PathGlobs(patterns);
}

std::set<std::string> copied_files(const ImageRecipe& recipe, const Strings& patterns) {
  std::set<std::string> files;
  if (patterns.empty()) return files;
  const PathGlobs copied(patterns);
  const PathGlobs ignored = ignored_files(recipe);
  const fs::path context = recipe.context.lexically_normal();
  for (fs::recursive_directory_iterator entry(context), end; entry != end; ++entry) {
    check_interrupt();
    const fs::path& path = entry->path();
    if (path.filename() == ".git" || path.filename() == ".wheelyard" || contains(recipe.left_out, path)) {
      entry.disable_recursion_pending();
      continue;
    }
    const std::string name = path.lexically_relative(context).generic_string();
    if (!copied.selects(name) || ignored.selects(name)) continue;
    if (entry->is_symlink()) files.insert(name + " link " + fs::read_symlink(path).string());
    if (!entry->is_regular_file()) continue;
    const bool executable = (entry->status().permissions() & fs::perms::owner_exec) != fs::perms::none;
    files.insert(fmt::format("{} {} {}", name, executable, file_sha256_hex(path)));
  }
  return files;
}

}  // namespace

std::string image_name(const ImageRecipe& recipe) {
  const std::string dockerfile = with_context(
      "the Dockerfile", [&] { return read_file(recipe.dockerfile); },
      "check `dockerfile`: it is relative to the stack file");
  if (!fs::is_directory(recipe.context)) {
    throw Error("the image's context " + recipe.context.string() + " is not a folder", "check `context`");
  }
  const Json content = {1, dockerfile, recipe.args, copied_files(recipe, copied_patterns(dockerfile))};
  return fmt::format("{}:{}-{}", recipe.repository, recipe.arch, sha256_hex(dump_json(content, -1)).substr(0, 16));
}

Image build_image(const Engine& engine, const ImageRecipe& recipe, Log* log, bool fresh) {
  const std::string name = image_name(recipe);
  if (auto image = fresh ? std::nullopt : find_image(engine, name, recipe.arch)) return *image;
  // Pull only from a registry that the user named. On Docker Hub, anybody could own the default name.
  if (const auto reference = ImageReference::parse(name);
      !fresh && reference.names_registry && reference.registry != "localhost") {
    try {
      return pull_image(engine, name, recipe.arch, log, 0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is not in the registry, so it is built
    }
  }
  Strings argv = engine.command({"build", "--file", recipe.dockerfile.string(), "--tag", name});
  if (fresh) argv.emplace_back("--no-cache");
  if (needs_emulation(recipe.arch)) argv.insert(argv.end(), {"--platform", engine_platform(recipe.arch)});
  for (const auto& [key, value] : recipe.args) argv.insert(argv.end(), {"--build-arg", key + "=" + value});
  argv.push_back(recipe.context.string());
  if (log != nullptr) log->line("$ " + command_line(argv));
  with_context("cannot build the image " + name,
               [&] { run_checked({.argv = argv, .log = log}, "correct " + recipe.dockerfile.string()); });
  if (auto image = find_image(engine, name, recipe.arch)) return *image;
  throw Error(fmt::format("the image {} was built, but {} does not have it for {}", name, engine.name,
                          engine_platform(recipe.arch)),
              "check the architecture of its FROM image, and that the builder loads its results into the engine");
}

}  // namespace wheelyard::environment
