#include "environment/provision/caller_variables.hpp"

#include "base/memo.hpp"
#include "base/os/system.hpp"

namespace wheelyard::environment {
namespace {

// Without its own libpython, an interpreter either does not start, or runs that of the system.
bool needs_library_folder(const std::string& python, const std::string& folder) {
  const auto version_with = [&](const Variables& variables) {
    return run_process({.argv = {python, "-IS", "-c", "import sys; print(sys.version)"},
                        .variables = overlay(host_machine()->base_variables(), variables)})
        .out;
  };
  return version_with({}) != version_with({{"LD_LIBRARY_PATH", folder}});
}

}  // namespace

Variables proxies_for(const ContainerSpec& container) {
  const bool has_own_loopback = !mentions_any(join(container.options, "="), {"--network=host", "--net=host"});
  Variables proxies;
  for (const auto& [name, value] : current_variables()) {
    if (!contains(Strings{"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"}, to_lower(name))) continue;
    const std::string host = value.substr(value.substr(0, value.find_last_not_of('/')).find_last_of("@/") + 1);
    const bool is_loopback = matches_any({"localhost", "localhost[:/]*", "127.*", "[[]::1]*"}, host);
    if (!is_loopback || !has_own_loopback || to_lower(name) == "no_proxy") proxies[name] = value;
  }
  return proxies;
}

std::string library_folder_of_python(const std::string& python) {
  static Memo<std::string> folders;
  return folders.get(python, [&] {
    std::error_code ignored;
    const fs::path own = fs::canonical(python, ignored).parent_path().parent_path() / "lib";
    for (const std::string& entry : split(get_env("LD_LIBRARY_PATH").value_or(""), ':')) {
      if (entry.starts_with('/') && fs::equivalent(entry, own, ignored) && needs_library_folder(python, entry))
        return entry;
    }
    return std::string();
  });
}

}  // namespace wheelyard::environment
