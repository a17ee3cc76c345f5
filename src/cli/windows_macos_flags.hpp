#pragma once

// The flags and variables of `show` and `repair` for Windows and macOS wheels, spelt as delvewheel and delocate do.

#include <functional>
#include <string>
#include <vector>

#include "cli/library_flags.hpp"

namespace wheelyard::cli {

bool is_linux_wheel(const std::string& path);

class WindowsMacosFlags {
 public:
  void declare_search(Command& command);
  void declare_edits(Command& command);

  // Throws a UsageError for a flag that applies to none of the wheels.
  void validate_flags(const Strings& wheels) const;
  // Whether `wheel`, one of `wheels`, passes if it has no binaries, as it does in delvewheel and delocate. auditwheel
  // refuses a wheel for any platform, so that one passes only if this machine, a flag or another wheel is for Windows
  // or macOS. delocate refuses a wheel for macOS that has no code.
  bool passes_pure(const std::string& wheel, const Strings& wheels) const;
  // Adds these flags to `options`, if they are for the system of the wheel.
  void apply(const std::string& wheel, const SearchFlags& search, repair::Options& options) const;

 private:
  void apply_windows(const SearchFlags& search, repair::Options& options) const;
  void apply_macos(const SearchFlags& search, repair::Options& options) const;
  void add_flag(Command& command, binary::Format format, const std::string& names, bool& target,
                const std::string& help);
  void add_list(Command& command, binary::Format format, const std::string& names, Strings& target,
                const std::string& help);

  struct Declared {
    binary::Format format;
    std::string names;
    std::function<bool()> is_given;
  };
  std::vector<Declared> declared_;

  audit::SearchOptions search_;
  repair::WindowsOptions windows_;
  repair::MacosOptions macos_;
  Strings add_path_;
  Strings executable_path_;
  Strings target_;
  bool no_mangle_all_ = false;
  bool with_mangle_ = false;
  bool sanitize_ = false;
};

}  // namespace wheelyard::cli
