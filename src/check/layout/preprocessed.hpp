#pragma once

// Skims the output of the C++ preprocessor, for two things that a compiler has no option for. Debug data leaves out
// the functions that are only declared, and a symbol does not say what its function returns. And most of a compiler's
// time goes into the bodies of inline functions, which have no effect on a layout.
//
// This follows brackets and a few keywords, and leaves alone whatever it does not recognise.

#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::check {

// A function or variable in a namespace, from a file with a relative path.
struct SkimmedDeclaration {
  Strings scopes;
  std::string name;
  std::string header;  // its file name
  Strings mentions;    // as written: the names in its return type, and in the parameters of a C function
  bool is_c = false;   // its symbol is the bare name
};

struct SkimmedSource {
  std::vector<SkimmedDeclaration> declarations;
  // The same text with empty bodies, except where one may be needed for a constant or a deduced type.
  std::string without_bodies;
};

SkimmedSource skim_preprocessed(std::string_view text);

}  // namespace wheelyard::check
