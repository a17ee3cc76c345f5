// Two major versions of a runtime can be in one process, but share no state: the streams, handles and threads of one
// mean nothing to the other.

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "audit/policy.hpp"
#include "base/text/posix_path.hpp"
#include "check/library_name.hpp"
#include "check/neighbours.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

bool keeps_process_state(const std::string& stem) {
  // Besides the runtimes that a repair shares, the libraries whose handles are passed around.
  static const Strings others = {"cublas",   "cublaslt", "cudnn",   "cufft",   "curand", "cusolver",
                                 "cusparse", "cupti",    "rocblas", "hipblas", "miopen", "amdhip"};
  return contains(others, stem) || audit::is_runtime("lib" + stem + ".so");
}

struct RuntimeUse {
  const Library* user;
  std::string name;
  std::string major;
};

}  // namespace

void runtime_versions(const JudgedWheel& wheel, Reporter& report) {
  for (const Graph& graph : wheel.graphs) {
    // A wheel may have a module for each version and import only one, so each root is judged alone.
    for (const Library* root : graph.roots()) {
      std::map<std::string, RuntimeUse> first_uses;
      for (const Library* user : loaded_with(graph, *root)) {
        for (const std::string& needed : user->binary->needed) {
          const std::string name = posix::name_of(needed);
          const auto numbered = numbered_name(name);
          if (!numbered || !keeps_process_state(numbered->stem)) continue;
          const RuntimeUse& first =
              first_uses.try_emplace(numbered->stem, RuntimeUse{user, name, numbered->major}).first->second;
          if (first.major == numbered->major) continue;
          report.add({.is_error = false,
                      .kind = Kind::library,
                      .file = root->name,
                      .message = fmt::format("loads two versions of one runtime: {} for {}, and {} for {}", first.name,
                                             wheel.label_of(*first.user), name, wheel.label_of(*user)),
                      .hint = "build the wheel and its providers with the same major version of the toolkit",
                      .cause = fmt::format("loads both {} and {}", first.name, name)});
        }
      }
    }
  }
}

}  // namespace wheelyard::check::rules
