#pragma once

// Linux and Android platform tags, and the policy of each: the libraries and symbol versions that a wheel with that tag
// may take from the system. The lists are in data/policies.txt. Some libraries are never bundled, whatever the tag.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::audit {

enum class Libc { glibc, musl, android };

std::string_view libc_name(Libc libc);

// A Linux or Android platform tag, or the part of one before the architecture.
struct PlatformTag {
  std::optional<Libc> libc;  // nothing for plain "linux"
  std::string policy;        // with a legacy alias resolved: "manylinux_2_17"
  std::string arch;          // as binaries report it; may be empty
  unsigned level = 0;        // glibc's or musl's minor version, or Android's API level

  static std::optional<PlatformTag> parse(std::string_view text);
};

struct Policy {
  std::string name;  // the whole tag: "manylinux_2_17_x86_64"
  Strings aliases;
  unsigned level = 0;
  std::set<std::string, std::less<>> libraries;
  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> versions;  // whole names, by family
  std::map<std::string, std::set<std::string>> forbidden_symbols;                   // by library

  // The dynamic loader is always allowed.
  bool allows_library(std::string_view library) const;
  bool allows_version(std::string_view version) const;
};

// Most portable first; empty if the architecture has none.
std::vector<Policy> policies_for(Libc libc, const std::string& arch);
// What a tag promises, also for one that falls between two policies, such as manylinux_2_29. A plain "linux" tag gets
// the newest policy of `libc`.
std::optional<Policy> policy_for_tag(const PlatformTag& tag, Libc libc = Libc::glibc);

// Whether it names ld.so itself.
bool is_dynamic_loader(std::string_view library);
bool is_libpython(std::string_view library);

// Drivers, runtimes and link-time stubs are listed in data/drivers.txt.
bool is_driver(std::string_view library_name);
bool is_runtime(std::string_view library_name);
// Whether the library is in a folder that SDKs keep their stubs in.
bool is_stub(std::string_view path);

}  // namespace wheelyard::audit
