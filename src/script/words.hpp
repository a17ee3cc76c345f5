#pragma once

// Splits a script into commands and words as a shell would, without running any of it.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::script {

struct WordPart {
  // `computed` is anything whose value only a shell can tell, such as $(nproc) or ${A:-b}.
  enum class Kind { text, variable, computed };

  Kind kind = Kind::text;
  std::string text;  // text without its quotes, a variable's name, or a computed part as it is written

  // $PWD or $(pwd)
  bool is_working_folder() const;
};

// `append` joins adjacent parts of plain text.
struct Word {
  std::vector<WordPart> parts;

  void append(WordPart part);
  bool is_text() const;
  // Writes variables as $NAME.
  std::string to_string() const;
  // The name and the value, if the word is NAME=VALUE.
  std::optional<std::pair<std::string, Word>> as_assignment() const;
};

using Words = std::vector<Word>;

// Replaces the variables that `variables` has with their values. Adds the size of the result to `total`, and throws
// if that becomes too large: variables that name each other multiply.
Word substitute_variables(const Word& word, const std::map<std::string, Word>& variables, size_t& total);

enum class Dialect {
  quotes_only,  // Python's shlex.split
  posix,
  cmd,  // Windows: only double quotes, and a backslash is text
};

// The simple commands of a script: what stands between `&&`, `;`, `|`, line ends and the like. Throws an Error if a
// quote is left open.
std::vector<Words> split_commands(std::string_view script, Dialect dialect);
// Splits into words, heeding only quotes and backslashes.
Strings split_quoted(std::string_view text);
// Splits at white space.
Strings split_words(std::string_view text);

}  // namespace wheelyard::script
