#include "binary/device/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::binary::device {
namespace {

constexpr std::array<unsigned, 22> nvidia_archs{50, 52, 53, 60, 61,  62,  70,  72,  75,  80,  86,
                                                87, 88, 89, 90, 100, 101, 103, 107, 110, 120, 121};
constexpr std::array<unsigned, 5> embedded_archs{53, 62, 72, 87, 88};
// These share a major version with others, but not their code.
constexpr std::array<unsigned, 2> archs_apart{101, 107};

// From LLVM's "User Guide for AMDGPU Backend".
const std::map<std::string, Strings>& generic_amd_targets() {
  static const std::map<std::string, Strings> targets{
      {"gfx9-generic", split("gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c", ' ')},
      {"gfx9-4-generic", split("gfx942 gfx950", ' ')},
      {"gfx10-1-generic", split("gfx1010 gfx1011 gfx1012 gfx1013", ' ')},
      {"gfx10-3-generic", split("gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036", ' ')},
      {"gfx11-generic", split("gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153", ' ')},
      {"gfx12-generic", split("gfx1200 gfx1201", ' ')}};
  return targets;
}

std::vector<Gpu> gpus_named(Vendor vendor, std::string_view names) {
  return mapped(split(names, ' '), [&](const std::string& name) { return Gpu{vendor, name}; });
}

Gpu nvidia_gpu(unsigned arch) {
  return {Vendor::nvidia, fmt::format("sm_{}", arch), arch};
}

std::optional<uint64_t> nvidia_arch_in(std::string_view name) {
  if (name.ends_with('a') || name.ends_with('f')) name.remove_suffix(1);
  if (name.starts_with("sm_")) return parse_unsigned(name.substr(3));
  const bool is_dotted = name.size() >= 3 && name[name.size() - 2] == '.';
  return is_dotted ? parse_unsigned(std::string(name.substr(0, name.size() - 2)) + name.back()) : std::nullopt;
}

bool is_amd_name(const std::string& name) {
  const Strings parts = split(name, ':');
  if (parts.empty() || !parts[0].starts_with("gfx") || parts[0].size() < 6 || parts[0].size() > 7) return false;
  const Strings features{"xnack+", "xnack-", "sramecc+", "sramecc-"};
  return is_hex(parts[0].substr(3)) &&
         std::all_of(parts.begin() + 1, parts.end(), [&](const std::string& part) { return contains(features, part); });
}

Fit cuda_fit(const Entry& entry, unsigned arch) {
  if (entry.kind == Kind::lto || entry.arch > arch) return Fit::no;
  if (entry.arch == arch) return Fit::yes;
  if (entry.suffix == 'a') return Fit::no;
  if (entry.kind == Kind::ptx && entry.suffix == 0) return Fit::yes;
  if (entry.arch / 10 != arch / 10) return Fit::no;
  if (entry.kind == Kind::ptx) return arch == 101 || entry.arch == 101 ? Fit::no : Fit::yes;
  if (contains(archs_apart, arch) || contains(archs_apart, entry.arch)) return Fit::no;
  const bool is_promised =
      contains(nvidia_archs, arch) && !contains(embedded_archs, arch) && !contains(embedded_archs, entry.arch);
  return is_promised ? Fit::yes : Fit::unsure;
}

Fit hip_fit(const Entry& entry, const Gpu& gpu) {
  const Strings has = split(entry.target, ':');
  const Strings wants = split(gpu.name, ':');
  if (has.empty()) return Fit::unsure;
  if (has[0] == "amdgcnspirv") return Fit::yes;
  // A feature that only one side names is no obstacle.
  for (std::string feature : std::span(wants).subspan(1)) {
    feature.back() = feature.back() == '+' ? '-' : '+';
    if (contains(has, feature)) return Fit::no;
  }
  if (!has[0].ends_with("-generic")) return has[0] == wants[0] ? Fit::yes : Fit::no;
  if (!generic_amd_targets().contains(has[0])) return Fit::unsure;
  return contains(generic_amd_targets().at(has[0]), wants[0]) ? Fit::yes : Fit::no;
}

// The models of one chip run the same kernels: ascend910b1 and ascend910b4 are both ascend910b.
std::string_view ascend_chip(std::string_view name) {
  if (name.starts_with("ascend910_9")) return name.substr(0, 12);
  const size_t letter = name.find_first_not_of("0123456789", 6);
  return letter == std::string_view::npos ? name : name.substr(0, letter + 1);
}

}  // namespace

