#pragma once

// The software bill of materials that a repair adds to a wheel. It names the deb, apk or rpm package that each bundled
// library came from.

#include <optional>
#include <string>
#include <string_view>

#include "repair/plan.hpp"

namespace wheelyard::repair {

// Runs programs on the host, where they exist.
std::optional<std::string> query_host(const Strings& argv);
// Points the host's rpm at a sysroot's database.
Query query_sysroot(const fs::path& root);

// Scanners look for the bill of materials under auditwheel's name.
inline constexpr std::string_view sbom_path = "sboms/auditwheel.cdx.json";

// The CycloneDX document that names the system packages that were bundled; nothing if no graft comes from one.
std::optional<std::string> make_sbom(const Plan& plan, const FileSystem& files, const Query& query);

}  // namespace wheelyard::repair
