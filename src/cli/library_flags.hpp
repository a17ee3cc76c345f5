#pragma once

// The flags and variables that `show`, `repair` and `lddtree` share, and the names by which hints refer to them.

#include <optional>
#include <string>

#include "audit/message.hpp"
#include "cli/command.hpp"
#include "repair/options.hpp"

namespace wheelyard::cli {

struct SearchFlags {
  std::optional<std::string> ldpaths;
  std::optional<std::string> sysroot;

  void declare(Command& command);
  // Also reads AUDITWHEEL_LD_LIBRARY_PATH and, unless the wheel is for Android, LD_LIBRARY_PATH.
  audit::BuildMachineOptions machine_options(const std::string& wheel = {}) const;
};

// The flags that say which libraries `show` and `repair` follow, and what they accept.
void add_library_flags(Command& command, repair::Options& options, SearchFlags& search);
// Warns of those that apply only to Linux wheels. Call it if none is given.
void warn_of_linux_flags(const repair::Options& options);

// The flags, variables and commands by which hints name each setting.
const audit::SettingNames& command_line_names();
void print_warnings(const audit::Messages& warnings);

// Throws the UsageError that auditwheel's users expect for a path that is no file.
void require_file(const fs::path& path);

}  // namespace wheelyard::cli
