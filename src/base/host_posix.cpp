#include <sys/utsname.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "base/host.hpp"

namespace wheelyard {

const Host& this_host() {
  static const Host host = [] {
    utsname names{};
    ::uname(&names);
    Host found{.arch = names.machine, .name = names.nodename, .user = ::geteuid(), .group = ::getegid()};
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
