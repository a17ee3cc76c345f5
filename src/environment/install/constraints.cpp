#include "environment/install/constraints.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/net/url.hpp"
#include "environment/install/requirement_lines.hpp"
#include "script/words.hpp"

namespace wheelyard::environment {

Strings constraint_variables(bool is_build) {
  Strings names{"PIP_CONSTRAINT", "UV_CONSTRAINT"};
  if (is_build) append(names, {"PIP_BUILD_CONSTRAINT", "UV_BUILD_CONSTRAINT"});
  return names;
}

Strings as_constraints(const Strings& lines) {
  return mapped(lines, [](const std::string& line) {
    return is_option_line(line) ? line : std::string(constraint_mark) + line.substr(0, line.find(" --hash"));
  });
}

Strings read_constraints(const Environment& environment, bool is_build, const fs::path& project) {
  const Spec& spec = environment.spec();
  const std::vector folders{project, spec.root};
  Strings lines;
  for (const std::string& name : constraint_variables(is_build)) {
    const std::string value = value_of(environment.variables(), name);
    // The machine's own are left to the installer, which has obeyed them when it chose the pins.
    const bool is_asked_for = spec.declared.contains(name) || contains(spec.pass_env, name);
    if (!is_asked_for && value == value_of(environment.activated().before, name)) continue;
    // The installers split the value at spaces, which the path of the stack's folder may have.
    for (const std::string& word : fs::is_regular_file(value) ? Strings{value} : script::split_words(value)) {
      const fs::path path = local_path_of(word);
      const auto* folder = find_first(folders, [&](const fs::path& one) { return fs::is_regular_file(one / path); });
      if (path.empty()) {
        lines.push_back("--constraint " + word);
      } else if (folder) {
        append(lines, read_requirements_file((*folder / path).string()));
      } else if (!spec.container) {  // an image may have the file
        throw Error(fmt::format("{} names {}, which does not exist", name, word),
                    "correct it; with `build.inputs`, name the file there too");
      }
    }
  }
  return as_constraints(lines);
}

}  // namespace wheelyard::environment
