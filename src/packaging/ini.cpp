#include "packaging/ini.hpp"

#include "base/text/text.hpp"

namespace wheelyard::packaging {

void read_ini(std::string_view file, IniFile& sections) {
  std::string section;
  std::string* value = nullptr;
  for (const std::string& line : split_lines(file)) {
    const std::string_view text = trim(line);
    if (text.empty() || text[0] == '#' || text[0] == ';') continue;
    if (value != nullptr && (line[0] == ' ' || line[0] == '\t')) {
      value->append(" ").append(text);
    } else if (text[0] == '[') {
      section = text.substr(1, text.size() - 2);
      value = nullptr;
    } else if (const size_t separator = text.find_first_of("=:"); separator != std::string_view::npos) {
      value = &sections[section][replace_all(to_lower(trim(text.substr(0, separator))), "_", "-")];
      *value = trim(text.substr(separator + 1));
    }
  }
}

}  // namespace wheelyard::packaging
