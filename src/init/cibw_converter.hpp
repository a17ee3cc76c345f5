#pragma once

// Turns cibuildwheel's options for one cell into lines of a stack file. The three parts are in cibw_environment.cpp,
// cibw_steps.cpp and cibw_repair.cpp.

#include <string>
#include <vector>

#include "init/cibw_options.hpp"
#include "init/project.hpp"
#include "init/shell_words.hpp"
#include "init/toml_text.hpp"

namespace wheelyard::init {

struct CibwConverter {
  const CibwOptions& options;
  const Project& project;
  const std::string& subdirectory;  // of the package in the source; empty if it is at the top
  const Cell& cell;
  Notes& notes;

  std::vector<Entry> entries;
  std::map<std::string, Word> variables;  // what `environment` sets

  Option get(const std::string& name) const { return options.get(name, cell); }
  // In place of an earlier value of the key.
  void set(const Option& from, const std::string& key, std::string value);
  // An empty list is left out.
  void set_list(const Option& from, const std::string& key, const Strings& items);
  void note(const Option& about, const std::string& text) const { notes.add(about.origin, about.name, text); }

  enum class Use { value, script, test_command };
  // Text in which cibuildwheel fills in {project} and the like, as a Template that gives the same.
  std::string with_placeholders(std::string_view text, Use use) const;
  // Text in which it fills in nothing, but which may name the folder that it has in its containers.
  std::string with_source_folder(std::string_view text) const;
};

// In this order.
void carry_environment(CibwConverter& carrier);
void carry_build(CibwConverter& carrier);
void carry_repair(CibwConverter& carrier);
void carry_test(CibwConverter& carrier);

// Whether the word is NAME=VALUE, which it then is split into.
bool split_assignment(const Word& word, std::string& name, Word& value);
// With the carrier's variables put in.
Word expanded(const Word& word, const std::map<std::string, Word>& variables);

}  // namespace wheelyard::init
