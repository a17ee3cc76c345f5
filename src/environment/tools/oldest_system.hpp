#pragma once

// The oldest system that a toolchain's tag promises, without a container: the sysroot's own glibc, and GCC 8's C++
// runtime.

#include <string>

#include "base/io/file.hpp"
#include "environment/tools/tool.hpp"

namespace wheelyard::environment {

// "glibc 2.28, libstdc++ of GCC 8"
std::string describe_oldest_system(const ToolRequest& request);

// Makes `root` a tree of links that has only those libraries, in lib64/. `prefix` is the installed tool. The sysroot
// itself will not do for an emulator, which would show its /usr/bin and /usr/include in place of the host's.
// The libraries that the tag allows and that the Python in `python_prefix` brings are added, such as libz.
void link_oldest_system(const ToolRequest& request, const fs::path& prefix, const fs::path& python_prefix,
                        const fs::path& root);

// Makes `folder` the prefix of a copy of that Python, which starts with the dynamic loader of
// `root`. Returns that program. It needs the root's lib64/ on LD_LIBRARY_PATH.
fs::path python_on_oldest_system(const fs::path& root, const fs::path& python_prefix, const fs::path& folder);

}  // namespace wheelyard::environment
