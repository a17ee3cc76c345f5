#include "wheel/contents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/io/background_hasher.hpp"
#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "binary/device/scanner.hpp"
#include "binary/dispatch.hpp"
#include "binary/macho/verification.hpp"
#include "wheel/packed_member.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::wheel {
namespace {

// Each thread may hold a binary's symbol tables, so more of them would cost memory and gain little.
constexpr unsigned max_scan_threads = 16;
// Imports are kept for the whole wheel. PyTorch has some 30,000.
constexpr size_t max_imports = 1'500'000;
// A smaller member is hashed by the thread that inflates it, because a second thread would not pay for its buffers.
constexpr uint64_t background_hash_size = 8 * BackgroundHasher::batch_size;

}  // namespace

binary::Format format_of(const packaging::WheelName& name) {
  const auto all_match = [&](const Strings& patterns) {
    return std::ranges::all_of(name.platforms, [&](const std::string& tag) { return matches_any(patterns, tag); });
  };
  if (all_match({"win32", "win_?*"})) return binary::Format::pe;
  return all_match({"macosx_*"}) ? binary::Format::macho : binary::Format::elf;
}

bool has_library_name(std::string_view path, binary::Format format) {
  if (format == binary::Format::pe) return to_lower(path).ends_with(".dll") || to_lower(path).ends_with(".pyd");
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (format == binary::Format::macho &&
      (name.ends_with(".dylib") ||
       ("/" + std::string(path)).find("/" + std::string(name) + ".framework/") != std::string::npos)) {
    return true;
  }
  const size_t at = name.rfind(".so.");
  return name.ends_with(".so") || (at != std::string_view::npos && name.find_first_of("0123456789", at) == at + 4);
}

namespace {

Member read_member(const Wheel& wheel, const zip::Entry& entry, const ScanOptions& options, std::string& warning,
                   const std::function<void(uint64_t)>& progress) {
  std::optional<BackgroundHasher> hasher;
  if (options.hashes) hasher.emplace(entry.size >= background_hash_size && options.threads != 1);
  const binary::Format format = format_of(wheel.name());
  const bool verifies_signatures = format == binary::Format::macho && options.hashes && options.binaries;
  binary::macho::PageHashes pages;
  std::optional<binary::device::Scanner> device;
  if (options.device_code) device.emplace(entry.size);
  std::string head;
  const zip::Verified verified = wheel.scan(entry, [&](std::string_view piece) {
    if (head.size() < binary::magic_size) head += piece.substr(0, binary::magic_size);
    if (hasher) hasher->update(piece);
    if (verifies_signatures && (head.size() < binary::magic_size || binary::has_binary_magic(head, format)))
      pages.update(piece);
    if (device) device->feed(piece);
    if (progress) progress(piece.size());
  });
  Member member{&entry, hasher ? hasher->finish() : "", verified.stream};
  if (device) {
    binary::device::DeviceCode code = device->finish(*verified.content, entry.name);
    if (!code.empty()) member.device_code = std::make_shared<binary::device::DeviceCode>(std::move(code));
  }
  if (!options.binaries || !binary::has_binary_magic(head, format) || entry.name.ends_with(".py")) return member;
  try {
    const binary::Code code = options.inspects_code ? binary::Code::inspect : binary::Code::skip;
    auto read = std::make_shared<binary::Binary>(binary::read_binary(*verified.content, *options.binaries, code));
    if (verifies_signatures) binary::macho::verify_signatures(*verified.content, pages, *read);
    member.binary = std::move(read);
  } catch (Error& error) {
    if (has_library_name(entry.name, format) || (entry.mode & 0111) != 0) {
      const char* hint = "build it again; if it is only data, give it no execute permission and no library's name";
      if (options.on_damage == OnDamage::record) {
        member.damage = {entry.name + " is malformed: " + error.what(), hint};
        return member;
      }
      error.add_context(entry.name + " is malformed", hint);
      error.add_context(wheel.path().string());
      throw;
    }
    warning = fmt::format("{} starts like a binary but is treated as data: {}", entry.name, error.what());
  }
  return member;
}

}  // namespace

Member scan_member(const Wheel& wheel, const zip::Entry& entry, const ScanOptions& options, std::string& warning,
                   const std::function<void(uint64_t)>& progress) {
  const std::string content = wheel.content_key(entry);
  if (content.empty()) return read_member(wheel, entry, options, warning, progress);
  // A new option stops the build here, until it is in the key or known not to matter.
  const auto& [hashes, binaries, threads, on_damage, device_code, inspects_code] = options;
  const std::string key =
      fmt::format("the scan {} {} {} {} {} of {}", static_cast<int>(format_of(wheel.name())), hashes,
                  binaries ? static_cast<int>(*binaries) : -1, device_code, inspects_code, content);
  constexpr auto part = zip::ContentCache::Part::binaries;
  if (auto known = unpack_member(entry, wheel.cache()->get(part, key))) {
    if (progress) progress(entry.size);
    return std::move(*known);
  }
  Member member = read_member(wheel, entry, options, warning, progress);
  if (!member.damage && warning.empty()) wheel.cache()->put(part, key, pack_member(member));
  return member;
}

Contents scan(const Wheel& wheel, const ScanOptions& options) {
  Contents contents{&wheel};
  uint64_t total = 0;
  for (const zip::Entry& entry : wheel.archive().entries()) {
    if (!entry.is_folder()) contents.members.push_back({&entry});
    total += entry.size;
  }
  // One member cannot be shared among threads, so the largest start first.
  std::vector<size_t> order(contents.members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return contents.members[i].entry->size >> 20; });

  console::Progress bar("reading " + wheel.file_name(), total);
  const std::function<void(uint64_t)> progress = [&](uint64_t bytes) { bar.advance(bytes); };
  Strings warnings(order.size());
  std::atomic<size_t> imports = 0;
  parallel_for(
      order.size(), std::min(options.threads == 0 ? core_count() : options.threads, max_scan_threads), [&](size_t i) {
        Member& member = contents.members[order[i]];
        try {
          member = scan_member(wheel, *member.entry, options, warnings[order[i]], progress);
        } catch (const Error& error) {
          if (options.on_damage == OnDamage::fail) throw;
          member.damage = {member.name() + ": " + std::string(error.cause()), "build or download the wheel again"};
        }
        if (!member.binary) return;
        for (const binary::Binary& slice : member.binary->per_arch()) imports += slice.imports.size();
        if (imports <= max_imports) return;
        Error error(fmt::format("its binaries import more than {} symbols, which is the limit", max_imports),
                    "split the wheel");
        error.add_context(wheel.path().string());
        throw Error(error);
      });
  std::erase(warnings, "");
  contents.warnings = std::move(warnings);
  return contents;
}

std::shared_ptr<const ByteSource> Contents::open(const Member& member) const {
  if (member.stream) return zip::open_stream(member.stream);
  if (member.entry->method == zip::Method::stored) return wheel->archive().raw(*member.entry);
  return wheel->scan(*member.entry, [](std::string_view) {}).content;
}

std::vector<binary::device::File> Contents::device_files() const {
  return filtered(
      members, [](const Member& member) { return member.device_code != nullptr; },
      [](const Member& member) { return binary::device::File{member.name(), member.device_code.get()}; });
}

}  // namespace wheelyard::wheel
