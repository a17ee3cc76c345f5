#include "repair/policy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/tags.hpp"

namespace wheelyard::repair {
namespace {

// A few lines of evidence to follow an error's first.
std::string evidence(const Strings& lines) {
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

void refuse_if_out_of_reach(const wheel::Wheel& wheel, const audit::Survey& survey, const audit::Verdict& verdict,
                            size_t rank) {
  const audit::Policy& policy = survey.policies[rank];
  const auto refuse = [&](std::string_view because, const Strings& lines, const Message& hint) {
    throw SettingError::bad_usage(fmt::format(R"(cannot repair "{}" to "{}" ABI because {}{})", wheel.path().string(),
                                              policy.name, because, evidence(lines)),
                                  hint);
  };
  const auto blockers = [&](bool versioned) {
    Strings lines;
    for (const audit::Blocker& blocker : audit::blockers(survey, verdict.assessments[rank], policy)) {
      if (blocker.version.empty() != versioned) lines.push_back(blocker.describe());
    }
    return lines;
  };
  const std::string or_retag =
      verdict.repairable() < verdict.linux_rank ? ", or ask for " + tag_of(survey, verdict.repairable()) : "";
  if (rank < verdict.symbols) {
    refuse("of the presence of too-recent versioned symbols.", blockers(true),
           "build on a system with older libraries" + or_retag);
  }
  if (verdict.ucs2)
    refuse("it was compiled against a UCS2 build of Python.", {}, "build against a wide-unicode Python");
  if (rank < verdict.forbidden)
    refuse("it depends on black-listed symbols.", blockers(false), "stop using them" + or_retag);
  if (rank < verdict.isa) {
    refuse("it depends on unsupported ISA extensions.", verdict.isa_faults,
           {"build for the baseline", Message::if_available({", or pass ", Setting::skip_isa_check})});
  }
  if (verdict.pyfpe) refuse("it uses the PyFPE_jbuf function.", {}, "build against a Python without --with-fpectl");
}

// A tag that the wheel came with is kept, so it must be true. Naming a platform is the way to replace a false one.
void drop_false_tags(const wheel::Contents& contents, const audit::Survey& survey, const audit::Assessment& assessment,
                     const Options& options, RepairPolicy& target) {
  for (const std::string& platform : contents.wheel->name().platforms) {
    Strings faults = audit::symbol_faults(contents, platform);
    const auto tag = audit::PlatformTag::parse(platform);
    const auto policy = tag && tag->libc ? audit::policy_for_tag(*tag) : std::nullopt;
    for (const auto& [name, external] : assessment.externals) {
      const audit::Library* graft = external.resolution->library;
      if (!policy || graft == nullptr) continue;
      for (const audit::Blocker& blocker : audit::too_recent_versions(graft->name, *graft->binary, *policy)) {
        faults.push_back(fmt::format("the tag {} would be false: {}", platform, blocker.describe()));
      }
    }
    if (faults.empty() || contains(target.added_tags, platform)) continue;
    if (options.plat == "auto" || !options.update_tags) {
      throw SettingError::bad_usage(fmt::format(R"(cannot repair "{}" because its own tag promises too much.{})",
                                                contents.wheel->path().string(), evidence(faults)),
                                    {"build on a system with older libraries, or replace the tag with ", Setting::plat,
                                     " " + tag_of(survey, target.rank)});
    }
    target.removed_tags.push_back(platform);
    target.warnings.push_back(faults.front() + "; that tag was removed");
  }
}

}  // namespace

std::optional<audit::PlatformTag> requested_platform(const std::string& plat, const packaging::WheelName& wheel) {
  if (plat == "auto") return std::nullopt;
  auto tag = audit::PlatformTag::parse(plat);
  const audit::NamedPlatform named = audit::named_platform(wheel);
  const std::string arch = tag && !tag->arch.empty() ? tag->arch : named.arch.value_or("x86_64");
  const auto policies = audit::policies_for(tag ? tag->libc.value_or(audit::Libc::glibc) : audit::Libc::glibc, arch);
  if (!tag || !tag->libc || std::ranges::find(policies, tag->level, &audit::Policy::level) == policies.end()) {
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

RepairPolicy choose_target(const wheel::Contents& contents, const audit::Survey& survey, const Options& options) {
  const audit::Verdict verdict = audit::judge(survey, options.check_isa);
  const auto plat = requested_platform(options.plat, contents.wheel->name());
  // A better tag is added only if it bundles no more than the requested one. For a legacy alias auditwheel adds one
  // only if nothing is bundled, and scripts rely on the file names that it gives.
  std::optional<size_t> grafts;
  if (plat)
    grafts = options.plat.starts_with(plat->policy) ? verdict.assessments[rank_of(*plat, survey)].externals.size() : 0;
  const size_t best = std::max(verdict.repairable(), verdict.fewest_grafts(grafts));
  const size_t requested = plat ? rank_of(*plat, survey) : std::min(best, verdict.linux_rank - 1);
  refuse_if_out_of_reach(*contents.wheel, survey, verdict, requested);

  RepairPolicy target{options.only_plat ? requested : std::min(best, requested), {}, {"linux_" + survey.arch, "any"}};
  for (const size_t rank : {target.rank, requested}) {
    add_unique(target.added_tags, survey.policies[rank].name);
    for (const std::string& alias : survey.policies[rank].aliases) add_unique(target.added_tags, alias);
  }
  drop_false_tags(contents, survey, verdict.assessments[target.rank], options, target);
  return target;
}

}  // namespace wheelyard::repair
