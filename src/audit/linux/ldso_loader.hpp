#pragma once

// What ld.so would load once the wheel and its providers are installed: breadth first, by RPATH and RUNPATH. `check`
// uses it. Unlike AuditwheelLoader, it never looks at this machine.

#include <optional>
#include <string>
#include <vector>

#include "audit/graph/loader.hpp"
#include "audit/policy.hpp"

namespace wheelyard::audit {

// What the most portable of a wheel's tags lets it take from the system.
struct TagPolicy {
  Libc libc = Libc::glibc;
  std::string arch;
  Policy policy;
  bool from_tag = false;  // false for a plain "linux" tag, which is held to the newest policy
};

// Nothing if the wheel has no binary for an architecture with a policy.
std::optional<TagPolicy> tag_policy_of(const wheel::Contents& contents);

class LdsoLoader final : public Loader {
 public:
  // `provided` has patterns of libraries that users have. The contents and the providers must outlive the loader.
  LdsoLoader(const wheel::Contents& contents, const Packages& providers, TagPolicy policy, Strings provided,
             unsigned threads);

  std::vector<Graph> trace_wheel() override;

 private:
  struct Candidate {
    const Library* library;
    bool on_search_path;
  };

  Strings needed_names(const Graph& graph, const Library& library) override;
  void locate(const Graph& graph, Need& need) override;

  std::vector<Candidate> candidates_for(const Graph& graph, const Library& requester, const std::string& name);
  const Library* with_soname(const std::string& name);

  TagPolicy policy_;
  Strings provided_;
  unsigned threads_;
};

}  // namespace wheelyard::audit
