// Thread-local data of the initial-exec model needs a fixed place in every thread. For all the libraries that are
// opened after a program starts, glibc keeps about 1,700 bytes, and musl none.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/text/posix_path.hpp"
#include "check/built_binaries.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check::rules {
namespace {

constexpr const char* static_tls_hint =
    "build it without the initial-exec model; for jemalloc, configure with --disable-initial-exec-tls";

// The libraries whose whole TLS block this binary forces into the static area.
audit::Libraries static_tls_owners(const JudgedWheel& wheel, const BuiltBinary& built) {
  audit::Libraries owners;
  if (built.making.has_static_tls) owners.push_back(&built.library);
  if (built.making.static_tls_imports.empty()) return owners;
  const Graph* graph = find_first(wheel.graphs, [&](const Graph& one) { return one.has(built.library); });
  for (const std::string& name : built.making.static_tls_imports) {
    const auto* owner = find_first(graph->libraries(), [&](const Library* library) {
      return library->binary->making && wheel.tables.exports_of(*library->binary).contains(name);
    });
    if (owner != nullptr && !contains(owners, *owner)) owners.push_back(*owner);
  }
  return owners;
}

void report_beyond_reserve(const audit::Libraries& owners, Reporter& report) {
  constexpr uint64_t reserve = 1664;
  constexpr uint64_t max_alignment = 64;
  // Of the builds of one module for several Pythons, a process loads only one.
  std::map<std::string, uint64_t> sizes;
  for (const Library* owner : owners) {
    const std::string name = posix::name_of(owner->name);
    uint64_t& size = sizes[name.substr(0, name.find('.'))];
    size = std::max(size, owner->binary->making->tls_size);
  }
  uint64_t total = 0;
  for (const auto& [name, size] : sizes) total += size;
  for (const Library* owner : owners) {
    const binary::Making& making = *owner->binary->making;
    std::string message;
    // Those with a small share are not worth rebuilding.
    if (total > reserve && making.tls_size >= total / sizes.size() / 2) {
      message = fmt::format("takes {} bytes of static TLS{}, and glibc keeps about {} for all that Python loads",
                            making.tls_size,
                            total == making.tls_size ? "" : fmt::format(", of {} for the wheel", total), reserve);
    } else if (making.tls_alignment > max_alignment) {
      message =
          fmt::format("aligns its static TLS to {} bytes, where glibc gives {}", making.tls_alignment, max_alignment);
    }
    if (!message.empty()) report.warning(Kind::library, owner->name, message, static_tls_hint);
  }
}

}  // namespace

void static_tls(const JudgedWheel& wheel, Reporter& report) {
  const bool is_musl = is_for_libc(wheel, audit::Libc::musl);
  if (!is_musl && !is_for_libc(wheel, audit::Libc::glibc)) return;
  std::vector<const Library*> owners;
  for (const BuiltBinary& built : built_binaries(wheel)) {
    if (built.use == BuiltBinary::Use::program) continue;
    const audit::Libraries reached = static_tls_owners(wheel, built);
    if (is_musl && !reached.empty()) {
      report.add({.is_error = built.use == BuiltBinary::Use::python,
                  .kind = Kind::library,
                  .file = built.library.name,
                  .message = "uses initial-exec TLS, which musl refuses in a library that is opened at run time",
                  .hint = static_tls_hint});
    }
    append(owners, filtered(reached, [&](const Library* owner) { return !contains(owners, owner); }));
  }
  if (!is_musl) report_beyond_reserve(owners, report);
}

}  // namespace wheelyard::check::rules
