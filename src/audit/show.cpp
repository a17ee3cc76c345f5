#include "audit/show.hpp"

#include <fmt/core.h>

#include "audit/warnings.hpp"
#include "base/text/json.hpp"

namespace wheelyard::audit {
namespace {

std::optional<RepairAction> prospect_of(const Tree& tree, const Resolution& resolution, const Assessment& as_it_is,
                                        const Policy& policy) {
  using State = Resolution::State;
  const auto make = [&](const char* action, std::string reason) {
    return RepairAction{resolution.name, action, tree.chain_to(resolution), std::move(reason)};
  };
  const Library* library = resolution.library;
  if (resolution.state == State::missing) return make("missing", "it is not in " + join(resolution.searched, ", "));
  if (resolution.state == State::python) return make("remove", "the interpreter supplies its symbols");
  if (resolution.is_waived()) return make("leave", why_left_out(resolution));
  if (library->home == Library::Home::other_package)
    return make("link", fmt::format("{} ships it as {}", library->package->label, library->name));
  if (library->home == Library::Home::system) {
    return make("bundle", fmt::format("{} does not allow it; found through {} at {}", policy.name,
                                      resolution.found_through, library->name));
  }
  if (!as_it_is.externals.contains(resolution.name)) return std::nullopt;
  return make("reuse", "the wheel ships it as " + library->name + ", outside the search path");
}

std::string paragraph(const std::string& text) {
  constexpr size_t auditwheel_width = 70;
  return "\n" + wrapped(text, auditwheel_width);
}

Json external_paths(const Assessment& assessment) {
  Json paths = Json::object();
  for (const auto& [name, external] : assessment.externals) {
    const Library* library = external.resolution->library;
    paths[name] = library != nullptr ? Json(library->name) : Json();
  }
  return paths;
}

Strings external_names(const Assessment& assessment) {
  Strings names;
  for (const auto& [name, external] : assessment.externals) names.push_back(name);
  return names;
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

// Without `verbose`, this ends at the first finding that decides the tag.
std::string verdict_paragraphs(const Findings& findings, bool verbose) {
  const Survey& survey = findings.survey;
  const Verdict& verdict = findings.verdict;
  std::string text = paragraph(fmt::format("{} is consistent with the following platform tag: \"{}\".", findings.wheel,
                                           tag_of(survey, verdict.as_it_is())));
  const auto ends_with = [&](bool applies, const std::string& sentence) {
    if (applies) text += paragraph(sentence);
    return applies && !verbose;
  };
  if (ends_with(verdict.pyfpe,
                "This wheel uses the PyFPE_jbuf function, which is not compatible with the manylinux/musllinux tags "
                "(PEP 513).") ||
      ends_with(verdict.ucs2,
                "This wheel is compiled against a narrow unicode (UCS2) version of Python, which is not compatible "
                "with the manylinux/musllinux tags.") ||
      ends_with(verdict.isa == verdict.linux_rank, "This wheel depends on unsupported ISA extensions.")) {
    return text;
  }
  text += versions_paragraph(verdict.assessments[verdict.versions_from]);
  if (ends_with(verdict.symbols > 0, fmt::format("This constrains the platform tag to \"{}\". For a more portable tag, "
                                                 "build on a system with older libraries, such as a manylinux image.",
                                                 tag_of(survey, verdict.symbols)))) {
    return text;
  }
  if (verdict.assessments.back().externals.empty()) {
    text += paragraph("The wheel requires no external shared libraries! :)");
  } else {
    text += paragraph("The following external shared libraries are required by the wheel:") +
            dump_json(external_paths(verdict.assessments.back()), 4);
  }
  for (size_t rank = verdict.as_it_is(); rank-- > 0;)
    text += upgrade_paragraphs(survey.policies[rank], verdict.assessments[rank]);
  return text;
}

}  // namespace

Findings examine(const wheel::Contents& contents, System& system, SurveyOptions options, bool check_isa) {
  Findings findings{contents.wheel->file_name(), survey_wheel(contents, system, options)};
  const Verdict& verdict = findings.verdict = judge(findings.survey, check_isa);
  if (const size_t held_at = std::max(verdict.symbols, verdict.forbidden); held_at > 0) {
    findings.blockers =
        blockers(findings.survey, verdict.assessments[held_at - 1], findings.survey.policies[held_at - 1]);
  }

  options.for_repair = true;
  const Survey repaired = survey_wheel(contents, system, options);
  const Verdict repaired_verdict = judge(repaired, check_isa);
  const size_t rank =
      std::min(std::max(repaired_verdict.repairable(), repaired_verdict.fewest_grafts()), verdict.linux_rank - 1);
  Strings seen;
  for (const Tree& tree : repaired.trees) {
    for (const Resolution* resolution : reached_under(tree, repaired.policies[rank])) {
      const auto prospect = prospect_of(tree, *resolution, verdict.assessments[rank], repaired.policies[rank]);
      if (!prospect || contains(seen, prospect->library)) continue;
      seen.push_back(prospect->library);
      findings.prospects.push_back(*prospect);
    }
  }
  findings.warnings = survey_warnings(repaired, options.exclude);
  return findings;
}

std::string show_text(const Findings& findings, bool verbose) {
  constexpr size_t usual_limit = 8;
  const Verdict& verdict = findings.verdict;
  std::string text = verdict_paragraphs(findings, verbose);
  if (!verdict.isa_faults.empty())
    text += "\nNeeding more than the baseline processor:\n  " + join(verdict.isa_faults, "\n  ") + "\n";
  if (!findings.blockers.empty()) {
    text += fmt::format("\nWhat rules out {}:\n",
                        tag_of(findings.survey, std::max(verdict.symbols, verdict.forbidden) - 1));
    const size_t shown = verbose ? findings.blockers.size() : std::min(findings.blockers.size(), usual_limit);
    for (size_t i = 0; i < shown; ++i) text += "  " + findings.blockers[i].describe() + "\n";
    if (shown < findings.blockers.size())
      text += fmt::format("  and {} more, which -v lists\n", findings.blockers.size() - shown);
  }
  return text + prospects_text(findings.prospects);
}

Json show_json(const Findings& findings) {
  const Survey& survey = findings.survey;
  const Verdict& verdict = findings.verdict;
  Json upgrades = Json::object();
  for (size_t rank = verdict.as_it_is(); rank-- > 0;) {
    const Assessment& assessment = verdict.assessments[rank];
    const std::string& tag = survey.policies[rank].name;
    if (!assessment.externals.empty()) upgrades[tag]["libs_to_eliminate"] = external_names(assessment);
    if (!assessment.forbidden_symbols.empty()) upgrades[tag]["blacklisted_symbols"] = assessment.forbidden_symbols;
  }
  Json blockers = Json::array();
  for (const Blocker& blocker : findings.blockers) {
    blockers.push_back({{"file", blocker.file},
                        {"library", blocker.library},
                        {"version", text_or_null(blocker.version)},
                        {"symbols", blocker.symbols}});
  }
  return {{"version", 1},
          {"wheel", findings.wheel},
          {"pure", false},
          {"overall_tag", tag_of(survey, verdict.as_it_is())},
          {"sym_tag", tag_of(survey, verdict.symbols)},
          {"pyfpe", verdict.pyfpe},
          {"ucs2", verdict.ucs2},
          {"unsupported_isa", verdict.isa == verdict.linux_rank},
          {"versioned_symbols", verdict.assessments[verdict.versions_from].versions},
          {"external_libs", external_paths(verdict.assessments.front())},
          {"policy_upgrades", upgrades},
          {"tag_blockers", blockers},
          {"repair", prospects_json(findings.prospects)}};
}

}  // namespace wheelyard::audit
