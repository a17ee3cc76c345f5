#include "packaging/settings_files.hpp"

namespace wheelyard::packaging {
namespace {

fs::path home_in(const Variables& variables) {
  return value_of(variables, on_windows ? "USERPROFILE" : "HOME", "/");
}

fs::path user_settings_folder(const Variables& variables) {
  return value_of(variables, on_windows ? "APPDATA" : "XDG_CONFIG_HOME", (home_in(variables) / ".config").string());
}

}  // namespace

std::vector<fs::path> pip_settings_files(const Variables& variables) {
  const fs::path named = value_of(variables, "PIP_CONFIG_FILE");
  if (named == (on_windows ? "nul" : "/dev/null")) return {};
  const fs::path name = on_windows ? "pip/pip.ini" : "pip/pip.conf";
  const fs::path home = home_in(variables);
  std::vector<fs::path> files;
  const std::string shared = value_of(variables, on_windows ? "PROGRAMDATA" : "XDG_CONFIG_DIRS", "/etc/xdg");
  for (const std::string& folder : split(shared, list_separator)) files.push_back(folder / name);
  if (!on_windows) files.emplace_back("/etc/pip.conf");
  if (std::error_code ignored; fs::is_regular_file(named, ignored)) {
    files.push_back(named);
  } else if (on_windows) {
    files.insert(files.end(), {home / name, user_settings_folder(variables) / name});
  } else {
    files.insert(files.end(), {home / ".pip/pip.conf", home / "Library/Application Support" / name,
                               user_settings_folder(variables) / name});
  }
  return files;
}

std::vector<fs::path> uv_settings_files(const Variables& variables) {
  if (const std::string named = value_of(variables, "UV_CONFIG_FILE"); !named.empty()) return {named};
  if (!value_of(variables, "UV_NO_CONFIG").empty()) return {};
  const fs::path shared = on_windows ? value_of(variables, "PROGRAMDATA") : "/etc";
  return {shared / "uv/uv.toml", user_settings_folder(variables) / "uv/uv.toml"};
}

}  // namespace wheelyard::packaging
