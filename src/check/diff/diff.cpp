#include "check/diff/diff.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_set>

#include "base/text/posix_path.hpp"
#include "check/library_name.hpp"
#include "wheel/contents.hpp"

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

struct DiffSide {
  explicit DiffSide(const fs::path& path)
      : wheel(path), contents(wheel::scan(wheel, {.binaries = binary::Exports::all, .device_code = true})) {
    for (const wheel::Member& member : contents.members) {
      std::string key = member.name();
      if (key.starts_with(wheel.dist_info() + "/")) key.replace(0, wheel.dist_info().size(), "*.dist-info");
      if (key.starts_with(wheel.data_folder() + "/")) key.replace(0, wheel.data_folder().size(), "*.data");
      if (!members.emplace(comparable_name(key), &member).second) members.emplace(key + "/", &member);
    }
  }

  wheel::Wheel wheel;
  wheel::Contents contents;
  std::map<std::string, const wheel::Member*> members;  // by a name that pairs them with the other side's
};

// What a downstream wheel takes from the old one.
struct Usage {
  std::set<std::string> libraries;           // keys of DiffSide::members
  std::map<std::string, Strings> importers;  // by symbol
};

Usage usage_of(const fs::path& path, const DiffSide& provider) {
  const wheel::Wheel user(path);
  Usage usage;
  Strings needed;
  for (const wheel::Member& member : wheel::scan(user, {false, binary::Exports::all}).members) {
    if (!member.binary) continue;
    for (const std::string& name : member.binary->needed) add_unique(needed, name);
    for (const binary::Binary& slice : member.binary->per_arch()) {
      for (const binary::Symbol& symbol : slice.imports) add_unique(usage.importers[symbol.name], member.name());
    }
  }
  for (size_t next = 0; next < needed.size();) {
    const std::string name = posix::name_of(needed[next++]);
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

std::unordered_set<std::string> export_keys(const wheel::Member* member) {
  std::unordered_set<std::string> keys;
  if (member == nullptr || !member->binary) return keys;
  for (const binary::Symbol& symbol : member->binary->exports) {
    keys.insert(symbol.name);
    const binary::SymbolVersion* version = member->binary->version_of(symbol);
    keys.insert(symbol.name + "@" + (version != nullptr ? version->name : ""));
  }
  return keys;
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
    if (old != nullptr && now != nullptr && old->sha256 == now->sha256) continue;
    diff.files.push_back({(now != nullptr ? now : old)->name(), size_of(old), size_of(now),
                          old != nullptr ? old->entry->compressed_size : 0,
                          now != nullptr ? now->entry->compressed_size : 0});
    if (old == nullptr || now == nullptr || !old->binary || !now->binary) continue;
    if (auto change = compare_lists(old->binary->needed, now->binary->needed, comparable_name); !change.empty()) {
      diff.needed[now->name()] = std::move(change);
    }
  }
}

void find_lost_symbols(const DiffSide& before, const DiffSide& after, const std::optional<Usage>& usage,
                       WheelDiff& diff) {
  ExportIndex index;
  for (const auto& [key, member] : after.members) {
    if (member->binary) index.add(member->name(), *member->binary);
  }
  for (const auto& [key, member] : before.members) {
    if (!member->binary || (usage && !usage->libraries.contains(key))) continue;
    const std::unordered_set<std::string> kept = export_keys(value_or(after.members, key));
    std::set<std::string> listed;  // a constructor's variants have one readable name
    for (const binary::Symbol& symbol : member->binary->exports) {
      const binary::SymbolVersion* version = member->binary->version_of(symbol);
      const bool is_kept = version == nullptr
                               ? kept.contains(symbol.name)
                               : kept.contains(symbol.name + "@" + version->name) || kept.contains(symbol.name + "@");
      if (is_kept || (usage && !usage->importers.contains(symbol.name))) continue;
      Diagnosis diagnosis = index.diagnose(symbol.name, version != nullptr ? version->name : "");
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

WheelDiff diff_wheels(const fs::path& old_wheel, const fs::path& new_wheel, const std::optional<fs::path>& used_by) {
  const DiffSide before(old_wheel);
  const DiffSide after(new_wheel);
  WheelDiff diff{before.wheel.file_name(), after.wheel.file_name()};
  std::optional<Usage> usage;
  if (used_by) {
    usage = usage_of(*used_by, before);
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
