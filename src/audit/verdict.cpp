#include "audit/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace wheelyard::audit {
namespace {

void add_versions(const binary::Binary& binary, Assessment& assessment) {
  for (const binary::SymbolVersion& version : binary.versions) {
    if (!version.library.empty() && !is_loader(version.library))
      assessment.versions[version.library].insert(version.name);
  }
}

Assessment assess(const Survey& survey, const Policy& policy) {
  Assessment assessment;
  for (const Tree& tree : survey.trees) {
    for (const Resolution* resolution : reached_under(tree, policy)) {
      const bool shipped = resolution->library != nullptr && resolution->library->home != Library::Home::system;
      if (!shipped && !resolution->is_waived()) assessment.externals[resolution->name] = {&tree, resolution};
    }
    for (const Blocker& blocker : forbidden_symbols(tree.root->name, *tree.root->binary, policy)) {
      if (tree.find(blocker.library)->is_waived()) continue;
      assessment.forbidden_symbols[blocker.library].insert(blocker.symbols.begin(), blocker.symbols.end());
    }
  }
  for (const Library* file : survey.binaries) add_versions(*file->binary, assessment);
  for (const auto& [name, external] : assessment.externals) {
    if (external.resolution->library != nullptr) add_versions(*external.resolution->library->binary, assessment);
  }
  return assessment;
}

template <class Predicate>
size_t first_rank(size_t count, Predicate&& holds) {
  size_t rank = 0;
  while (rank < count && !holds(rank)) ++rank;
  return rank;
}

void judge_symbols(const Survey& survey, Verdict& verdict) {
  verdict.symbols = verdict.linux_rank + 1;
  for (size_t rank = verdict.linux_rank; rank-- > 0;) {
    const size_t by_versions = first_rank(verdict.linux_rank, [&](size_t other) {
      return std::ranges::all_of(verdict.assessments[rank].versions, [&](const auto& library) {
        return std::ranges::all_of(
            library.second, [&](const std::string& version) { return survey.policies[other].allows_version(version); });
      });
    });
    if (std::max(rank, by_versions) >= verdict.symbols) continue;
    verdict.symbols = std::max(rank, by_versions);
    verdict.versions_from = rank;
  }
}

void judge_isa(const Survey& survey, Verdict& verdict) {
  const auto judge_one = [&](const Library& library, size_t allowed_from) {
    if (library.binary->platform.isa_level == 1) return;
    verdict.isa = std::max(verdict.isa, allowed_from);
    if (allowed_from < verdict.linux_rank) return;
    add_unique(verdict.isa_faults, fmt::format("{} needs the x86_64_v{} instruction set", library.name,
                                               library.binary->platform.isa_level));
  };
  for (const Tree& tree : survey.trees) judge_one(*tree.root, verdict.linux_rank);
  // A library that a later policy takes from the system only rules out the earlier ones.
  for (const auto& external : verdict.assessments.front().externals) {
    const auto allows = [&](size_t rank) { return survey.policies[rank].allows_library(external.first); };
    if (const Library* library = external.second.resolution->library)
      judge_one(*library, first_rank(verdict.linux_rank, allows));
  }
}

void judge_legacy_builds(const Survey& survey, Verdict& verdict) {
  for (const Library* file : survey.binaries) {
    const int generation = extension_generation(*file->binary, file->name);
    if (generation == 0) continue;
    for (const binary::Symbol& symbol : file->binary->imports) {
      verdict.pyfpe |= symbol.name == "PyFPE_jbuf" || symbol.name == "PyFPE_dummy" || symbol.name == "PyFPE_counter";
      verdict.ucs2 |= generation == 2 && symbol.name.find("PyUnicodeUCS2_") != std::string::npos;
    }
  }
}

}  // namespace

std::string Blocker::describe() const {
  constexpr size_t shown = 3;
  std::string what = join(std::span(symbols).first(std::min(symbols.size(), shown)), ", ");
  if (symbols.size() > shown) what += fmt::format(" and {} more", symbols.size() - shown);
  if (!version.empty()) what = what.empty() ? version : fmt::format("{} ({})", what, version);
  return fmt::format("{} needs {} from {}", file, what, library);
}

std::vector<const Resolution*> reached_under(const Tree& tree, const Policy& policy) {
  std::vector<const Resolution*> reached;
  const auto visit = [&](const Library& library) {
    for (const std::string& name : library.binary->needed) {
      const Resolution* resolution = tree.find(name);
      if (resolution->state == Resolution::State::allowed || policy.allows_library(name)) continue;
      if (!contains(reached, resolution)) reached.push_back(resolution);
    }
  };
  visit(*tree.root);
  for (size_t visited = 0; visited < reached.size();) {
    const Resolution& next = *reached[visited++];
    if (next.state == Resolution::State::found && next.library->binary != nullptr) visit(*next.library);
  }
  return reached;
}

std::vector<Blocker> too_recent_versions(const std::string& file, const binary::Binary& binary, const Policy& policy) {
  std::vector<Blocker> found;
  for (const binary::SymbolVersion& version : binary.versions) {
    if (version.library.empty() || is_loader(version.library) || policy.allows_version(version.name)) continue;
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

std::vector<Blocker> blockers(const Survey& survey, const Assessment& assessment, const Policy& policy) {
  std::vector<Blocker> all;
  const auto add = [&](const std::vector<Blocker>& more) { append(all, more); };
  for (const Library* file : survey.binaries) add(too_recent_versions(file->name, *file->binary, policy));
  for (const auto& [name, external] : assessment.externals) {
    if (const Library* library = external.resolution->library)
      add(too_recent_versions(library->name, *library->binary, policy));
  }
  for (const Tree& tree : survey.trees) add(forbidden_symbols(tree.root->name, *tree.root->binary, policy));
  return all;
}

size_t Verdict::fewest_grafts(std::optional<size_t> count) const {
  const size_t most = count.value_or(assessments.back().externals.size());
  return first_rank(linux_rank, [&](size_t rank) { return assessments[rank].externals.size() <= most; });
}

Verdict judge(const Survey& survey, bool check_isa) {
  Verdict verdict{.linux_rank = survey.policies.size()};
  for (const Policy& policy : survey.policies) verdict.assessments.push_back(assess(survey, policy));
  verdict.libraries = verdict.fewest_grafts(0);
  verdict.forbidden =
      first_rank(verdict.linux_rank, [&](size_t rank) { return verdict.assessments[rank].forbidden_symbols.empty(); });
  judge_symbols(survey, verdict);
  if (check_isa) judge_isa(survey, verdict);
  judge_legacy_builds(survey, verdict);
  return verdict;
}

std::string tag_of(const Survey& survey, size_t rank) {
  return rank < survey.policies.size() ? survey.policies[rank].name : "linux_" + survey.arch;
}

}  // namespace wheelyard::audit
