#include "stack/template_paths.hpp"

#include <string>

namespace wheelyard::stack {
namespace {

// Installers take these for a comment, an escape, a marker, extras, a variable, a URL or an option.
bool confuses_installers(const std::string& path) {
  return fs::path(path).is_absolute() && (path.find_first_of("#%;[]$@?'\" \t\r\n") != std::string::npos);
}

// A path that starts the line is made relative, which leaves out the folders above the stack. Unlike a URL, it can
// still have extras after it.
std::string requirement_text(const Template& requirement, const fs::path& folder, Placeholders values) {
  const std::string& written = requirement.written();
  for (auto& [name, value] : values) {
    if (!confuses_installers(value)) continue;
    const std::string placeholder = "{" + name + "}";
    if (mentions_any(written, {"file://" + placeholder, "file:///" + placeholder})) {
      value = percent_encode(fs::path(value).generic_string(), "/:");
    } else if (written.starts_with(placeholder) || written.starts_with("-e " + placeholder)) {
      const fs::path relative = fs::relative(value, folder);
      if (!relative.empty()) value = "./" + relative.generic_string();
    }
  }
  return requirement.text(values);
}

}  // namespace

std::vector<fs::path> files_named_by(const Template& glob, const fs::path& folder, Placeholders values) {
  for (auto& [name, value] : values) {
    value = replace_all(replace_all(replace_all(value, "[", "[[]"), "*", "[*]"), "?", "[?]");
  }
  return files_matching(folder, glob.text(values));
}

Strings requirement_texts(const Templates& requirements, const fs::path& folder, const Placeholders& values) {
  return mapped(requirements, [&](const Template& each) { return requirement_text(each, folder, values); });
}

}  // namespace wheelyard::stack
