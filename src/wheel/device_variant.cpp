// A property such as "80_real" is a promise for 8.0 and for every later 8.x. So it is made only if the wheel covers all
// of those. The GPUs that do not run their major's ordinary code, such as the Jetsons, are the exception: no wheel
// could make any promise if they counted.

#include "wheel/device_variant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "wheel/variant.hpp"

namespace wheelyard::wheel {
namespace {

using CubinCounts = std::map<unsigned, size_t>;  // by architecture

CubinCounts count_cubins(std::span<const binary::device::File> files) {
  CubinCounts counts;
  for (const binary::device::File& file : files) {
    for (const binary::device::Container& container : file.code->containers) {
      for (const binary::device::Entry& entry : container.entries) {
        if (container.has_kernels && entry.kind == binary::device::Kind::cubin) ++counts[entry.arch];
      }
    }
  }
  return counts;
}

class VariantProver {
 public:
  using Status = binary::device::Status;

  VariantProver(std::span<const binary::device::File> files, std::span<const binary::device::File> before_pruning)
      : cubins_(count_cubins(files)), cubins_before_pruning_(count_cubins(before_pruning)) {
    for (const binary::device::Gpu& gpu : binary::device::candidate_gpus(files)) {
      if (gpu.vendor == binary::device::Vendor::nvidia) gpus_.push_back({gpu, binary::device::coverage(files, gpu)});
    }
  }

  ProvedVariant prove() const {
    // PTX runs on all later GPUs, but the plain wheel or another variant is likely to serve those better.
    std::vector<const Judged*> promised = promisable(false);
    if (promised.empty()) promised = promisable(true);
    if (promised.empty()) throw no_proof();

    binary::device::CudaVersion min_cuda = 0;
    ProvedVariant proved;
    Strings overreached;
    Strings pruned;
    for (const Judged& each : gpus_) {
      const bool is_chosen = std::ranges::any_of(promised, [&](const Judged* p) { return stands_for(*p, each); });
      if (is_chosen && each.is_covered()) min_cuda = std::max(min_cuda, each.coverage.min_cuda);
      if (is_chosen && each.coverage.status < Status::unverified) overreached.push_back(each.gpu.name);
      if (is_chosen && each.is_covered() && was_pruned(each)) pruned.push_back(each.gpu.name);
      if (!is_chosen && each.is_covered() && !each.coverage.needs_jit)
        proved.warnings.push_back(why_not_promised(each) + ", so the variant is not offered for it");
    }
    if (!overreached.empty()) {
      proved.warnings.push_back(fmt::format("installers also choose this variant on {}, which it does not run on",
                                            join(overreached, " and ")));
    }
    // The older code loads there, but a kernel that needs the later GPU may be a stub in it.
    if (!pruned.empty()) {
      proved.warnings.push_back(
          fmt::format("the variant also fits {}, whose own code was dropped; keep that too, or give it its own variant",
                      join(pruned, " and ")));
    }
    const auto architectures = mapped(promised, [](const Judged* each) { return each->gpu.arch; });
    proved.properties = packaging::NvidiaProperties{architectures, binary::device::cuda_name(min_cuda)}.to_properties();
    return proved;
  }

 private:
  struct Judged {
    binary::device::Gpu gpu;
    binary::device::WheelCoverage coverage;

    bool is_covered() const { return coverage.status == Status::covered; }
  };

  static bool stands_for(const Judged& named, const Judged& other) {
    return packaging::architecture_fits(named.gpu.arch, other.gpu.arch);
  }

  bool was_pruned(const Judged& of) const {
    return value_or(cubins_, of.gpu.arch) < value_or(cubins_before_pruning_, of.gpu.arch);
  }

  // A GPU that a promise for `named` would include, and that the wheel does not cover.
  const Judged* gap_after(const Judged& named) const {
    const binary::device::Entry ordinary{.kind = binary::device::Kind::cubin, .arch = named.gpu.arch / 10 * 10};
    return find_first(gpus_, [&](const Judged& other) {
      return stands_for(named, other) && !other.is_covered() && fit(ordinary, other.gpu) == binary::device::Fit::yes;
    });
  }

  // An installer prefers the variant that names the nearest GPU, so a later minor is named too if it has its own code.
  std::vector<const Judged*> promisable(bool with_jit) const {
    std::vector<const Judged*> found;
    for (const Judged& each : gpus_) {
      if (!each.is_covered() || (each.coverage.needs_jit && !with_jit) || gap_after(each) != nullptr) continue;
      if (found.empty() || !stands_for(*found.back(), each) || cubins_.contains(each.gpu.arch)) found.push_back(&each);
    }
    return found;
  }

  std::string why_not_promised(const Judged& covered) const {
    return fmt::format("the wheel runs on {} but is not proved for {}, and installers cannot tell the two apart",
                       covered.gpu.name, gap_after(covered)->gpu.name);
  }

  Error no_proof() const {
    if (gpus_.empty()) {
      return Error("it has no kernels for NVIDIA GPUs, the only accelerators that installers detect",
                   "leave this wheel plain, with no variant label");
    }
    if (const Judged* covered = find_first(gpus_, [](const Judged& each) { return each.is_covered(); })) {
      const Judged& gap = *gap_after(*covered);
      return Error(why_not_promised(*covered), (was_pruned(gap) ? "keep " : "build it for ") + gap.gpu.name + " too");
    }
    const Judged& best = *std::ranges::max_element(gpus_, {}, [](const Judged& each) { return each.coverage.status; });
    const auto* file = find_first(best.coverage.files, [](const binary::device::FileCoverage& each) {
      return each.decides && each.coverage.status != Status::covered;
    });
    std::string detail;
    if (file != nullptr && best.coverage.status != Status::none) {
      detail = file->coverage.status == Status::unverified
                   ? fmt::format(": {} is unverified, because {}", file->file, file->coverage.why)
                   : fmt::format(": {} lacks kernels for {}", file->file, best.gpu.name);
    }
    return Error("no GPU is proved to run all of its kernels" + detail,
                 "`wheelyard inspect` shows what each file runs on");
  }

  std::vector<Judged> gpus_;  // oldest first
  CubinCounts cubins_;
  CubinCounts cubins_before_pruning_;
};

}  // namespace

ProvedVariant make_device_variant(const Contents& contents, const Pruning& pruning,
                                  const std::optional<std::string>& label, Rewrite& rewrite) {
  const Wheel& wheel = *contents.wheel;
  ProvedVariant proved;
  if (!label) {
    if (wheel.name().variant.empty() || rewrite.patches.empty()) return proved;
    throw Error(wheel.file_name() + " is a variant, whose properties may not hold once device code is dropped",
                "give a variant label too, so that they are proved again");
  }
  if (!label->empty() && *label != packaging::null_variant) {
    proved = with_context(fmt::format("cannot make {} the variant {}", wheel.file_name(), *label),
                          [&] { return VariantProver(pruning.device_files(), contents.device_files()).prove(); });
  }
  set_variant(wheel, *label, proved.properties, rewrite);
  return proved;
}

}  // namespace wheelyard::wheel
