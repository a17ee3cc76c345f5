#include <fmt/core.h>

#include <algorithm>

#include "audit/linux/libc.hpp"
#include "audit/linux/verdict.hpp"
#include "audit/tags.hpp"
#include "repair/linux/plan.hpp"

namespace wheelyard::repair {
namespace {

// The first few of these lines, indented to follow the first line of an error.
std::string indented_details(const Strings& lines) {
  constexpr size_t shown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), shown); ++i) text += "\n  " + lines[i];
  return lines.size() > shown ? text + fmt::format("\n  and {} more", lines.size() - shown) : text;
}

std::string policy_hint(const std::vector<audit::Policy>& policies) {
  Strings names = {"auto"};
  for (const audit::Policy& policy : policies) names.push_back(policy.name);
  return "choose from " + join(names, ", ");
}

size_t rank_of(const audit::PlatformTag& plat, const audit::Survey& survey) {
  const auto found = std::ranges::find(survey.policies, plat.level, &audit::Policy::level);
  if (found == survey.policies.end() || plat.libc != survey.libc) {
    throw SettingError::bad_usage(
        {Setting::plat, ": invalid choice: " + plat.policy + " is not available for this wheel"},
        policy_hint(survey.policies));
  }
  return found - survey.policies.begin();
}

void require_attainable(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Verdict& verdict,
                        size_t rank) {
  const audit::Policy& policy = survey.policies[rank];
  const auto refuse = [&](std::string_view because, const Strings& lines, const Message& hint) {
    throw SettingError::bad_usage(fmt::format(R"(cannot repair "{}" to "{}" ABI because {}{})", wheel.path().string(),
                                              policy.name, because, indented_details(lines)),
                                  hint);
  };
  const auto blockers = [&](bool versioned) {
    const auto is_wanted = [&](const audit::Blocker& blocker) { return blocker.version.empty() != versioned; };
    return filtered(audit::blockers(survey, verdict.assessments[rank], policy), is_wanted, &audit::Blocker::describe);
  };
  const std::string or_retag = verdict.rank_after_repair() < verdict.linux_rank
                                   ? ", or ask for " + tag_of(survey, verdict.rank_after_repair())
                                   : "";
  if (rank < verdict.rank_by_versions) {
    refuse("of the presence of too-recent versioned symbols.", blockers(true),
           "build on a system with older libraries" + or_retag);
  }
  if (verdict.uses_ucs2)
    refuse("it was compiled against a UCS2 build of Python.", {}, "build against a wide-unicode Python");
  if (rank < verdict.rank_by_forbidden_symbols)
    refuse("it depends on black-listed symbols.", blockers(false), "stop using them" + or_retag);
  if (rank < verdict.rank_by_isa) {
    refuse("it depends on unsupported ISA extensions.", verdict.isa_faults,
           {"build for the baseline", Message::if_available({", or pass ", Setting::skip_isa_check})});
  }
  if (verdict.uses_pyfpe)
    refuse("it uses the PyFPE_jbuf function.", {}, "build against a Python without --with-fpectl");
}

// The tags that the wheel came with are kept, so they must be true. A false one is only dropped if a platform was
// named.
void drop_false_tags(const wheel::Contents& contents, const audit::Survey& survey, const audit::Assessment& assessment,
                     const Options& options, RepairPolicy& chosen) {
  for (const std::string& platform : contents.wheel->name().platforms) {
    Strings faults = audit::system_symbol_faults(contents, platform);
    const auto tag = audit::PlatformTag::parse(platform);
    const auto policy = tag && tag->libc ? audit::policy_for_tag(*tag) : std::nullopt;
    for (const auto& [name, graft] : assessment.externals) {
      if (!policy || graft == nullptr) continue;
      for (const audit::Blocker& blocker : audit::too_recent_versions(graft->name, *graft->binary, *policy)) {
        faults.push_back(fmt::format("the tag {} would be false: {}", platform, blocker.describe()));
      }
    }
    if (policy) {
      for (const audit::Blocker& blocker : audit::unversioned_needs(survey, assessment, *policy))
        faults.push_back(fmt::format("the tag {} is false: {}", platform, blocker.describe()));
    }
    if (faults.empty() || contains(chosen.added_tags, platform)) continue;
    if (options.plat == "auto" || !options.update_tags) {
      throw SettingError::bad_usage(fmt::format(R"(cannot repair "{}" because its own tag promises too much.{})",
                                                contents.wheel->path().string(), indented_details(faults)),
                                    {"build on a system with older libraries, or replace the tag with ", Setting::plat,
                                     " " + tag_of(survey, chosen.rank)});
    }
    chosen.removed_tags.push_back(platform);
    chosen.warnings.push_back(faults.front() + "; that tag was removed");
  }
}

}  // namespace

