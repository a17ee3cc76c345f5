#pragma once

// Splitting text as a shell would, without running any of it.

#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::init {

struct Piece {
  // `computed` is all that only a shell can tell, such as $(nproc) or ${A:-b}.
  enum class Kind { text, variable, computed };

  Kind kind = Kind::text;
  std::string text;  // without its quotes; a variable's name; a computed piece as it is written

  // $PWD or $(pwd)
  bool is_working_folder() const;
};

// No two neighbours are both text.
struct Word {
  std::vector<Piece> pieces;

  void append(Piece piece);
  bool is_text() const;
  // With variables as $NAME.
  std::string to_string() const;
};

using Words = std::vector<Word>;

enum class Dialect {
  quotes_only,  // Python's shlex.split
  posix,
  cmd,  // Windows: only double quotes, and a backslash is text
};

// The simple commands of a script, which are what stands between `&&`, `;`, `|`, line ends and the like.
// Throws an Error if a quote is left open.
std::vector<Words> split_commands(std::string_view script, Dialect dialect);
// Words in which only quotes and backslashes count.
Strings split_quoted(std::string_view text);
// At white space.
Strings split_words(std::string_view text);

}  // namespace wheelyard::init
