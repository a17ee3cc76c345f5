#pragma once

// Converts cibuildwheel's options for one cell into settings of a stack file. The work is divided among
// cibw_environment.cpp, cibw_steps.cpp and cibw_repair.cpp.

#include <map>
#include <string>
#include <vector>

#include "init/cibw_calls.hpp"
#include "init/cibw_options.hpp"
#include "init/project.hpp"
#include "init/toml_text.hpp"
#include "script/words.hpp"

namespace wheelyard::init {

struct CibwConverter {
  enum class TextKind { value, script, test_command, repair_command, audit_command };

  const CibwOptions& options;
  const CibwCall& call;
  const Project& project;
  const std::string& subdirectory;  // of the package in the source; empty if it is at the top
  const stack::Cell& cell;
  Notes& notes;

  std::vector<KeyValue> entries;
  std::map<std::string, script::Word> variables;  // what `environment` sets
  // Lines that set those of them which a set-up script is not given, because they are worked out after it.
  Strings exports_for_setup;

  CibwOption get(const std::string& name) const { return options.get(name, cell); }
  // As under cibuildwheel, the scripts of Windows cells run in cmd.
  bool uses_cmd() const { return cell.system == stack::System::windows; }
  script::Dialect dialect() const { return uses_cmd() ? script::Dialect::cmd : script::Dialect::posix; }
  // Replaces any earlier value of the key.
  void set(const CibwOption& from, const std::string& key, std::string value);
  // An empty list is left out.
  void set_list(const CibwOption& from, const std::string& key, const Strings& items);
  // Joins commands that cibuildwheel runs in the folder where it was started. No commands set nothing.
  void set_script(const CibwOption& from, const std::string& key, const Strings& commands, TextKind kind);
  void note(const CibwOption& about, const std::string& text) const { notes.add(about.origin, about.name, text); }

  // Converts text in which cibuildwheel fills in {project} and the like to a template with the same meaning.
  std::string with_placeholders(std::string_view text, TextKind kind) const;
  // The same for text in which it fills in nothing. In both, "/project", its containers' source folder, becomes
  // {source}.
  std::string with_source_folder(std::string_view text) const;
};

// Call them in this order: the later ones use the variables.
void convert_environment(CibwConverter& converter);
void convert_build(CibwConverter& converter);
void convert_repair(CibwConverter& converter);
void convert_audit(CibwConverter& converter);
void convert_test(CibwConverter& converter);

}  // namespace wheelyard::init
