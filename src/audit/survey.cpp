#include "audit/survey.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/posix_path.hpp"

namespace wheelyard::audit {
namespace {

using Members = std::vector<const wheel::Member*>;

void refuse_purelib(const Members& members) {
  Strings names;
  for (const wheel::Member* member : members) {
    if (contains(split(posix::folder_of(member->name()), '/'), "purelib"))
      names.push_back(posix::name_of(member->name()));
  }
  if (names.empty()) return;
  throw Error(
      "Invalid binary wheel, found the following shared library/libraries in purelib folder:\n\t" + join(names, "\n\t"),
      "binaries belong in platlib: have the build declare an extension module, or set Root-Is-Purelib to false");
}

// Settles the architecture and the libc, and drops the binaries that are for another.
void choose_platform(Members& members, NamedPlatform& platform, Strings& warnings) {
  Strings foreign;
  std::erase_if(members, [&](const wheel::Member* member) {
    const std::string& arch = member->binary->platform.arch;
    const std::string name = posix::name_of(member->name());
    if (!platform.arch && !arch.empty()) platform.arch = arch;
    if (arch != platform.arch) {
      warnings.push_back(fmt::format("ignoring: {} with {} architecture", name, arch.empty() ? "unknown" : arch));
      foreign.push_back(name);
      return true;
    }
    const auto libc = platform.libc == Libc::android ? std::nullopt : libc_of(*member->binary, name);
    if (!platform.libc) platform.libc = libc;
    if (!libc || libc == platform.libc) return false;
    warnings.push_back(fmt::format("ignoring: {} with {} libc", name, libc_name(*libc)));
    return true;
  });
  if (!members.empty()) return;
  if (platform.arch && !foreign.empty()) {
    throw NotPlatformWheel(
        fmt::format(
            "Invalid binary wheel: no ELF executable or shared library file (including compiled Python C extension) "
            "with a '{}' architecture found. The following ELF files were found:\n\t{}\n",
            *platform.arch, join(foreign, "\n\t")),
        "the wheel's tag and its binaries are for different machines");
  }
  throw no_binaries_error("ELF");
}

Libc guess_libc(const Members& members, const System& system, Strings& warnings) {
  for (const wheel::Member* member : members) {
    if (extension_generation(*member->binary, member->name()) != 0) {
      throw SettingError("couldn't detect libc for python extension " + member->name(),
                         {"name the platform with ", Setting::plat});
    }
  }
  const Libc libc = system.musl_level() ? Libc::musl : Libc::glibc;
  warnings.push_back(fmt::format("couldn't detect wheel libc, defaulting to {}", libc_name(libc)));
  return libc;
}

std::vector<Policy> choose_policies(const Survey& survey, const packaging::WheelName& name, const System& system,
                                    const std::optional<PlatformTag>& plat) {
  std::vector<Policy> policies = policies_for(survey.libc, survey.arch);
  if (survey.libc == Libc::musl && !policies.empty()) {
    // musl has no symbol versions, so only the machine that built the wheel can tell which it needs.
    const unsigned level = system.musl_level().value_or(plat && plat->libc ? plat->level : policies.back().level);
    std::erase_if(policies, [&](const Policy& policy) { return policy.level != level; });
  } else if (survey.libc == Libc::android) {
    if (name.platforms.size() != 1) throw Error("an Android wheel must have exactly one platform tag");
    const auto tag = PlatformTag::parse(name.platforms[0]);
    const auto policy = tag && tag->libc == Libc::android ? policy_for_tag(*tag) : std::nullopt;
    policies = policy ? std::vector{*policy} : std::vector<Policy>{};
    if (policy) policies[0].name = name.platforms[0];
  }
  if (policies.empty())
    throw Error(fmt::format("there is no {} policy for {}", libc_name(survey.libc), join(name.platforms, ".")));
  return policies;
}

void grow_trees(Survey& survey, const SurveyOptions& options) {
  std::set<std::string> needed;
  for (const Library* file : survey.binaries) {
    for (const std::string& name : file->binary->needed) {
      if (!matches_any(options.exclude, name)) needed.insert(name);
    }
  }
  std::set<const Library*> reached;
  const auto grow = [&](const Library* root) {
    reached.insert(root);
    for (const Resolution& resolution : survey.trees.emplace_back(survey.resolver->resolve(*root)).resolutions) {
      reached.insert(resolution.library);
    }
  };
  for (const Library* file : survey.binaries) {
    if (extension_generation(*file->binary, file->name) != 0 || !needed.contains(posix::name_of(file->name)))
      grow(file);
  }
  for (const Library* file : survey.binaries) {
    if (options.for_repair && !reached.contains(file)) grow(file);
  }
}

}  // namespace

NotPlatformWheel no_binaries_error(std::string_view format) {
  return NotPlatformWheel(
      fmt::format("This does not look like a platform wheel, no {} executable or shared library file (including "
                  "compiled Python C extension) found in the wheel archive",
                  format),
      {"a pure wheel needs no repair", Message::if_available({"; ", Setting::allow_pure, " lets one pass"})});
}

int extension_generation(const binary::Binary& binary, std::string_view path) {
  const std::string name = posix::name_of(path);
  const std::string module = name.substr(0, name.find('.'));
  for (const binary::Symbol& symbol : binary.exports) {
    if (symbol.kind != binary::Symbol::Kind::function || !symbol.name.ends_with(module)) continue;
    const std::string_view prefix = std::string_view(symbol.name).substr(0, symbol.name.size() - module.size());
    if (prefix == "PyInit_" || prefix == "PyModExport_") return 3;
    if (prefix == "init" || prefix == "_cffi_pypyinit_") return 2;
  }
  return 0;
}

NamedPlatform named_platform(const packaging::WheelName& name) {
  std::set<Libc> libcs;
  std::set<std::string> archs;
  for (const std::string& text : name.platforms) {
    const auto tag = PlatformTag::parse(text);
    archs.insert(tag && !policies_for(Libc::glibc, tag->arch).empty() ? tag->arch : "");
    if (tag && tag->libc) libcs.insert(*tag->libc);
  }
  NamedPlatform platform;
  if (libcs.size() == 1) platform.libc = *libcs.begin();
  if (archs.size() == 1 && !archs.contains("")) platform.arch = *archs.begin();
  return platform;
}

Survey survey_wheel(const wheel::Contents& contents, System& system, const SurveyOptions& options) {
  Members members;
  for (const wheel::Member& member : contents.members) {
    if (member.binary) members.push_back(&member);
  }
  refuse_purelib(members);

  Survey survey{.warnings = contents.warnings};
  NamedPlatform platform = named_platform(contents.wheel->name());
  if (!platform.libc && options.plat) platform.libc = options.plat->libc;
  if (!platform.arch && options.plat && !options.plat->arch.empty()) platform.arch = options.plat->arch;
  choose_platform(members, platform, survey.warnings);
  survey.arch = *platform.arch;
  survey.libc = platform.libc ? *platform.libc : guess_libc(members, system, survey.warnings);
  survey.policies = choose_policies(survey, contents.wheel->name(), system, options.plat);

  const auto is_allowed = [strictest = survey.policies.front()](const std::string& name) {
    return strictest.allows_library(name);
  };
  survey.resolver = std::make_unique<LibraryFinder>(
      system,
      ResolverOptions{survey.libc, options.exclude, options.bundle, options.against, is_allowed, options.for_repair});
  for (const wheel::Member* member : members) {
    survey.binaries.push_back(&survey.resolver->add_wheel_file(*member));
  }
  grow_trees(survey, options);
  survey.used_excludes = survey.resolver->used_excludes();
  return survey;
}

}  // namespace wheelyard::audit
