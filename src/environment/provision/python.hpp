#pragma once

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

// As in python3.13t or pypy3.11, which is also the name of its library's folder.
std::string program_name(const std::string& name);

// The Python `name` on the PATH of `variables`, else in /opt/python, pyenv, conda or uv. An empty name takes any.
// Windows keeps Pythons of several architectures side by side, so there a non-empty `arch` must match too.
std::optional<Python> try_find_python(const Machine& machine, const Variables& variables, const std::string& name,
                                      const std::string& arch = {});
// The same; the error lists the places searched and the versions seen.
Python find_python(const Machine& machine, const Variables& variables, const std::string& name,
                   const std::string& arch = {});
// On this machine. The answer is remembered.
std::optional<Python> try_find_host_python(const std::string& name, const std::string& arch = {});
Python find_host_python(const std::string& name, const std::string& arch = {});

}  // namespace wheelyard::environment
