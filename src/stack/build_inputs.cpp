#include "stack/build_inputs.hpp"

#include "base/error.hpp"
#include "stack/keys.hpp"
#include "stack/path_text.hpp"

namespace wheelyard::stack {
namespace {

bool remove_start(std::string& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.erase(0, start.size());
  return true;
}

}  // namespace

InputGlob parse_input_glob(const Template& written, const Placeholders& values) {
  std::string text = replace_all(written.written(), "\\", "/");
  const bool excludes = remove_start(text, "!");
  const bool is_under_root = remove_start(text, "{root}/");
  if (!is_under_root) remove_start(text, "{source}/");
  const Strings allowed = placeholders_of(Fill::package);
  const auto is_unknown = [&](const std::string& name) { return !contains(allowed, name); };
  if (!filtered(Template(text).names(), is_unknown).empty() || !is_relative_on_every_system(text) ||
      contains(split(text, '/'), "..")) {
    throw UsageError("'" + written.written() + "' is not a glob inside the source or the stack's folder",
                     R"(write it as in "src/**" or "{root}/include/*.h", without '..')");
  }
  return {is_under_root, (excludes ? "!" : "") + Template(text).partial(values)};
}

std::optional<BuildInputs> build_inputs(const Stack& stack, const PackageInCell& package) {
  const Settings& settings = *package.settings;
  if (settings.build.inputs.empty()) return std::nullopt;
  const Placeholders values = stack.placeholders(package.cell(), package.name());
  Strings source;
  Strings root;
  for (const Template& written : settings.build.inputs) {
    InputGlob glob = parse_input_glob(written, values);
    Strings& patterns = glob.is_under_root ? root : source;
    if (patterns.empty() && glob.pattern.starts_with('!')) patterns.emplace_back("**");
    patterns.push_back(std::move(glob.pattern));
  }
  source.push_back((fs::path(settings.source.subdirectory) / "pyproject.toml").generic_string());
  for (const Template& script : settings.build.activate) {
    std::string path = fs::path(script.partial(values)).lexically_normal().generic_string();
    if (remove_start(path, "{source}/")) {
      source.push_back(path);
    } else if (remove_start(path, "{root}/") || (!path.starts_with('{') && is_relative_on_every_system(path))) {
      root.push_back(path);
    }
  }
  return BuildInputs{PathGlobs(source), PathGlobs(root)};
}

}  // namespace wheelyard::stack
