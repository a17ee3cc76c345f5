#include "base/version.hpp"

namespace wheelyard {

std::string_view program_version() {
  return WHEELYARD_VERSION;
}

}  // namespace wheelyard
