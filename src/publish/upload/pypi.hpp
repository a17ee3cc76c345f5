#pragma once

// Uploading wheels to PyPI, or to a server with the same upload API.

#include <vector>

#include "publish/outcome.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

struct PypiOptions {
  std::string upload_url;  // empty: PyPI's
  std::string index_url;   // where the server lists its files; empty: derived from the upload URL
  uint64_t max_size = 0;   // 0: PyPI's default on PyPI, and no limit elsewhere
  OnExisting on_existing = OnExisting::refuse;
  bool dry_run = false;
};

// Uploads dependencies first, once every wheel has passed every check: the API cannot undo an upload.
PublishResult upload_to_pypi(const std::vector<WheelFile>& wheels, const PypiOptions& options);

// Where a server with that upload URL lists its files, ending in "/".
std::string simple_index_url(const std::string& upload_url);

}  // namespace wheelyard::publish
