#pragma once

// A wheel's binaries, the platform that they are for, and what each of them loads.

#include <memory>

#include "audit/library_finder.hpp"
#include "base/error.hpp"

namespace wheelyard::audit {

// The wheel holds no binary for its platform.
class NotPlatformWheel : public SettingError {
 public:
  using SettingError::SettingError;
};
NotPlatformWheel no_binaries_error(std::string_view format);

struct SurveyOptions {
  std::optional<PlatformTag> plat;  // supplies what the wheel's name does not tell
  Strings exclude;
  Strings bundle;
  std::vector<const Package*> against;
  bool for_repair = false;  // see ResolverOptions
};

// The contents, the system and the packages must outlive it.
struct Survey {
  Libc libc = Libc::glibc;
  std::string arch;
  std::vector<Policy> policies;  // most portable first, and never empty
  std::vector<const Library*> binaries;
  // One per extension module, and per binary that no other in the wheel needs. For a repair, also one for each binary
  // that those do not reach.
  std::vector<Tree> trees;
  Strings used_excludes;
  Strings warnings;

  std::unique_ptr<LibraryFinder> resolver;  // owns the libraries
};

Survey survey_wheel(const wheel::Contents& contents, System& system, const SurveyOptions& options);

// 3 or 2 for an extension module of that Python, otherwise 0.
int extension_generation(const binary::Binary& binary, std::string_view path);

// What the platform tags in a wheel's name agree on.
struct NamedPlatform {
  std::optional<Libc> libc;
  std::optional<std::string> arch;
};
NamedPlatform named_platform(const packaging::WheelName& name);

}  // namespace wheelyard::audit
