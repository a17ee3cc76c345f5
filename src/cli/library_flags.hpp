#pragma once

// The flags and variables that `show`, `repair` and `lddtree` share, and the names by which hints refer to them.

#include <optional>
#include <string>

#include "audit/graph/build_machine.hpp"
#include "audit/message.hpp"
#include "cli/command.hpp"

namespace wheelyard::cli {

struct SearchFlags {
  std::optional<std::string> ldpaths;
  std::optional<std::string> sysroot;

  void declare(Command& command);
  // Also reads AUDITWHEEL_LD_LIBRARY_PATH and, unless the wheel is for Android, LD_LIBRARY_PATH.
  audit::BuildMachineOptions machine_options(const std::string& wheel = {}) const;
};

struct AuditFlags {
  SearchFlags search;
  Strings exclude;
  Strings against;
  Strings bundle;
  bool skip_isa_check = false;
  bool allow_pure = false;

  void declare(Command& command);
  // For a command none of whose wheels is for Linux.
  void warn_of_linux_flags() const;
};

// The flags, variables and commands by which hints name each setting.
const audit::SettingNames& command_line_names();
void print_warnings(const audit::Messages& warnings);

// Throws the UsageError that auditwheel's users expect for a path that is no file.
void require_file(const std::string& path);

}  // namespace wheelyard::cli
