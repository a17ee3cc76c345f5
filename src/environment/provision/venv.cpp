#include "environment/provision/venv.hpp"

#include "environment/data/make_venv.py.hpp"

namespace wheelyard::environment {

fs::path installer_cache(const fs::path& cache) {
  return fs::absolute(cache) / "installer";
}

fs::path programs_of_venv(const fs::path& folder) {
  return folder / (on_windows ? "Scripts" : "bin");
}

fs::path python_of_venv(const fs::path& folder) {
  return programs_of_venv(folder) / (on_windows ? "python.exe" : "python");
}

Strings venv_command(const Python& python, const fs::path& folder, const fs::path& cache) {
  return {python.path, "-I", "-c", std::string(data::make_venv_py), folder.string(), installer_cache(cache).string()};
}

}  // namespace wheelyard::environment
