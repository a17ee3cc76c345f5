#include "wheel/prune.hpp"

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "base/os/parallel.hpp"
#include "binary/device/gpu_list.hpp"

namespace wheelyard::wheel {
namespace {

void require_some_code_for(const binary::device::Gpu& gpu, const Contents& contents) {
  const std::vector<binary::device::File> files = contents.device_files();
  if (files.empty() || coverage(files, gpu).status != binary::device::Status::none) return;
  std::vector<binary::device::Share> shares;
  for (const binary::device::File& file : files) add_shares(shares, *file.code);
  throw Error(fmt::format("{} has no kernels for {}, only code for {}", contents.wheel->file_name(), gpu.name,
                          targets_in(shares)),
              "keep only GPUs that the wheel runs on, or build it for this one too");
}

}  // namespace

std::vector<binary::device::File> Pruning::device_files() const {
  return mapped(files, [](const File& file) { return binary::device::File{file.name, &file.pruned.code}; });
}

Strings Pruning::warnings() const {
  // A wheel can have thousands of loose kernels.
  std::map<std::string, Strings> names_by_reason;
  for (const File& file : files) {
    if (file.pruned.refusal.empty()) continue;
    const char* extent = file.pruned.patch.empty() ? "not pruned: " : "pruned only in part: ";
    names_by_reason[extent + file.pruned.refusal].push_back(file.name);
  }
  return mapped(names_by_reason, [](const auto& group) {
    const Strings& names = group.second;
    if (names.size() == 1) return fmt::format("{} is {}", names.front(), group.first);
    return fmt::format("{} is, like {}, {}", names.front(), count_of(names.size() - 1, "other file"), group.first);
  });
}

std::string Pruning::summary() const {
  if (files.empty()) return "the wheel has no device code to drop";
  uint64_t bytes = 0;
  size_t changed = 0;
  for (const File& file : files) {
    bytes += file.pruned.dropped_bytes;
    changed += file.pruned.patch.empty() ? 0 : 1;
  }
  return fmt::format("dropped {} of device code from {}", human_size(bytes), count_of(changed, "file"));
}

Pruning plan_pruning(const Contents& contents, std::span<const binary::device::Gpu> gpus, Rewrite& rewrite,
                     unsigned threads) {
  for (const binary::device::Gpu& gpu : gpus) require_some_code_for(gpu, contents);
  const auto members = filtered(
      contents.members, [](const Member& member) { return member.device_code != nullptr; },
      [](const Member& member) { return &member; });
  Pruning pruning;
  pruning.files.resize(members.size());
  parallel_for(members.size(), threads, [&](size_t i) {
    const Member& member = *members[i];
    with_context(fmt::format("{}: cannot prune {}", contents.wheel->file_name(), member.name()),
                 [&] { pruning.files[i] = {member.name(), prune(contents.open(member), *member.device_code, gpus)}; });
  });
  for (const Pruning::File& file : pruning.files) {
    if (!file.pruned.patch.empty()) rewrite.patches[file.name] = file.pruned.patch;
  }
  return pruning;
}

}  // namespace wheelyard::wheel
