#include "audit/linux/show.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "audit/providers/shippers.hpp"
#include "base/text/json.hpp"

namespace wheelyard::audit {
namespace {

// `before_repair` is the wheel's assessment under the same policy, with its search paths as they are.
std::optional<RepairAction> linux_action(const Graph& graph, const Need& need, const Assessment& before_repair,
                                         const Policy& policy) {
  const auto action = [&](const char* verb, std::string reason) {
    return RepairAction{need.name, verb, graph.chain_to(need), std::move(reason)};
  };
  const Library* library = need.library;
  if (need.state == Need::State::missing) return action("missing", "it is not in " + join(need.searched, ", "));
  if (need.state == Need::State::python) return action("remove", "the interpreter supplies its symbols");
  if (need.is_left_out()) return action("leave", need.why_left_out());
  if (library->in_provider()) return action("link", library->package->label + " ships it as " + library->name);
  if (library->on_build_machine()) {
    return action("bundle", fmt::format("{} does not allow it; found through {} at {}", policy.name, need.found_through,
                                        library->name));
  }
  if (!before_repair.externals.contains(need.name)) return std::nullopt;
  return action("reuse", "the wheel ships it as " + library->name + ", outside the search path");
}

std::string paragraph(const std::string& text) {
  constexpr size_t auditwheel_width = 70;
  return "\n" + wrapped(text, auditwheel_width);
}

Json external_paths(const Assessment& assessment) {
  Json paths = Json::object();
  for (const auto& [name, library] : assessment.externals)
    paths[name] = library != nullptr ? Json(library->name) : Json();
  return paths;
}

Strings external_names(const Assessment& assessment) {
  return mapped(assessment.externals, [](const auto& external) { return external.first; });
}

std::string versions_paragraph(const Assessment& assessment) {
  if (assessment.versions.empty()) {
    return paragraph("The wheel references no external versioned symbols from system-provided shared libraries.");
  }
  Strings libraries;
  for (const auto& [library, versions] : assessment.versions) {
    libraries.push_back(fmt::format("{} with versions {{'{}'}}", library, join(versions, "', '")));
  }
  return paragraph("The wheel references external versioned symbols in these system-provided shared libraries: " +
                   join(libraries, ", "));
}

std::string upgrade_paragraphs(const Policy& policy, const Assessment& assessment) {
  const auto lead = [&](std::string_view what) {
    return paragraph(fmt::format(
        "In order to achieve the tag platform tag '{}' the following {} dependencies will need to be eliminated:",
        policy.name, what));
  };
  std::string text;
  if (!assessment.externals.empty()) text += lead("shared library") + paragraph(join(external_names(assessment), ", "));
  if (!assessment.forbidden_symbols.empty()) text += lead("black-listed symbol");
  for (const auto& [library, symbols] : assessment.forbidden_symbols)
    text += paragraph("From " + library + ": " + join(symbols, ", "));
  return text;
}

// Without `verbose`, this stops after the first paragraph that decides the tag, as auditwheel does.
std::string verdict_paragraphs(const LinuxReport& report, bool verbose) {
  const Survey& survey = report.survey;
  const Verdict& verdict = report.verdict;
  std::string text = paragraph(fmt::format("{} is consistent with the following platform tag: \"{}\".", report.wheel,
                                           tag_of(survey, verdict.rank_without_repair())));
  const auto add_and_stop = [&](bool applies, const std::string& sentence) {
    if (applies) text += paragraph(sentence);
    return applies && !verbose;
  };
  if (add_and_stop(verdict.uses_pyfpe,
                   "This wheel uses the PyFPE_jbuf function, which is not compatible with the manylinux/musllinux tags "
                   "(PEP 513).") ||
      add_and_stop(verdict.uses_ucs2,
                   "This wheel is compiled against a narrow unicode (UCS2) version of Python, which is not compatible "
                   "with the manylinux/musllinux tags.") ||
      add_and_stop(verdict.rank_by_isa == verdict.linux_rank, "This wheel depends on unsupported ISA extensions.")) {
    return text;
  }
  text += versions_paragraph(verdict.assessments[verdict.versions_assessment]);
  if (add_and_stop(verdict.rank_by_versions > 0,
                   fmt::format("This constrains the platform tag to \"{}\". For a more portable tag, "
                               "build on a system with older libraries, such as a manylinux image.",
                               tag_of(survey, verdict.rank_by_versions)))) {
    return text;
  }
  if (verdict.assessments.back().externals.empty()) {
    text += paragraph("The wheel requires no external shared libraries! :)");
  } else {
    text += paragraph("The following external shared libraries are required by the wheel:") +
            dump_json(external_paths(verdict.assessments.back()), 4);
  }
  for (size_t rank = verdict.rank_without_repair(); rank-- > 0;)
    text += upgrade_paragraphs(survey.policies[rank], verdict.assessments[rank]);
  return text;
}

}  // namespace

LinuxReport examine_linux_wheel(const wheel::Contents& contents, BuildMachine& machine, LinuxSearchOptions options,
                                bool check_isa) {
  LinuxReport report{contents.wheel->file_name(), survey_wheel(contents, machine, options)};
  const Verdict& verdict = report.verdict = judge(report.survey, check_isa);
  if (const size_t rank = verdict.rank_by_symbols(); rank > 0) {
    report.blockers = blockers(report.survey, verdict.assessments[rank - 1], report.survey.policies[rank - 1]);
  }

  options.for_repair = true;
  const Survey repaired = survey_wheel(contents, machine, options);
  const Verdict repaired_verdict = judge(repaired, check_isa);
  const size_t rank = std::min(std::max(repaired_verdict.rank_after_repair(), repaired_verdict.rank_bundling_at_most()),
                               verdict.linux_rank - 1);
  std::set<std::string> listed;
  for (const Graph& graph : repaired.graphs) {
    for (const Need& need : needs_beyond_policy(graph, repaired.policies[rank])) {
      const auto action = linux_action(graph, need, verdict.assessments[rank], repaired.policies[rank]);
      if (action && listed.insert(need.name).second) report.actions.push_back(*action);
    }
  }
  report.hints = explain_missing(report.actions, *contents.wheel, options.providers);
  report.warnings = survey_warnings(repaired, options.exclude);
  return report;
}

std::string show_text(const LinuxReport& report, bool verbose) {
  constexpr size_t usual_limit = 8;
  const Verdict& verdict = report.verdict;
  std::string text = verdict_paragraphs(report, verbose);
  if (!verdict.isa_faults.empty())
    text += "\nNeeding more than the baseline processor:\n  " + join(verdict.isa_faults, "\n  ") + "\n";
  if (!report.blockers.empty()) {
    text += fmt::format("\nWhat rules out {}:\n", tag_of(report.survey, verdict.rank_by_symbols() - 1));
    const size_t shown = verbose ? report.blockers.size() : std::min(report.blockers.size(), usual_limit);
    for (size_t i = 0; i < shown; ++i) text += "  " + report.blockers[i].describe() + "\n";
    if (shown < report.blockers.size())
      text += fmt::format("  and {} more, which -v lists\n", report.blockers.size() - shown);
  }
  return text + repair_actions_text(report.actions);
}

Json show_json(const LinuxReport& report) {
  const Survey& survey = report.survey;
  const Verdict& verdict = report.verdict;
  Json upgrades = Json::object();
  for (size_t rank = verdict.rank_without_repair(); rank-- > 0;) {
    const Assessment& assessment = verdict.assessments[rank];
    const std::string& tag = survey.policies[rank].name;
    if (!assessment.externals.empty()) upgrades[tag]["libs_to_eliminate"] = external_names(assessment);
    if (!assessment.forbidden_symbols.empty()) upgrades[tag]["blacklisted_symbols"] = assessment.forbidden_symbols;
  }
  const auto blocker_json = [](const Blocker& blocker) -> Json {
    return {{"file", blocker.file},
            {"library", blocker.library},
            {"version", text_or_null(blocker.version)},
            {"symbols", blocker.symbols}};
  };
  return {{"version", 1},
          {"wheel", report.wheel},
          {"pure", false},
          {"overall_tag", tag_of(survey, verdict.rank_without_repair())},
          {"sym_tag", tag_of(survey, verdict.rank_by_versions)},
          {"pyfpe", verdict.uses_pyfpe},
          {"ucs2", verdict.uses_ucs2},
          {"unsupported_isa", verdict.rank_by_isa == verdict.linux_rank},
          {"versioned_symbols", verdict.assessments[verdict.versions_assessment].versions},
          {"external_libs", external_paths(verdict.assessments.front())},
          {"policy_upgrades", upgrades},
          {"tag_blockers", mapped(report.blockers, blocker_json)},
          {"repair", repair_actions_json(report.actions)}};
}

}  // namespace wheelyard::audit
