#include "audit/policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "audit/data/drivers.txt.hpp"
#include "audit/data/policies.txt.hpp"
#include "audit/table.hpp"

namespace wheelyard::audit {
namespace {

const std::vector<Strings>& policy_rows() {
  static const std::vector<Strings> rows = table_rows(data::policies_txt);
  return rows;
}

std::string musl_soname(const std::string& arch) {
  return fmt::format("libc.musl-{}.so.1", arch == "i686" ? "x86" : arch == "armv7l" ? "armv7" : arch);
}

void apply_row(const Strings& row, const std::string& arch, Policy& policy) {
  if (row[0] == "allow") policy.libraries.insert(row.begin() + 1, row.end());
  if (row[0] == "forbid") policy.forbidden_symbols[row[1]].insert(row.begin() + 2, row.end());
  if (row[0] == "permit") {
    for (size_t i = 2; i < row.size(); ++i) policy.forbidden_symbols[row[1]].erase(row[i]);
  }
  if (row[0] == "versions") {
    auto& family = policy.versions[row[2]];
    if (row[1] != "*" && !contains(split(row[1], ','), arch)) return;
    for (size_t i = 3; i < row.size(); ++i) family.insert(row[2] + "_" + row[i]);
  }
}

}  // namespace

std::string_view libc_name(Libc libc) {
  return libc == Libc::glibc ? "glibc" : libc == Libc::musl ? "musl" : "android";
}

std::optional<PlatformTag> PlatformTag::parse(std::string_view text) {
  Strings parts = split(text, '_');
  if (parts.empty()) return std::nullopt;
  for (const Strings& row : policy_rows()) {
    if (row[0] == "policy" && row.size() > 2 && row[2] == parts[0])
      return parse(row[1] + std::string(text.substr(parts[0].size())));
  }
  PlatformTag tag;
  size_t length = 1;
  if (parts[0] == "manylinux" || parts[0] == "musllinux") {
    tag.libc = parts[0] == "manylinux" ? Libc::glibc : Libc::musl;
    length = 3;
    if (parts.size() < length || parts[1] != (tag.libc == Libc::glibc ? "2" : "1")) return std::nullopt;
  } else if (parts[0] == "android") {
    tag.libc = Libc::android;
    length = 2;
  } else if (parts[0] != "linux") {
    return std::nullopt;
  }
  if (tag.libc) {
    const auto level = parts.size() < length ? std::nullopt : parse_unsigned(parts[length - 1]);
    if (!level || *level > 999) return std::nullopt;
    tag.level = static_cast<unsigned>(*level);
  }
  tag.policy = join(std::span(parts).first(length), "_");
  tag.arch = join(std::span(parts).subspan(length), "_");
  if (tag.arch == "arm64_v8a") tag.arch = "aarch64";
  if (tag.arch.starts_with("x86_64_v")) tag.arch = "x86_64";
  return tag;
}

bool Policy::allows_library(std::string_view library) const {
  return is_dynamic_loader(library) || libraries.contains(library);
}

bool Policy::allows_version(std::string_view version) const {
  if (version.starts_with("ZLIB_NG_")) return true;  // zlib-ng, which the ZLIB family does not cover
  const auto family = versions.find(version.substr(0, version.find('_')));
  return family == versions.end() || family->second.contains(version);
}

// Each policy in the table adds to the one before it.
std::vector<Policy> policies_for(Libc libc, const std::string& arch) {
  std::vector<Policy> policies;
  Policy policy;
  bool in_family = false;
  bool has_arch = false;
  const auto finish_policy = [&] {
    if (in_family && has_arch) policies.push_back(policy);
  };
  if (libc == Libc::musl) policy.libraries.insert(musl_soname(arch));
  for (const Strings& row : policy_rows()) {
    if (row[0] == "policy") {
      finish_policy();
      const PlatformTag tag = *PlatformTag::parse(row[1]);
      in_family = tag.libc == libc;
      policy.name = row[1] + "_" + arch;
      policy.aliases = row.size() > 2 ? Strings{row[2] + "_" + arch} : Strings{};
      policy.level = tag.level;
    } else if (row[0] == "archs") {
      has_arch = contains(row, arch);
    } else if (in_family && (has_arch || row[0] != "versions" || row.size() == 3)) {
      apply_row(row, arch, policy);
    }
  }
  finish_policy();
  return policies;
}

std::optional<Policy> policy_for_tag(const PlatformTag& tag, Libc libc) {
  std::vector<Policy> policies = policies_for(tag.libc.value_or(libc), tag.arch);
  if (policies.empty()) return std::nullopt;
  if (!tag.libc) return policies.back();
  if (tag.libc == Libc::android) {
    std::erase_if(policies, [&](const Policy& policy) { return policy.level > tag.level; });
    return policies.empty() ? std::nullopt : std::optional(policies.back());
  }
  const Policy* newer = find_first(policies, [&](const Policy& policy) { return policy.level >= tag.level; });
  Policy policy = newer != nullptr ? *newer : policies.back();
  if (policy.level == tag.level || tag.libc == Libc::musl) return policy;

  // No policy describes this glibc, so the nearest one is adjusted. Beyond the newest, only GLIBC_* versions are
  // judged.
  auto glibc = std::move(policy.versions["GLIBC"]);
  for (unsigned level = policy.level; level <= tag.level; ++level) glibc.insert(fmt::format("GLIBC_2.{}", level));
  for (unsigned level = policy.level; level > tag.level; --level) glibc.erase(fmt::format("GLIBC_2.{}", level));
  if (newer == nullptr) policy.versions.clear();
  policy.versions["GLIBC"] = std::move(glibc);
  policy.name = tag.policy + "_" + tag.arch;
  policy.aliases.clear();
  policy.level = tag.level;
  return policy;
}

bool is_dynamic_loader(std::string_view library) {
  return library.find("ld-linux") != std::string_view::npos || library == "ld64.so.1" || library == "ld64.so.2";
}

bool is_libpython(std::string_view library) {
  constexpr std::string_view prefix = "libpython";
  if (!glob_match("libpython[0-9].[0-9]*", library)) return false;
  // The version, any ABI flags, ".so", and perhaps more numbers.
  const size_t suffix = library.find_first_not_of("0123456789mtd", prefix.size() + 2);
  return suffix != std::string_view::npos && library.substr(suffix).starts_with(".so") &&
         library.find_first_not_of(".0123456789", suffix + 3) == std::string_view::npos;
}

bool is_driver(std::string_view library_name) {
  static const Strings patterns = table_words(table_rows(data::drivers_txt), "driver");
  return matches_any(patterns, library_name);
}

bool is_runtime(std::string_view library_name) {
  static const Strings patterns = table_words(table_rows(data::drivers_txt), "runtime");
  return matches_any(patterns, library_name);
}

bool is_stub(std::string_view path) {
  static const Strings folders = table_words(table_rows(data::drivers_txt), "stubs");
  // Ascend keeps them as deep as devlib/linux/aarch64/. A folder further up may have such a name by chance.
  constexpr size_t max_depth = 3;
  const Strings parts = split(path, '/');
  if (parts.empty()) return false;
  return std::any_of(parts.end() - std::min(parts.size(), max_depth + 1), parts.end() - 1,
                     [](const std::string& part) { return contains(folders, part); });
}

}  // namespace wheelyard::audit
