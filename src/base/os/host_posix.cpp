#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "base/os/platform.hpp"

namespace wheelyard {

Strings start_program(int argc, char** argv) {
  return {argv, argv + argc};
}

Strings variables_dump_command() {
  return {"/usr/bin/env", "-0"};
}

unsigned owning_group(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_gid : 0;
}

Strings registered_pythons() {
  return {};
}

const Host& this_host() {
  static const Host host = [] {
    utsname names{};
    ::uname(&names);
    Host found{.arch = names.machine, .name = names.nodename, .user = ::geteuid(), .group = ::getegid()};
    // A 32-bit system may have a 64-bit kernel.
#if defined(__i386__)
    found.arch = "i686";
#elif defined(__arm__)
    found.arch = "armv7l";
#endif
#if defined(__APPLE__)
    found.system = "macosx";
#elif defined(__GLIBC__)
    found.system = "manylinux";
    found.system_version = ::gnu_get_libc_version();
#else
    found.system = "musllinux";
#endif
    return found;
  }();
  return host;
}

}  // namespace wheelyard
