#include "check/target_gaps.hpp"

#include <fmt/core.h>

#include <optional>
#include <string>

#include "binary/device/gpu_list.hpp"
#include "check/cxx_names.hpp"
#include "wheel/variant.hpp"

namespace wheelyard::check {
namespace {

using binary::device::Container;
using binary::device::Coverage;
using binary::device::DeviceCode;
using binary::device::Gpu;
using binary::device::Status;

const Container* first_without_kernels(const DeviceCode& code, const Gpu& gpu) {
  return find_first(code.containers, [&](const Container& container) { return leaves_kernels_out(container, gpu); });
}

std::optional<TargetGap> kind_of_gap(const Coverage& coverage, const DeviceCode& code, const Gpu& gpu) {
  if (coverage.status == Status::covered && first_without_kernels(code, gpu) != nullptr) return TargetGap::partial;
  if (coverage.status == Status::unverified) return TargetGap::unverified;
  if (coverage.status == Status::partial) return TargetGap::partial;
  if (coverage.status != Status::none) return std::nullopt;
  // Code that the file loads by itself, or that could not be read, may be what it uses on this GPU.
  return picks_at_run_time(code) || !coverage.why.empty() ? TargetGap::partial : TargetGap::missing;
}

// Template arguments make the name of a kernel thousands of characters long.
std::string mention_of_kernel(const std::string& mangled) {
  constexpr size_t longest = 120;
  if (mangled.empty()) return "";
  std::string name = readable_name(mangled);
  if (name.size() > longest) name = qualified_name(name).substr(0, longest);
  return ", such as the one with the kernel " + name;
}

Finding describe_gap(TargetGap kind, const std::string& file, const Coverage& coverage, const DeviceCode& code,
                     const Gpu& gpu) {
  Finding finding{.is_error = kind == TargetGap::missing, .kind = Kind::library, .file = file};
  if (kind == TargetGap::unverified) {
    finding.message = fmt::format("is not proved to run on {}: {}", gpu.name, coverage.why);
    finding.hint = "test the wheel on " + gpu.name;
    return finding;
  }
  const std::string containers =
      count_of(coverage.total, gpu.vendor == binary::device::Vendor::nvidia ? "fatbin" : "bundle");
  const Container* emptied = first_without_kernels(code, gpu);
  if (coverage.status == Status::covered) {
    finding.cause = "leaves some kernels out for " + gpu.name;
    finding.message = fmt::format("{}: the entry that fits has none in some of its {}{}", finding.cause, containers,
                                  mention_of_kernel(emptied->kernel));
    finding.hint = "if the library does not call them on that GPU, allow partial-target for it";
    return finding;
  }
  const std::string kernel = mention_of_kernel(coverage.kernel);
  if (kind == TargetGap::missing) {
    finding.cause = "has no code for " + gpu.name;
    finding.message = fmt::format("{}: nothing fits in its {}{}; it has {}", finding.cause, containers, kernel,
                                  targets_in(shares_of(code)));
    if (emptied != nullptr) finding.message += ", but no kernels in the entry for " + gpu.name;
    finding.hint =
        fmt::format("build it for {} too; if that GPU never uses the file, allow missing-target for it", gpu.name);
  } else {
    finding.cause = "lacks some code for " + gpu.name;
    finding.message = fmt::format("{}: nothing fits in {} of its {}{}", finding.cause,
                                  coverage.total - coverage.fitting, containers, kernel);
    finding.hint =
        "if the library chooses its kernels by the GPU, allow partial-target for it; else build all its "
        "sources for the same targets";
  }
  return finding;
}

// No file has kernels for any GPU of that vendor.
Finding describe_absent_vendor(const std::vector<binary::device::File>& files, const Gpu& gpu) {
  std::vector<binary::device::Share> shares;
  for (const binary::device::File& file : files) add_shares(shares, *file.code);
  return {.kind = Kind::library,
          .message = fmt::format("has no kernels for {}, only code for {}", gpu.name, targets_in(shares)),
          .hint = fmt::format("build the wheel for {}, or check it for the GPUs that it is meant for", gpu.name)};
}

// The GPUs that a wheel variant's properties name. One with no CUDA code of its own may well name some.
std::vector<Gpu> gpus_of_variant(const wheel::Wheel& wheel, const std::vector<binary::device::File>& files) {
  std::optional<packaging::VariantMetadata> variant;
  try {
    variant = wheel::read_variant(wheel);
  } catch (const Error&) {
    return {};  // another rule reports it
  }
  if (!variant) return {};
  const auto named = packaging::NvidiaProperties::of(variant->variants().at(wheel.name().variant)).architectures;
  return filtered(candidate_gpus(files), [&](const Gpu& gpu) { return gpu.arch != 0 && contains(named, gpu.arch); });
}

}  // namespace

std::vector<Finding> target_gaps(const JudgedWheel& wheel, TargetGap kind) {
  std::vector<Finding> findings;
  const std::vector<binary::device::File> files = wheel.contents.device_files();
  if (files.empty()) return findings;
  const std::vector<Gpu> asked = binary::device::parse_gpus(wheel.options.targets);
  std::vector<Gpu> gpus = asked;
  for (const Gpu& gpu : gpus_of_variant(wheel.wheel, files)) {
    if (!contains(gpus, gpu)) gpus.push_back(gpu);
  }
  for (const Gpu& gpu : gpus) {
    const binary::device::WheelCoverage all = coverage(files, gpu);
    if (all.files.empty() && kind == TargetGap::missing && contains(asked, gpu))
      findings.push_back(describe_absent_vendor(files, gpu));
    for (const binary::device::FileCoverage& one : all.files) {
      if (!one.decides) continue;
      const DeviceCode& code = *find_by(files, &binary::device::File::name, one.file)->code;
      if (kind_of_gap(one.coverage, code, gpu) != kind) continue;
      findings.push_back(describe_gap(kind, one.file, one.coverage, code, gpu));
      if (!contains(asked, gpu)) findings.back().message += "; variant.json offers the wheel for that GPU";
    }
  }
  return findings;
}

}  // namespace wheelyard::check
