#pragma once

#include <string>

#include "base/error.hpp"

namespace wheelyard::test {

// The message and hint of the Error that `body` throws, or "(no error)".
template <class Body>
std::string error_of(Body&& body) {
  try {
    body();
  } catch (const Error& error) {
    return std::string(error.what()) + (error.hint().empty() ? "" : "\nhint: " + error.hint());
  }
  return "(no error)";
}

}  // namespace wheelyard::test
