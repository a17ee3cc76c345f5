#pragma once

// Hints, warnings and refusals that mention something the user can set. Repair, check and publishing serve both the
// command line and the stack file, so a message holds the setting itself, and the command names it as a flag or a key.

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace wheelyard::audit {

enum class Setting {
  // Libraries
  exclude,
  provided,
  bundle,
  against,              // the packages that provide libraries to the wheel
  against_path,         // a path that was given for such a package
  against_requirement,  // a requirement that fetches such packages
  library_path,         // where Linux libraries are searched
  dll_path,             // where Windows libraries are searched
  dylib_path,           // where macOS libraries are searched
  // Options of a repair
  plat,
  plat_variable,
  strip,
  lib_sdir,
  patcher,
  allow_pure,
  skip_isa_check,
  include,
  analyze_existing,
  analyze_existing_exes,
  no_mangle,
  namespace_package,
  custom_patch,
  require_archs,
  // Publishing and conda
  on_existing,
  max_size,
  conda_map,     // the conda names of requirements
  conda_target,  // the Python and platform of a conda package
  // Actions
  repair,          // repairing the wheel
  repair_against,  // repairing it against its providers, which adds requirements on them
  edit,            // changing its name or metadata
  rewrite,         // writing it again without a change
  show,            // finding the tag that it deserves
};

// What one command calls each setting. It leaves out those that it does not have.
using SettingNames = std::map<Setting, std::string>;

class Message {
 public:
  Message() = default;
  Message(std::string text) : text_(std::move(text)) {}
  Message(const char* text) : text_(text) {}
  Message(Setting setting) : setting_(setting) {}
  // The parts in a row: {"leave it out with ", Setting::exclude}.
  Message(std::initializer_list<Message> parts) : parts_(parts) {}

  // `advice` for a command that has every setting in it, and `otherwise` for the others.
  static Message if_available(Message advice, Message otherwise = "");

  static Message lines(const std::vector<Message>& messages);

  std::string spell(const SettingNames& names) const;
  bool operator==(const Message& other) const;

 private:
  bool is_available(const SettingNames& names) const;

  std::string text_;
  std::optional<Setting> setting_;
  std::vector<Message> parts_;
  bool is_choice_ = false;  // between its two parts
};

using Messages = std::vector<Message>;

void add_once(Messages& messages, Message message);

// An Error whose message or hint mentions a setting. Callers turn it into text with `with_setting_names`.
class SettingError : public Error {
 public:
  SettingError(Message message, Message hint, int exit_code = 1);
  // Like a UsageError: exit code 2.
  static SettingError bad_usage(Message message, Message hint) { return {std::move(message), std::move(hint), 2}; }

  Error spell(const SettingNames& names) const;

 private:
  Message unspelled_message_;
  Message unspelled_hint_;
};

// Runs `body`. A SettingError leaves it as a plain Error that uses these names.
template <class Body>
decltype(auto) with_setting_names(const SettingNames& names, Body&& body) {
  try {
    return std::forward<Body>(body)();
  } catch (const SettingError& error) {
    throw error.spell(names);
  }
}

}  // namespace wheelyard::audit