const std::vector<Gpu>& known_gpus(Vendor vendor) {
  static const std::array<std::vector<Gpu>, 4> gpus{
      mapped(nvidia_archs, nvidia_gpu),
      gpus_named(Vendor::amd,
                 "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 "
                 "gfx1151 gfx1200 gfx1201"),
      gpus_named(Vendor::intel,
                 "acm-g10 acm-g11 acm-g12 pvc pvc-vg mtl-u mtl-h arl-h bmg-g21 bmg-g31 lnl-m ptl-h ptl-u"),
      gpus_named(Vendor::ascend, "ascend310p ascend910b ascend910_93")};
  return gpus.at(static_cast<size_t>(vendor));
}

Gpu parse_gpu(std::string_view name) {
  const std::string lower = to_lower(trim(name));
  if (const auto arch = nvidia_arch_in(lower); arch && *arch >= 30 && *arch < 1000) return nvidia_gpu(*arch);
  if (is_amd_name(lower)) return {Vendor::amd, lower};
  if (const Gpu* gpu = find_by(known_gpus(Vendor::intel), &Gpu::name, lower)) return *gpu;
  if (lower.size() > 8 && lower.starts_with("ascend") && is_digit(lower[6])) return {Vendor::ascend, lower};
  throw UsageError(fmt::format("'{}' is not the name of an accelerator", name),
                   "name a GPU as its compiler does, such as sm_90, gfx942, pvc or ascend910b");
}

Fit fit(const Entry& entry, const Gpu& gpu) {
  const auto if_so = [](bool fits) { return fits ? Fit::yes : Fit::no; };
  const bool is_cuda = entry.kind == Kind::cubin || entry.kind == Kind::ptx || entry.kind == Kind::lto;
  if (entry.kind == Kind::unknown) return Fit::unsure;
  if (is_cuda) return gpu.vendor == Vendor::nvidia ? cuda_fit(entry, gpu.arch) : Fit::no;
  if (entry.kind == Kind::hip) return gpu.vendor == Vendor::amd ? hip_fit(entry, gpu) : Fit::no;
  if (entry.kind == Kind::sycl) {
    return if_so(gpu.vendor == Vendor::intel && (entry.target == "spir64" || entry.target == gpu.name));
  }
  return if_so(gpu.vendor == Vendor::ascend && ascend_chip(entry.target) == ascend_chip(gpu.name));
}

std::string cuda_name(CudaVersion version) {
  return version == 0 ? "" : fmt::format("{}.{}", version / 100, version % 100);
}

std::string driver_name(CudaVersion version) {
  // From the release notes of the CUDA toolkit.
  static const std::map<CudaVersion, unsigned> drivers{
      {900, 384},  {1000, 410}, {1001, 418}, {1002, 440}, {1100, 450}, {1101, 455}, {1102, 460},
      {1103, 465}, {1104, 470}, {1105, 495}, {1106, 510}, {1107, 515}, {1108, 520}, {1200, 525},
      {1201, 530}, {1202, 535}, {1203, 545}, {1204, 550}, {1205, 555}, {1206, 560}, {1207, 565},
      {1208, 570}, {1209, 575}, {1300, 580}, {1301, 590}, {1302, 595}};
  if (version == 0) return "";
  return drivers.contains(version) ? std::to_string(drivers.at(version)) : "CUDA " + cuda_name(version);
}

}  // namespace wheelyard::binary::device
