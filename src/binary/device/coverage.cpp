#include "binary/device/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::binary::device {
namespace {

bool is_judged(const Container& container) {
  return container.has_kernels && (container.role == Role::registered || container.role == Role::linked);
}

bool is_source(const Entry& entry) {
  return entry.kind == Kind::ptx || entry.target == "spir64" || entry.target == "amdgcnspirv";
}

// How containers load on a GPU.
struct Loading {
  Fit fit = Fit::no;
  CudaVersion min_cuda = 0;
  bool needs_jit = false;
};

// The driver takes machine code if any fits, and else compiles.
Loading loading_of(const Container& container, const Gpu& gpu) {
  Loading best;
  if (container.vendor != gpu.vendor) return best;
  const auto rank = [](const Loading& of) {
    return std::tuple(of.fit, !of.needs_jit, -static_cast<int64_t>(of.min_cuda));
  };
  for (const Entry& entry : container.entries) {
    const Loading loading{fit(entry, gpu), entry.min_cuda, is_source(entry)};
    if (rank(loading) > rank(best)) best = loading;
  }
  return best;
}

// With -rdc the driver can link anew, if every input of the link fits.
Loading relinking_of(const DeviceCode& code, const Gpu& gpu) {
  Loading all{Fit::yes, 0, true};
  bool has_inputs = false;
  for (const Container& container : code.containers) {
    if (container.role != Role::relocatable) continue;
    const Loading input = loading_of(container, gpu);
    all.fit = std::min(all.fit, input.fit);
    all.min_cuda = std::max(all.min_cuda, input.min_cuda);
    has_inputs = true;
  }
  return has_inputs ? all : Loading{};
}

// The length of a word such as "cuda128", "rocm6.4", "sm_90a" or "gfx90a" at the start of the text, or 0. "sm90gemm"
// is no such word: it also says what the file does.
size_t accelerator_word_at(std::string_view text) {
  const auto digit_at = [&](size_t at) { return at < text.size() && is_digit(text[at]); };
  for (const std::string_view word : {"cuda", "cu", "rocm", "hip", "xpu", "sm", "gfx"}) {
    if (!text.starts_with(word)) continue;
    size_t end = word.size() + (text.substr(word.size()).starts_with('_') ? 1 : 0);
    if (!digit_at(end)) continue;
    while (digit_at(end) || (text.substr(end).starts_with('.') && digit_at(end + 1))) ++end;
    if (end < text.size() && is_letter_or_digit(text[end])) ++end;
    return end < text.size() && is_letter_or_digit(text[end]) ? 0 : end;
  }
  return 0;
}

auto rank_in_group(const Coverage& of) {
  return std::tuple(of.status, of.fitting, !of.needs_jit, -static_cast<int64_t>(of.min_cuda));
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 5> names{"none", "partial", "unverified", "covered", "not-needed"};
  return names.at(static_cast<size_t>(status));
}

Fit fit(const Container& container, const Gpu& gpu) {
  return loading_of(container, gpu).fit;
}

bool leaves_kernels_out(const Container& container, const Gpu& gpu) {
  if (!is_judged(container) || std::ranges::none_of(container.entries, &Entry::lacks_kernels)) return false;
  // The driver takes the nearest entry, whatever is in it.
  const Entry& taken = *std::ranges::max_element(container.entries, {}, [&](const Entry& of) {
    return std::tuple(fit(of, gpu), !is_source(of), of.arch, of.suffix == 'a', !of.lacks_kernels);
  });
  return taken.lacks_kernels && fit(taken, gpu) == Fit::yes;
}

bool picks_at_run_time(const DeviceCode& code) {
  return find_by(code.containers, &Container::role, Role::loose) != nullptr;
}

Coverage coverage(const DeviceCode& code, const Gpu& gpu) {
  Coverage result;
  size_t lacking = 0;
  std::vector<const Container*> left_out;
  const Loading relinking = relinking_of(code, gpu);
  for (const Container& container : code.containers) {
    if (container.vendor != gpu.vendor || !is_judged(container)) continue;
    Loading loading = loading_of(container, gpu);
    if (container.role == Role::linked && relinking.fit > loading.fit) loading = relinking;
    ++result.total;
    if (loading.fit == Fit::yes) {
      ++result.fitting;
      if (leaves_kernels_out(container, gpu)) left_out.push_back(&container);
      result.min_cuda = std::max(result.min_cuda, loading.min_cuda);
      result.needs_jit |= loading.needs_jit;
    } else if (loading.fit == Fit::no) {
      ++lacking;
      if (result.kernel.empty()) result.kernel = container.kernel;
    } else if (result.why.empty()) {
      result.why = find_by(container.entries, &Entry::kind, Kind::unknown) != nullptr
                       ? "it has an entry of an unknown kind"
                       : fmt::format("{} is not promised to run code that was built for another GPU", gpu.name);
    }
  }
  // Libraries leave single kernels out on purpose, and then do not call them. But a file must have some.
  if (!left_out.empty() && left_out.size() == result.fitting) {
    lacking += std::exchange(result.fitting, 0);
    result.kernel = left_out.front()->kernel;
  }
  const auto is_about_it = [&](const Unread& unread) { return unread.vendor.value_or(gpu.vendor) == gpu.vendor; };
  if (const Unread* unread = find_first(code.unread, is_about_it)) result.why = unread->why;

  if (lacking > 0) {
    result.status = lacking == result.total ? Status::none : Status::partial;
  } else if (!result.why.empty()) {
    result.status = Status::unverified;
  } else if (result.total > 0) {
    result.status = Status::covered;
  }
  return result;
}

std::string group_of(const File& file) {
  const std::vector<Container>& containers = file.code->containers;
  if (containers.size() == 1 && containers[0].form == Form::object && containers[0].vendor == Vendor::ascend) {
    return "Ascend kernels";
  }
  const std::string_view name = file.name;
  std::string group;
  for (size_t at = 0; at < name.size();) {
    const size_t length = at == 0 || !is_letter_or_digit(name[at - 1]) ? accelerator_word_at(name.substr(at)) : 0;
    group += length > 0 ? '*' : name[at];
    at += std::max<size_t>(length, 1);
  }
  return group;
}

WheelCoverage coverage(std::span<const File> files, const Gpu& gpu) {
  WheelCoverage result;
  std::map<std::string, size_t> best_of_group;
  for (const File& file : files) {
    const Coverage own = coverage(*file.code, gpu);
    if (own.status == Status::not_needed) continue;
    const auto [best, is_first] = best_of_group.emplace(group_of(file), result.files.size());
    if (!is_first && rank_in_group(own) > rank_in_group(result.files[best->second].coverage)) {
      best->second = result.files.size();
    }
    result.files.push_back({file.name, own, false});
  }
  std::set<Status> seen;
  for (const auto& [group, index] : best_of_group) {
    result.files[index].decides = true;
    const Coverage& own = result.files[index].coverage;
    seen.insert(own.status);
    result.min_cuda = std::max(result.min_cuda, own.min_cuda);
    result.needs_jit |= own.needs_jit;
  }
  if (!seen.empty()) {
    result.status = *seen.begin() == Status::none && seen.size() > 1 ? Status::partial : *seen.begin();
    return result;
  }
  // Code that only the program loads proves nothing, but if some of it fits, it is no proof of a gap either.
  for (const File& file : files) {
    const auto may_fit = [&](const Container& of) { return of.role == Role::loose && fit(of, gpu) != Fit::no; };
    if (std::ranges::none_of(file.code->containers, may_fit)) continue;
    result.status = Status::unverified;
    result.files.push_back({file.name, {.status = Status::unverified, .why = "the program chooses what it loads"}});
    break;
  }
  return result;
}

CudaVersion min_cuda(const DeviceCode& code) {
  CudaVersion floor = 0;
  for (const Container& container : code.containers) {
    if (!is_judged(container)) continue;
    CudaVersion least = 0;
    for (const Entry& entry : container.entries) {
      const bool loads = entry.kind == Kind::cubin || entry.kind == Kind::ptx;
      if (loads && entry.min_cuda != 0 && (least == 0 || entry.min_cuda < least)) least = entry.min_cuda;
    }
    floor = std::max(floor, least);
  }
  return floor;
}

CudaVersion min_cuda(std::span<const File> files) {
  std::map<std::string, CudaVersion> least_of_group;
  for (const File& file : files) {
    const CudaVersion own = min_cuda(*file.code);
    if (own == 0) continue;
    CudaVersion& least = least_of_group.emplace(group_of(file), own).first->second;
    least = std::min(least, own);
  }
  CudaVersion floor = 0;
  for (const auto& [group, least] : least_of_group) floor = std::max(floor, least);
  return floor;
}

std::vector<Gpu> candidate_gpus(std::span<const File> files) {
  // A file can name any number of targets, and each candidate costs a walk of all entries.
  constexpr size_t max_named = 128;
  std::set<Vendor> vendors;
  std::set<std::string> named;
  for (const File& file : files) {
    for (const Unread& unread : file.code->unread) {
      if (unread.vendor) vendors.insert(*unread.vendor);
    }
    for (const Container& container : file.code->containers) {
      if (container.has_kernels) vendors.insert(container.vendor);
      for (const Entry& entry : container.entries) {
        if (named.size() == max_named || !container.has_kernels) break;
        if (entry.kind == Kind::cubin || entry.kind == Kind::ptx) named.insert(fmt::format("sm_{}", entry.arch));
        if (entry.kind == Kind::hip) named.insert(entry.target.substr(0, entry.target.find(':')));
        if (entry.kind == Kind::ascend) named.insert(entry.target);
      }
    }
  }
  std::vector<Gpu> gpus;
  for (const Vendor vendor : vendors) append(gpus, known_gpus(vendor));
  for (const std::string& name : named) {
    try {
      const Gpu gpu = parse_gpu(name);
      const auto is_same = [&](const Gpu& other) {
        return other == gpu || fit(Entry{.kind = Kind::ascend, .target = name}, other) == Fit::yes;
      };
      if (std::ranges::none_of(gpus, is_same)) gpus.push_back(gpu);
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): a target such as gfx11-generic is no GPU
    }
  }
  std::ranges::stable_sort(gpus, [](const Gpu& a, const Gpu& b) {
    return a.vendor != b.vendor ? a.vendor < b.vendor : a.vendor != Vendor::intel && target_less(a.name, b.name);
  });
  return gpus;
}

}  // namespace wheelyard::binary::device
