#include "base/os/own_program.hpp"

#ifdef __APPLE__
#include <mach-o/dyld.h>

#include <array>
#include <cstdint>
#endif

namespace wheelyard::os {

std::filesystem::path own_program() {
#ifdef __APPLE__
  std::array<char, 4096> path{};
  uint32_t size = path.size();
  return ::_NSGetExecutablePath(path.data(), &size) == 0 ? path.data() : "";
#else
  return "/proc/self/exe";
#endif
}

}  // namespace wheelyard::os
