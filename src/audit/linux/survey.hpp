#pragma once

// The first step of `show` and `repair` for a Linux wheel: which platform its binaries are for, which policies exist
// for that platform, and what each binary loads on the build machine.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/linux/auditwheel_loader.hpp"
#include "audit/linux/libc_symbols.hpp"

namespace wheelyard::audit {

// The contents, the machine and the providers must outlive it.
struct Survey {
  Libc libc = Libc::glibc;
  std::string arch;
  std::vector<Policy> policies;  // most portable first, and never empty
  Libraries binaries;            // those of the wheel that are for this libc and architecture
  std::vector<Graph> graphs;
  std::map<const Library*, std::vector<LateSymbol>> late_symbols;  // for glibc only
  Strings warnings;

  std::unique_ptr<AuditwheelLoader> loader;  // owns the libraries
};

// `plat` supplies what the wheel's name does not tell, and `usual_libc` what its binaries do not tell either. Throws
// NotPlatformWheel if no binary is for the platform.
Survey survey_wheel(const wheel::Contents& contents, BuildMachine& machine, const LinuxSearchOptions& options,
                    const std::optional<PlatformTag>& plat = {}, std::optional<Libc> usual_libc = {});

// The survey's own warnings, then one for each pattern of `exclude` that matched nothing and each executable stack.
Messages survey_warnings(const Survey& survey, const Strings& exclude);

}  // namespace wheelyard::audit
