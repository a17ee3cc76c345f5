#pragma once

// The oldest macOS that some binaries run on, and the platform tags that follow from it.

#include <cstdint>
#include <optional>
#include <string>

#include "audit/graph/graph.hpp"
#include "audit/platform_tags.hpp"

namespace wheelyard::audit {

struct MinimumMacos {
  uint32_t version = 0;  // 0 if the binaries run on every Mac of their architecture
  std::string file;      // the binary that needs it

  // Takes one more binary into account.
  void add(const std::string& name, const binary::Binary& binary, const Strings& archs);
  // The version that a tag must give. From macOS 11 on, installers only know tags whose second number is 0.
  uint32_t tag_version() const;
};

// Of the wheel's own binaries, on the architectures of that tag.
MinimumMacos minimum_macos_of(const wheel::Contents& contents, const MacTag& tag);
// The wheel's platform tags, each macOS tag raised to what the wheel's binaries and the bundled ones need, and to the
// deployment target.
Strings platforms_after_repair(const wheel::Contents& contents, const Graph& graph, std::optional<uint32_t> target);

}  // namespace wheelyard::audit