std::optional<audit::PlatformTag> requested_platform(const std::string& plat, const packaging::WheelName& wheel) {
  if (plat == "auto") return std::nullopt;
  auto tag = audit::PlatformTag::parse(plat);
  const audit::NamedPlatform named = audit::named_platform(wheel);
  const std::string arch = tag && !tag->arch.empty() ? tag->arch : named.arch.value_or("x86_64");
  const auto policies = audit::policies_for(tag ? tag->libc.value_or(audit::Libc::glibc) : audit::Libc::glibc, arch);
  if (!tag || !tag->libc || find_by(policies, &audit::Policy::level, tag->level) == nullptr) {
    throw SettingError::bad_usage({Setting::plat, ": invalid choice: '" + plat + "'"}, policy_hint(policies));
  }
  if (named.arch && named.arch != arch) {
    throw SettingError::bad_usage(fmt::format("can't repair wheel {} with {} architecture to a wheel targeting {}",
                                              wheel.to_string(), *named.arch, arch),
                                  {"leave the architecture off ", Setting::plat, ", as in " + tag->policy});
  }
  if (named.libc && named.libc != tag->libc) {
    const auto upper = [](audit::Libc libc) {
      return libc == audit::Libc::glibc ? "GLIBC" : libc == audit::Libc::musl ? "MUSL" : "ANDROID";
    };
    throw SettingError::bad_usage(fmt::format("can't repair wheel {} with {} libc to a wheel targeting {}",
                                              wheel.to_string(), upper(*named.libc), upper(*tag->libc)),
                                  {"check ", Setting::plat, Message::if_available({" and ", Setting::plat_variable})});
  }
  return tag;
}

RepairPolicy choose_policy(const wheel::Contents& contents, const audit::Survey& survey, const Options& options) {
  const audit::Verdict verdict = audit::judge(survey, options.check_isa);
  const auto plat = requested_platform(options.plat, contents.wheel->name());
  // A better tag is added only if it bundles no more than the requested one. For a legacy alias auditwheel adds one
  // only if nothing is bundled, and scripts rely on the file names that it gives.
  std::optional<size_t> max_bundled;
  if (plat)
    max_bundled =
        options.plat.starts_with(plat->policy) ? verdict.assessments[rank_of(*plat, survey)].externals.size() : 0;
  const size_t best = std::max(verdict.rank_after_repair(), verdict.rank_bundling_at_most(max_bundled));
  const size_t requested = plat ? rank_of(*plat, survey) : std::min(best, verdict.linux_rank - 1);
  require_attainable(*contents.wheel, survey, verdict, requested);

  RepairPolicy chosen{options.only_plat ? requested : std::min(best, requested), {}, {"linux_" + survey.arch, "any"}};
  for (const size_t rank : {chosen.rank, requested}) {
    add_unique(chosen.added_tags, survey.policies[rank].name);
    for (const std::string& alias : survey.policies[rank].aliases) add_unique(chosen.added_tags, alias);
  }
  drop_false_tags(contents, survey, verdict.assessments[chosen.rank], options, chosen);
  return chosen;
}

}  // namespace wheelyard::repair
