#pragma once

// Finds an installed Python of a given version, on the host or in a container.

#include <optional>
#include <string>

#include "environment/machine/machine.hpp"

namespace wheelyard::environment {

struct Python {
  std::string path;      // never that of a virtual environment or a shim
  std::string name;      // as in the matrix: 3.12, 3.13t, pypy3.11
  std::string version;   // 3.12.1
  std::string identity;  // version, ABI and build in one line, without a path: for cache keys
};

// The program of a Python, as in python3.13t or pypy3.11. Its folder under lib/ has the same name.
std::string python_program_name(const std::string& name);

// Looks on the PATH of `variables`, and then in /opt/python, pyenv, conda and uv. An empty `name` accepts any version.
// Windows has Pythons of several architectures side by side, so there a non-empty `arch` must match too.
std::optional<Python> try_find_python(const Machine& machine, const Variables& variables, const std::string& name,
                                      const std::string& arch = {});
// The same; the error lists the places searched and the versions seen.
Python find_python(const Machine& machine, const Variables& variables, const std::string& name,
                   const std::string& arch = {});
// The same on the host, with the caller's variables. The result is cached.
std::optional<Python> try_find_host_python(const std::string& name, const std::string& arch = {});
Python find_host_python(const std::string& name, const std::string& arch = {});

}  // namespace wheelyard::environment
