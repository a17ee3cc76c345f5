#pragma once

// What a user of the stack file calls each setting that a hint may mention.

#include "audit/message.hpp"

namespace wheelyard::run {

inline const audit::SettingNames& stack_file_names() {
  using enum audit::Setting;
  static const audit::SettingNames names{{exclude, "'repair.exclude'"},
                                         {provided, "'provided'"},
                                         {against, "'needs'"},
                                         {against_path, "'check.against'"},
                                         {library_path, "'library-paths'"},
                                         {dll_path, "'library-paths'"},
                                         {dylib_path, "'library-paths'"},
                                         {plat, "'repair.plat'"},
                                         {strip, "'repair.strip'"},
                                         {include, "'repair.include'"},
                                         {no_mangle, "'repair.no-mangle'"},
                                         {on_existing, "'publish.NAME.on-existing'"},
                                         {max_size, "'publish.NAME.max-size'"},
                                         {conda_map, "'conda.dependencies'"},
                                         {repair, "the repair stage ('repair.enabled')"},
                                         {repair_against, "'needs'"}};
  return names;
}

}  // namespace wheelyard::run
