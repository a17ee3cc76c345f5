#include "audit/linux/verdict.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "base/text/text.hpp"

namespace wheelyard::audit {
namespace {

// The wheel's binaries, and the libraries that a repair would add to them.
Libraries binaries_after_repair(const Survey& survey, const Assessment& assessment) {
  Libraries binaries = survey.binaries;
  for (const auto& [name, library] : assessment.externals) {
    if (library != nullptr) binaries.push_back(library);
  }
  return binaries;
}

Assessment assess(const Survey& survey, const Policy& policy) {
  Assessment assessment;
  for (const Graph& graph : survey.graphs) {
    for (const Need& need : needs_beyond_policy(graph, policy)) {
      const bool shipped = need.library != nullptr && !need.library->on_build_machine();
      if (!shipped && !need.is_left_out()) assessment.externals[need.name] = need.library;
    }
    for (const Blocker& blocker : forbidden_symbols(graph.root().name, *graph.root().binary, policy)) {
      if (graph.find(graph.root(), blocker.library)->is_left_out()) continue;
      assessment.forbidden_symbols[blocker.library].insert(blocker.symbols.begin(), blocker.symbols.end());
    }
  }
  for (const Library* file : binaries_after_repair(survey, assessment)) {
    for (const binary::SymbolVersion& version : file->binary->versions) {
      if (!version.library.empty() && !is_dynamic_loader(version.library))
        assessment.versions[version.library].insert(version.name);
    }
  }
  for (const Blocker& blocker : unversioned_needs(survey, assessment, policy))
    assessment.forbidden_symbols[blocker.library].insert(blocker.symbols.begin(), blocker.symbols.end());
  return assessment;
}

// The lowest rank for which `holds` is true, or else `count`.
template <class Predicate>
size_t first_rank(size_t count, Predicate&& holds) {
  size_t rank = 0;
  while (rank < count && !holds(rank)) ++rank;
  return rank;
}

// A stricter policy bundles more libraries, which may need newer symbols. So each policy is tried with its own set.
void judge_versions(const Survey& survey, Verdict& verdict) {
  verdict.rank_by_versions = verdict.linux_rank + 1;
  for (size_t rank = verdict.linux_rank; rank-- > 0;) {
    const size_t by_versions = first_rank(verdict.linux_rank, [&](size_t other) {
      return std::ranges::all_of(verdict.assessments[rank].versions, [&](const auto& library) {
        return std::ranges::all_of(
            library.second, [&](const std::string& version) { return survey.policies[other].allows_version(version); });
      });
    });
    if (std::max(rank, by_versions) >= verdict.rank_by_versions) continue;
    verdict.rank_by_versions = std::max(rank, by_versions);
    verdict.versions_assessment = rank;
  }
}

void judge_isa(const Survey& survey, Verdict& verdict) {
  const auto judge_one = [&](const Library& library, size_t allowed_from) {
    if (library.binary->platform.isa_level == 1) return;
    verdict.rank_by_isa = std::max(verdict.rank_by_isa, allowed_from);
    if (allowed_from < verdict.linux_rank) return;
    add_unique(verdict.isa_faults, fmt::format("{} needs the x86_64_v{} instruction set", library.name,
                                               library.binary->platform.isa_level));
  };
  for (const Graph& graph : survey.graphs) judge_one(graph.root(), verdict.linux_rank);
  // A library that a later policy takes from the system only rules out the earlier ones.
  for (const auto& external : verdict.assessments.front().externals) {
    const auto allows = [&](size_t rank) { return survey.policies[rank].allows_library(external.first); };
    if (const Library* library = external.second) judge_one(*library, first_rank(verdict.linux_rank, allows));
  }
}

void judge_legacy_builds(const Survey& survey, Verdict& verdict) {
  for (const Library* file : survey.binaries) {
    const int major = module_python_major(*file->binary, file->name);
    if (major == 0) continue;
    for (const binary::Symbol& symbol : file->binary->imports) {
      verdict.uses_pyfpe |=
          symbol.name == "PyFPE_jbuf" || symbol.name == "PyFPE_dummy" || symbol.name == "PyFPE_counter";
      verdict.uses_ucs2 |= major == 2 && symbol.name.find("PyUnicodeUCS2_") != std::string::npos;
    }
  }
}

}  // namespace

std::string Blocker::describe() const {
  constexpr size_t shown = 3;
  std::string what = join(std::span(symbols).first(std::min(symbols.size(), shown)), ", ");
  if (symbols.size() > shown) what += fmt::format(" and {} more", symbols.size() - shown);
  if (!version.empty()) what = what.empty() ? version : fmt::format("{} ({})", what, version);
  return fmt::format("{} needs {} from {}{}", file, what, library, reason.empty() ? "" : ", " + reason);
}

Needs needs_beyond_policy(const Graph& graph, const Policy& policy) {
  Needs reached;
  std::set<const Need*> seen;
  const auto visit = [&](const Library& library) {
    for (const std::string& name : library.binary->needed) {
      const Need* need = graph.find(library, name);
      if (need->state == Need::State::system || policy.allows_library(name)) continue;
      if (seen.insert(need).second) reached.emplace_back(*need);
    }
  };
  visit(graph.root());
  for (size_t visited = 0; visited < reached.size();) {
    const Need& next = reached[visited++];
    if (next.state == Need::State::found && next.library->binary != nullptr) visit(*next.library);
  }
  return reached;
}

std::vector<Blocker> too_recent_versions(const std::string& file, const binary::Binary& binary, const Policy& policy) {
  std::vector<Blocker> found;
  for (const binary::SymbolVersion& version : binary.versions) {
    if (version.library.empty() || is_dynamic_loader(version.library) || policy.allows_version(version.name)) continue;
    Blocker& blocker = found.emplace_back(Blocker{file, version.library, version.name});
    for (const binary::Symbol& symbol : binary.imports) {
      if (binary.version_of(symbol) == &version) blocker.symbols.push_back(symbol.name);
    }
    std::ranges::sort(blocker.symbols);
  }
  return found;
}

std::vector<Blocker> forbidden_symbols(const std::string& file, const binary::Binary& binary, const Policy& policy) {
  std::vector<Blocker> found;
  for (const auto& [library, symbols] : policy.forbidden_symbols) {
    if (symbols.empty() || !contains(binary.needed, library)) continue;
    Blocker blocker{file, library};
    for (const binary::Symbol& symbol : binary.imports) {
      if (!symbol.weak && symbols.contains(symbol.name)) blocker.symbols.push_back(symbol.name);
    }
    if (!blocker.symbols.empty()) found.push_back(std::move(blocker));
  }
  return found;
}

std::vector<Blocker> unversioned_needs(const Survey& survey, const Assessment& assessment, const Policy& policy) {
  std::vector<Blocker> found;
  if (survey.libc != Libc::glibc) return found;
  for (const Library* file : binaries_after_repair(survey, assessment)) {
    for (const LateSymbol& symbol : value_or(survey.late_symbols, file)) {
      if (symbol.level > policy.level)
        found.push_back({file->name, "libc.so.6", "", {symbol.name}, symbol.reason() + "; " + symbol.remedy()});
    }
    if (policy.level < first_glibc_with_relr && has_unmarked_relr(*file->binary))
      found.push_back({file->name, "libc.so.6", "", {"DT_RELR"}, "which is new in glibc 2.36"});
  }
  return found;
}

std::vector<Blocker> blockers(const Survey& survey, const Assessment& assessment, const Policy& policy) {
  std::vector<Blocker> all;
  for (const Library* file : binaries_after_repair(survey, assessment))
    append(all, too_recent_versions(file->name, *file->binary, policy));
  for (const Graph& graph : survey.graphs)
    append(all, forbidden_symbols(graph.root().name, *graph.root().binary, policy));
  append(all, unversioned_needs(survey, assessment, policy));
  return all;
}

size_t Verdict::rank_bundling_at_most(std::optional<size_t> count) const {
  const size_t most = count.value_or(assessments.back().externals.size());
  return first_rank(linux_rank, [&](size_t rank) { return assessments[rank].externals.size() <= most; });
}

Verdict judge(const Survey& survey, bool check_isa) {
  Verdict verdict{.linux_rank = survey.policies.size()};
  for (const Policy& policy : survey.policies) verdict.assessments.push_back(assess(survey, policy));
  verdict.rank_by_forbidden_symbols =
      first_rank(verdict.linux_rank, [&](size_t rank) { return verdict.assessments[rank].forbidden_symbols.empty(); });
  judge_versions(survey, verdict);
  if (check_isa) judge_isa(survey, verdict);
  judge_legacy_builds(survey, verdict);
  return verdict;
}

std::string tag_of(const Survey& survey, size_t rank) {
  return rank < survey.policies.size() ? survey.policies[rank].name : "linux_" + survey.arch;
}

}  // namespace wheelyard::audit
