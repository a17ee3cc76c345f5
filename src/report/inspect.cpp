#include "report/inspect.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "audit/python/python_floor.hpp"
#include "base/text/json.hpp"
#include "check/cxx_names.hpp"

namespace wheelyard::report {
namespace {

namespace device = binary::device;

std::vector<TargetSize> target_sizes(const std::vector<device::Share>& shares) {
  return mapped(shares, [](const device::Share& share) {
    return TargetSize{std::string(name_of(share.kind)), share.target, share.bytes};
  });
}

InspectedFile inspect_member(const wheel::Member& member) {
  InspectedFile file{member.name(), member.entry->size, member.entry->compressed_size};
  if (!member.device_code) return file;
  file.device_code = target_sizes(shares_of(*member.device_code));
  file.unread = mapped(member.device_code->unread, &device::Unread::why);
  return file;
}

struct FileTraits {
  // Ascend's loose kernels are thousands of files that are judged as one, so they are listed as one.
  std::string kernel_group;
  bool picks_at_run_time = false;
};

FileTraits traits_of(const device::File& file) {
  const device::Container* object = find_by(file.code->containers, &device::Container::form, device::Form::object);
  return {object != nullptr && object->vendor == device::Vendor::ascend ? group_of(file) : "",
          picks_at_run_time(*file.code)};
}

GpuSupport support_of(const std::vector<device::File>& files, const std::map<std::string, FileTraits>& traits,
                      const device::Gpu& gpu) {
  constexpr std::array<const char*, 4> vendors{"NVIDIA", "AMD", "Intel", "Ascend"};
  const device::WheelCoverage all = coverage(files, gpu);
  const bool runs = all.status != device::Status::none;
  GpuSupport support{gpu.name, vendors.at(static_cast<size_t>(gpu.vendor)), std::string(name_of(all.status)),
                     runs ? device::driver_name(all.min_cuda) : "", all.needs_jit};
  for (const auto& [file, own, decides] : all.files) {
    const auto& [group, picks] = traits.at(file);
    if (!group.empty() && !decides) continue;
    support.files.push_back({group.empty() ? file : group, std::string(name_of(own.status)), own.fitting, own.total,
                             check::readable_name(own.kernel), own.why, own.needs_jit, decides, picks});
  }
  return support;
}

void add_gpus(const std::vector<device::File>& files, Inspection& inspection) {
  std::map<std::string, FileTraits> traits;
  for (const device::File& file : files) traits[file.name] = traits_of(file);
  for (const device::Gpu& gpu : candidate_gpus(files)) {
    inspection.gpus.push_back(support_of(files, traits, gpu));
    if (inspection.gpus.back().status == name_of(device::Status::covered)) inspection.runs_on.push_back(gpu.name);
  }
  const device::CudaVersion floor = min_cuda(files);
  inspection.min_driver = device::driver_name(floor);
  inspection.min_cuda = device::cuda_name(floor);
}

}  // namespace

std::vector<UnstableTorchFile> unstable_torch_files(const audit::TorchFloor& floor) {
  constexpr size_t most_symbols = 3;
  return mapped(floor.unstable, [&](const audit::UnstableFile& file) {
    UnstableTorchFile listed{file.file, file.symbols.size(), {}};
    for (size_t i = 0; i < std::min(file.symbols.size(), most_symbols); ++i)
      listed.symbols.push_back(check::readable_name(file.symbols[i]));
    return listed;
  });
}

Inspection inspect(const wheel::Contents& contents, const audit::Packages& providers) {
  Inspection inspection{.wheel = contents.wheel->file_name(),
                        .size = fs::file_size(contents.wheel->path()),
                        .file_count = contents.members.size()};
  device::DeviceCode all_code;
  for (const wheel::Member& member : contents.members) {
    inspection.files.push_back(inspect_member(member));
    inspection.installed_size += member.entry->size;
    if (member.device_code) append(all_code.containers, member.device_code->containers);
  }
  std::ranges::stable_sort(inspection.files, std::greater(), &InspectedFile::size);
  inspection.device_code = target_sizes(shares_of(all_code));
  add_gpus(contents.device_files(), inspection);
  inspection.python_floor = audit::python_floor(contents);
  const audit::TorchFloor torch = audit::torch_floor(contents, providers);
  inspection.torch_floor = torch.version;
  inspection.torch_floor_confirmed_by = torch.confirmed_by;
  inspection.unstable_torch_files = unstable_torch_files(torch);
  if (!torch.why_none.empty()) {
    inspection.why_no_torch_floor = torch.why_none + ", such as " + inspection.unstable_torch_files[0].symbols[0];
  }
  return inspection;
}

Inspection abridged(Inspection inspection) {
  constexpr size_t max_files = 24;
  const auto shorten = [&](auto& files, const auto& comes_first) {
    if (files.size() <= max_files) return;
    std::ranges::stable_partition(files, comes_first);
    files.resize(max_files);
  };
  shorten(inspection.files, [](const InspectedFile& file) { return !file.unread.empty(); });
  std::ranges::stable_sort(inspection.files, std::greater(), &InspectedFile::size);
  shorten(inspection.unstable_torch_files, [](const UnstableTorchFile&) { return true; });
  for (GpuSupport& gpu : inspection.gpus) {
    shorten(gpu.files, [](const FileSupport& file) { return file.decides && file.status != "covered"; });
  }
  return inspection;
}

Json containers_json(const device::DeviceCode& code) {
  constexpr std::array<const char*, 4> roles{"registered", "linked", "relocatable", "loose"};
  constexpr std::array<const char*, 3> compressions{"none", "lz4", "zstd"};
  Json containers = Json::array();
  for (const device::Container& container : code.containers) {
    Json entries = Json::array();
    for (const device::Entry& entry : container.entries) {
      entries.push_back({{"kind", name_of(entry.kind)},
                         {"target", entry.target},
                         {"offset", entry.offset},
                         {"bytes", entry.size},
                         {"compression", compressions.at(static_cast<size_t>(entry.compression))},
                         {"min_cuda", device::cuda_name(entry.min_cuda)}});
    }
    containers.push_back({{"offset", container.offset},
                          {"bytes", container.size},
                          {"role", roles.at(static_cast<size_t>(container.role))},
                          {"has_kernels", container.has_kernels},
                          {"kernel", container.kernel},
                          {"entries", std::move(entries)}});
  }
  return containers;
}

}  // namespace wheelyard::report
