#include "audit/linux/survey.hpp"

#include <fmt/core.h>

#include "audit/linux/libc.hpp"
#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::audit {
namespace {

Message unmatched_exclude_warning(const Survey& survey, const std::string& pattern) {
  Strings names;
  Strings similar;
  for (const Graph& graph : survey.graphs) {
    for (const Need& need : graph.needs()) {
      add_unique(names, need.name);
      // The usual mistakes are to leave off the version, and to give the file's real name instead of the needed one.
      if (glob_match(pattern + ".*", need.name) || pattern.starts_with(need.name + ".")) add_unique(similar, need.name);
    }
  }
  if (const auto misspelt = similar.empty() && !contains(pattern, '*') ? nearest(pattern, names) : std::nullopt) {
    // Names as short as "libc" and "libm" are all near one another.
    if (misspelt->substr(0, misspelt->find('.')).size() > 4) similar.push_back(*misspelt);
  }
  return {Setting::exclude, " " + pattern + " matched nothing",
          similar.empty() ? "" : "; the wheel needs " + join(similar, ", ")};
}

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

// Takes what the tags leave open from the first binary that tells, and drops the binaries for other platforms.
void choose_platform(Members& members, NamedPlatform& platform, Strings& warnings) {
  Strings other_arch;
  std::erase_if(members, [&](const wheel::Member* member) {
    const std::string& arch = member->binary->platform.arch;
    const std::string name = posix::name_of(member->name());
    if (!platform.arch && !arch.empty()) platform.arch = arch;
    if (arch != platform.arch) {
      warnings.push_back(fmt::format("ignoring: {} with {} architecture", name, arch.empty() ? "unknown" : arch));
      other_arch.push_back(name);
      return true;
    }
    const auto libc = platform.libc == Libc::android ? std::nullopt : libc_of(*member->binary, name);
    if (!platform.libc) platform.libc = libc;
    if (!libc || libc == platform.libc) return false;
    warnings.push_back(fmt::format("ignoring: {} with {} libc", name, libc_name(*libc)));
    return true;
  });
  if (!members.empty()) return;
  if (platform.arch && !other_arch.empty()) {
    throw NotPlatformWheel(
        fmt::format(
            "Invalid binary wheel: no ELF executable or shared library file (including compiled Python C extension) "
            "with a '{}' architecture found. The following ELF files were found:\n\t{}\n",
            *platform.arch, join(other_arch, "\n\t")),
        "the wheel's tag and its binaries are for different machines");
  }
  throw no_binaries_error(binary::Format::elf);
}

Libc guess_libc(const Members& members, const BuildMachine& machine, Strings& warnings) {
  for (const wheel::Member* member : members) {
    if (is_module(member->name(), *member->binary)) {
      throw SettingError("couldn't detect libc for python extension " + member->name(),
                         {"name the platform with ", Setting::plat});
    }
  }
  const Libc libc = musl_minor_version(machine) ? Libc::musl : Libc::glibc;
  warnings.push_back(fmt::format("couldn't detect wheel libc, defaulting to {}", libc_name(libc)));
  return libc;
}

std::vector<Policy> choose_policies(const Survey& survey, const packaging::WheelName& name, const BuildMachine& machine,
                                    const std::optional<PlatformTag>& plat) {
  std::vector<Policy> policies = policies_for(survey.libc, survey.arch);
  if (survey.libc == Libc::musl && !policies.empty()) {
    // musl has no symbol versions, so only the machine that built the wheel can tell which it needs.
    const unsigned level =
        musl_minor_version(machine).value_or(plat && plat->libc ? plat->level : policies.back().level);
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

// A repair reads no exports, so those of the few libraries in question are read here.
void find_late_symbols(const wheel::Contents& contents, BuildMachine& machine, Survey& survey) {
  std::map<const Library*, binary::Binary> reread;
  const auto defines = [&](const Library& library, const std::string& name) {
    const auto [entry, is_new] = reread.try_emplace(&library);
    if (is_new && !library.in_provider()) {
      const auto source = library.in_wheel()
                              ? contents.open(*find_by(contents.members, &wheel::Member::name, library.name))
                              : std::shared_ptr<const ByteSource>(machine.files().open(library.place));
      entry->second = binary::read_binary(*source, binary::Exports::all);
    }
    const binary::Binary& binary = library.in_provider() ? *library.binary : entry->second;
    return find_by(binary.exports, &binary::Symbol::name, name) != nullptr;
  };
  for (const Graph& graph : survey.graphs) {
    for (const Library* library : graph.libraries()) {
      if (library->binary == nullptr || library->in_provider()) continue;
      const auto [entry, is_new] = survey.late_symbols.try_emplace(library);
      if (is_new) entry->second = late_symbols(graph, *library, Libc::glibc, defines);
    }
  }
}

}  // namespace

Survey survey_wheel(const wheel::Contents& contents, BuildMachine& machine, const LinuxSearchOptions& options,
                    const std::optional<PlatformTag>& plat, std::optional<Libc> usual_libc) {
  Members members = binary_members(contents);
  refuse_purelib(members);

  Survey survey{.warnings = contents.warnings};
  NamedPlatform platform = named_platform(contents.wheel->name());
  if (!platform.libc && plat) platform.libc = plat->libc;
  if (!platform.arch && plat && !plat->arch.empty()) platform.arch = plat->arch;
  choose_platform(members, platform, survey.warnings);
  if (!platform.libc) platform.libc = usual_libc;
  survey.arch = *platform.arch;
  survey.libc = platform.libc ? *platform.libc : guess_libc(members, machine, survey.warnings);
  survey.policies = choose_policies(survey, contents.wheel->name(), machine, plat);

  // Every later policy allows the libraries that the first one does.
  survey.loader = std::make_unique<AuditwheelLoader>(members, machine, survey.libc, survey.policies.front(), options);
  survey.binaries = survey.loader->installed().in_wheel();
  survey.graphs = survey.loader->trace_wheel();
  if (survey.libc == Libc::glibc) find_late_symbols(contents, machine, survey);
  return survey;
}

Messages survey_warnings(const Survey& survey, const Strings& exclude) {
  Messages warnings(survey.warnings.begin(), survey.warnings.end());
  for (const std::string& pattern : exclude) {
    if (!survey.loader->has_matched(pattern)) add_once(warnings, unmatched_exclude_warning(survey, pattern));
  }
  for (const Library* library : survey.binaries) {
    if (needs_executable_stack(*library->binary)) warnings.emplace_back(library->name + " " + executable_stack_warning);
  }
  return warnings;
}

}  // namespace wheelyard::audit
