#pragma once

// Requirements are the lines of a requirements file: PEP 508 text, paths, URLs, and options such as --extra-index-url.

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/net/download.hpp"
#include "packaging/index_settings.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::environment {

// Reads a file by its path; nothing if it is missing.
using FileReader = std::function<std::optional<std::string>(const std::string&)>;

// The lines of a file without comments, and with the files that it includes. `read` defaults to the disk.
Strings read_requirements_file(const std::string& path, const FileReader& read = {});

// Leaves out the requirements on these projects.
Strings without_projects(const Strings& requirements, const Strings& projects);

struct ResolveRequest {
  Strings requirements;
  Strings provided;  // projects that the stack supplies: they get no pin
  packaging::Interpreter target;
  packaging::IndexSettings indexes;
  // An answer from remote indexes that is at most this old is reused; 0 always asks.
  std::chrono::seconds max_age{600};
};

// Sorted "name==version" lines for the requirements and all that they need. It runs on the host, for any target, and
// at once if there is nothing to resolve. Lines that name a path or URL are their own pin, and are left out.
Strings resolve_requirements(const ResolveRequest& request, const FetchOptions& options);
// The last answer to the same request, of any age, without asking: for planning.
std::optional<Strings> remembered_resolution(const ResolveRequest& request, const fs::path& cache);

}  // namespace wheelyard::environment
