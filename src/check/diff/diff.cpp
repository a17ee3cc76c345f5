#include "check/diff/diff.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "check/library_name.hpp"
#include "wheel/contents.hpp"
#include "zip/content_cache.hpp"

namespace wheelyard::check {
namespace {

// The name without what differs between builds: the hash of a bundled library, and the Python in a module's suffix.
std::string comparable_name(std::string name) {
  const size_t dot = name.find('.', name.rfind('/') + 1);
  if (dot == std::string::npos) return name;
  if (glob_match(".cpython-*.so", name.substr(dot))) return name.substr(0, dot) + ".so";
  if (glob_match(".cp3*.pyd", name.substr(dot))) return name.substr(0, dot) + ".pyd";
  if (!wheel::has_library_name(name, binary::Format::macho) && !wheel::has_library_name(name, binary::Format::pe))
    return name;
  const size_t start = name.rfind('/') + 1;
  std::string plain = name.substr(0, start) + without_hash(name.substr(start));
  // A bundled library's file has its whole version, of which only the first number is in its soname.
  if (const size_t version = plain.rfind(".so."); plain != name && version != std::string::npos)
    return plain.substr(0, plain.find('.', version + 4));
  if (glob_match("*.dylibs/*.[0-9]*.*.dylib", plain))
    return plain.substr(0, plain.find('.', plain.find('.', start) + 1)) + ".dylib";
  return plain;
}

// One of the two wheels. With a downstream wheel, only the libraries that matter to that are ever inflated.
class DiffSide {
 public:
  DiffSide(const fs::path& path, bool reads_all, std::shared_ptr<const zip::ContentCache> cache)
      : wheel(path), contents_{&wheel} {
    wheel.use_cache(std::move(cache));
    if (reads_all) {
      contents_ = wheel::scan(wheel, {.binaries = binary::Exports::all, .device_code = true});
    } else {
      for (const zip::Entry& entry : wheel.archive().entries()) {
        if (!entry.is_folder()) contents_.members.push_back({&entry});
      }
    }
    for (wheel::Member& member : contents_.members) {
      std::string key = member.name();
      if (key.starts_with(wheel.dist_info() + "/")) key.replace(0, wheel.dist_info().size(), "*.dist-info");
      if (key.starts_with(wheel.data_folder() + "/")) key.replace(0, wheel.data_folder().size(), "*.data");
      if (!members.emplace(comparable_name(key), &member).second) members.emplace(key + "/", &member);
      if (!reads_all) unread_.insert(&member);
    }
  }

  // Reads the members that `is_wanted` accepts, given their keys, unless they have been read.
  template <class IsWanted>
  void read(const IsWanted& is_wanted) {
    std::vector<wheel::Member*> wanted;
    for (const auto& [key, member] : members) {
      if (is_wanted(key, *member) && unread_.erase(member) != 0) wanted.push_back(member);
    }
    std::ranges::stable_sort(wanted, std::greater(), [](const wheel::Member* member) { return member->entry->size; });
    parallel_for(wanted.size(), 0, [&](size_t i) {
      std::string warning;
      *wanted[i] = wheel::scan_member(
          wheel, *wanted[i]->entry, {.hashes = false, .binaries = binary::Exports::all, .device_code = true}, warning);
    });
  }

  bool is_library(const wheel::Member& member) const {
    return wheel::has_library_name(member.name(), wheel::format_of(wheel.name()));
  }

  wheel::Wheel wheel;
  std::map<std::string, wheel::Member*> members;  // by a name that pairs them with the other side's

