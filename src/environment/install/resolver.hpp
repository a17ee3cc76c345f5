#pragma once

// Resolves requirements to exact versions, for the lock.

#include <chrono>
#include <functional>
#include <optional>

#include "base/net/download.hpp"
#include "environment/install/requirement_lines.hpp"
#include "environment/provision/python.hpp"
#include "packaging/index_settings.hpp"
#include "packaging/interpreter.hpp"

namespace wheelyard::environment {

// For how long an answer from remote indexes is reused.
inline constexpr std::chrono::seconds recent_answer_age{600};

struct ResolveRequest {
  Strings requirements;
  Strings provided;  // projects that the stack supplies: they get no pin
  packaging::Interpreter target;
  packaging::IndexSettings indexes;
  // A cached result from remote indexes is reused up to this age. With 0 it is never reused.
  std::chrono::seconds max_age = recent_answer_age;
  // Tried before pip, which downloads every wheel each time that it resolves. It gives nothing unless the pins are sure
  // to be pip's.
  std::function<std::optional<Strings>()> shortcut = nullptr;
  // Obtains a Python of the target's version for this machine, where the stack has asked for that. May be empty.
  std::function<Python()> obtain_python;
};

// Sorted "name==version" lines for the requirements and all their dependencies. It runs on the host, whatever the
// target, and starts no program if there is nothing to resolve. Lines that name a path or URL need no pin, and are left
// out.
Strings resolve_requirements(const ResolveRequest& request, const FetchOptions& options);
// The cached result of the same request, however old. `plan` uses this, so that it needs no network.
std::optional<Strings> remembered_resolution(const ResolveRequest& request, const fs::path& cache);

}  // namespace wheelyard::environment