 private:
  wheel::Contents contents_;
  std::set<const wheel::Member*> unread_;
};

// What a downstream wheel takes from the old one.
struct Usage {
  std::set<std::string> libraries;           // keys of DiffSide::members
  std::map<std::string, Strings> importers;  // by symbol
};

// "libfoo" for "libfoo-1a2b3c4d.so.1.2". A library's file name and its soname have that in common.
std::string stem_of_library(const std::string& path) {
  const std::string name = to_lower(posix::name_of(path));
  return name.substr(0, name.find_first_of(".-"));
}

Usage usage_of(const std::vector<LayoutUser>& users, DiffSide& provider) {
  Usage usage;
  Strings needed;
  for (const LayoutUser& user : users) {
    for (const std::string& name : user.binary->needed) add_unique(needed, name);
    for (const binary::Binary& slice : user.binary->per_arch()) {
      for (const binary::Symbol& symbol : slice.imports) add_unique(usage.importers[symbol.name], user.file);
    }
  }
  for (size_t next = 0, read = 0; next < needed.size(); ++next) {
    if (next == read) {
      const Strings stems = mapped(needed, stem_of_library);
      provider.read([&](const std::string& /*key*/, const wheel::Member& member) {
        // A small library is quickly read, in case its soname is quite another.
        constexpr uint64_t small_size = 1 << 20;
        if (!provider.is_library(member)) return contains(needed, posix::name_of(member.name()));
        return member.entry->size < small_size || contains(stems, stem_of_library(member.name()));
      });
      read = needed.size();
    }
    const std::string name = posix::name_of(needed[next]);
    for (const auto& [key, member] : provider.members) {
      if (!member->binary) continue;
      const std::string own = posix::name_of(member->name());
      const bool any_case = member->binary->platform.format == binary::Format::pe;
      if ((any_case ? to_lower(own) != to_lower(name) : own != name) && member->binary->soname != name) continue;
      usage.libraries.insert(key);
      for (const std::string& further : member->binary->needed) add_unique(needed, further);
    }
  }
  return usage;
}

template <class Key>
WheelDiff::ListChange compare_lists(const Strings& before, const Strings& after, Key&& key) {
  const auto only_in = [&](const Strings& list, const Strings& other) {
    return filtered(list, [&](const std::string& item) { return find_by(other, key, key(item)) == nullptr; });
  };
  return {only_in(before, after), only_in(after, before)};
}

// With `usage`, only of the symbols that the downstream wheel imports.
std::unordered_set<std::string> export_keys(const wheel::Member* member, const std::optional<Usage>& usage = {}) {
  std::unordered_set<std::string> keys;
  if (member == nullptr || !member->binary) return keys;
  for (const binary::Symbol& symbol : member->binary->exports) {
    if (usage && !usage->importers.contains(symbol.name)) continue;
    keys.insert(symbol.name);
    const binary::SymbolVersion* version = member->binary->version_of(symbol);
    keys.insert(symbol.name + "@" + (version != nullptr ? version->name : ""));
  }
  return keys;
}

// A member that was not hashed is known by its size and CRC.
bool has_same_bytes(const wheel::Member& one, const wheel::Member& other) {
  return one.sha256 == other.sha256 && one.entry->size == other.entry->size && one.entry->crc == other.entry->crc;
}

// A lost symbol may have moved to any library.
ExportIndex index_of_exports(DiffSide& side) {
  side.read([&](const std::string& /*key*/, const wheel::Member& member) { return side.is_library(member); });
  ExportIndex index;
  for (const auto& [key, member] : side.members) {
    if (member->binary) index.add(member->name(), *member->binary);
  }
  return index;
}

void compare_files(const DiffSide& before, const DiffSide& after, const std::optional<Usage>& usage, WheelDiff& diff) {
  std::set<std::string> keys;
  for (const DiffSide* side : {&before, &after}) {
    for (const auto& [key, member] : side->members) {
      (side == &before ? diff.old_size : diff.new_size) += member->entry->size;
      if (usage ? usage->libraries.contains(key) : key != "*.dist-info/RECORD") keys.insert(key);
    }
  }
  const auto size_of = [](const wheel::Member* member) {
    return member != nullptr ? std::optional(member->entry->size) : std::nullopt;
  };
  for (const std::string& key : keys) {
    const wheel::Member* old = value_or(before.members, key);
    const wheel::Member* now = value_or(after.members, key);
    if (old != nullptr && now != nullptr && has_same_bytes(*old, *now)) continue;
    diff.files.push_back({(now != nullptr ? now : old)->name(), size_of(old), size_of(now),
                          old != nullptr ? old->entry->compressed_size : 0,
                          now != nullptr ? now->entry->compressed_size : 0});
    if (old == nullptr || now == nullptr || !old->binary || !now->binary) continue;
    if (auto change = compare_lists(old->binary->needed, now->binary->needed, comparable_name); !change.empty()) {
      diff.needed[now->name()] = std::move(change);
    }
  }
}

void find_lost_symbols(const DiffSide& before, DiffSide& after, const std::optional<Usage>& usage, WheelDiff& diff) {
  std::optional<ExportIndex> index;
  for (const auto& [key, member] : before.members) {
    if (!member->binary || (usage && !usage->libraries.contains(key))) continue;
    const std::unordered_set<std::string> kept = export_keys(value_or(after.members, key), usage);
    std::set<std::string> listed;  // a constructor's variants have one readable name
    for (const binary::Symbol& symbol : member->binary->exports) {
      if (usage && !usage->importers.contains(symbol.name)) continue;
      const binary::SymbolVersion* version = member->binary->version_of(symbol);
      const bool is_kept = version == nullptr
                               ? kept.contains(symbol.name)
                               : kept.contains(symbol.name + "@" + version->name) || kept.contains(symbol.name + "@");
      if (is_kept) continue;
      if (!index) index = index_of_exports(after);
      Diagnosis diagnosis = index->diagnose(symbol.name, version != nullptr ? version->name : "");
      if (diagnosis.nearest.empty())
        diagnosis = {Diagnosis::Cause::removed, symbol.name, diagnosis.readable, after.wheel.file_name()};
      if (!listed.insert(diagnosis.readable).second) continue;
      diff.lost_symbols.push_back(
          {member->name(), std::move(diagnosis), usage ? usage->importers.at(symbol.name) : Strings{}});
    }
  }
  std::ranges::stable_sort(diff.lost_symbols, {}, [](const WheelDiff::LostSymbol& lost) {
    return std::tie(lost.library, lost.diagnosis.readable);
  });
}

void find_new_symbols(const DiffSide& before, const DiffSide& after, WheelDiff& diff) {
  std::unordered_set<std::string> replacements;
  for (const WheelDiff::LostSymbol& lost : diff.lost_symbols) replacements.insert(lost.diagnosis.nearest_symbol);
  for (const auto& [key, member] : after.members) {
    if (!member->binary) continue;
    const std::unordered_set<std::string> had = export_keys(value_or(before.members, key));
    for (const binary::Symbol& symbol : member->binary->exports) {
      if (!had.contains(symbol.name) && !replacements.contains(symbol.name))
        diff.new_symbols.push_back({member->name(), symbol.name});
    }
  }
  std::ranges::sort(diff.new_symbols, {},
                    [](const WheelDiff::NewSymbol& added) { return std::tie(added.library, added.symbol); });
}

std::vector<binary::device::File> device_files_of(const DiffSide& side, const std::optional<Usage>& usage) {
  std::vector<binary::device::File> files;
  for (const auto& [key, member] : side.members) {
    if (member->device_code && (!usage || usage->libraries.contains(key)))
      files.push_back({member->name(), member->device_code.get()});
  }
  return files;
}

}  // namespace

WheelDiff diff_wheels(const fs::path& old_wheel, const fs::path& new_wheel, const std::optional<fs::path>& used_by,
                      const LayoutOptions& layout_options) {
  const bool has_cache = used_by && !layout_options.cache.empty();
  const auto cache = has_cache ? std::make_shared<zip::ContentCache>(layout_options.cache) : nullptr;
  DiffSide before(old_wheel, !used_by, cache);
  DiffSide after(new_wheel, !used_by, cache);
  WheelDiff diff{before.wheel.file_name(), after.wheel.file_name()};
  std::optional<Usage> usage;
  if (used_by) {
    wheel::Wheel downstream(*used_by);
    downstream.use_cache(cache);
    const wheel::Contents contents = wheel::scan(downstream, {false, binary::Exports::all});
    const auto users = filtered(
        contents.members, [](const wheel::Member& member) { return member.binary != nullptr; },
        [](const wheel::Member& member) { return LayoutUser{member.name(), member.binary.get()}; });
    diff.layouts =
        diff_layouts(audit::package_of({&before.wheel}), audit::package_of({&after.wheel}), users, layout_options);
    usage = usage_of(users, before);
    after.read([&](const std::string& key, const wheel::Member& /*member*/) { return usage->libraries.contains(key); });
    diff.used_by = used_by->filename().string();
  }
  diff.old_download = before.wheel.archive().file()->size();
  diff.new_download = after.wheel.archive().file()->size();
  diff.device = diff_device_code(device_files_of(before, usage), device_files_of(after, usage));
  compare_files(before, after, usage, diff);
  diff.requirements =
      compare_lists(before.wheel.metadata().get_all("Requires-Dist"), after.wheel.metadata().get_all("Requires-Dist"),
                    [](const std::string& text) { return replace_all(replace_all(text, " ", ""), "'", "\""); });
  find_lost_symbols(before, after, usage, diff);
  if (!usage) find_new_symbols(before, after, diff);
  return diff;
}

}  // namespace wheelyard::check
