#include "stack/lock.hpp"

#include <algorithm>

#include "base/io/file.hpp"
#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "base/text/json.hpp"
#include "environment/tools/tool_json.hpp"

namespace wheelyard::stack {
namespace {

constexpr int64_t lock_format = 1;
constexpr const char* relock_hint = "make a new one with `wheelyard lock`";

constexpr std::pair<const char*, std::string LockedSource::*> source_fields[] = {{"commit", &LockedSource::commit},
                                                                                 {"version", &LockedSource::version},
                                                                                 {"url", &LockedSource::url},
                                                                                 {"filename", &LockedSource::filename},
                                                                                 {"sha256", &LockedSource::sha256}};

// The fields are checked because a lock can be downloaded, and they end up in command lines and file names.
LockedSource decode_source(const std::string& key, const Json& entry) {
  LockedSource source;
  for (const auto& [name, member] : source_fields) source.*member = entry.value(name, "");
  const auto require = [&](bool holds, const char* field) {
    if (!holds) throw Error("the " + std::string(field) + " of '" + key + "' is not valid");
  };
  require(source.commit.empty() || (source.commit.size() >= 7 && is_hex(source.commit)), "commit");
  require(source.sha256.empty() || (source.sha256.size() == 64 && is_hex(source.sha256)), "sha256");
  require(source.filename.find_first_of("/\\") == std::string::npos && !source.filename.starts_with('.'), "filename");
  return source;
}

LockedHistory decode_history(const std::string& key, const Json& entry) {
  LockedHistory history{.cut_at = entry.value("shallow", Strings())};
  entry.at("tags").get_to(history.tags);
  const auto is_commit = [](const std::string& text) {
    return (text.size() == 40 || text.size() == 64) && is_hex(text);
  };
  const auto is_tag = [&](const auto& tag) {
    const Strings fields = split(tag.second, ' ');
    const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
    return !tag.first.empty() && std::ranges::none_of(tag.first, is_blank) && !fields.empty() && is_commit(fields[0]) &&
           (fields.size() == 1 || (fields.size() == 2 && parse_unsigned(fields[1])));
  };
  if (!std::ranges::all_of(history.tags, is_tag) || !std::ranges::all_of(history.cut_at, is_commit)) {
    throw Error("the history of '" + key + "' is not valid");
  }
  return history;
}

Lock decode_lock(const Json& json) {
  Lock lock;
  lock.choices.channel = json.at("channel").get<std::string>();
  lock.date = json.at("date").get<std::string>();
  if (lock.date.size() != 8 || !parse_unsigned(lock.date)) throw Error("its date is not YYYYMMDD");
  lock.choices.python = json.at("python").get<std::string>();
  lock.choices.sets = json.at("set").get<Strings>();
  lock.choices.sources = json.at("source").get<Strings>();
  for (const auto& [key, entry] : json.at("sources").get<std::map<std::string, Json>>()) {
    lock.sources[key] = decode_source(key, entry);
  }
  json.at("requirements").get_to(lock.requirements);
  json.at("images").get_to(lock.images);
  for (const auto& [key, entry] : json.value("histories", Json::object()).get<std::map<std::string, Json>>()) {
    lock.histories[key] = decode_history(key, entry);
  }
  for (const auto& [key, files] : json.value("tools", Json::object()).get<std::map<std::string, Json>>()) {
    lock.tools[key] = environment::decode_tool_files(files, key);
  }
  return lock;
}

}  // namespace

std::string source_key(const Settings& package, const Cell& cell) {
  const Source& source = package.source;
  std::string key = package.name + ": " + source.request;
  if (source.kind == Source::Kind::wheel && !source.local) key += " for " + cell.plain_id;
  if (std::error_code ignored;
      !source.pin.empty() && source.pin.package.empty() && fs::is_regular_file(source.pin.path, ignored)) {
    // Without the digest, a lock would hide a change to the pin. Line ends are normalised for checkouts on Windows.
    key += " #" + sha256_hex(join(split_lines(trim(read_file(source.pin.path))), "\n")).substr(0, 12);
  }
  return key;
}

std::string history_key(const Settings& package, const Cell& cell, const std::string& commit) {
  // The subdirectory may lie in a submodule, which has tags of its own.
  const bool may_be_inner = package.source.submodules && !package.source.subdirectory.empty();
  return source_key(package, cell) + " at " + commit + (may_be_inner ? " in " + package.source.subdirectory : "");
}

std::string package_of_source_key(const std::string& key) {
  return key.substr(0, key.find(':'));
}

std::string format_lock(const Lock& lock) {
  Json json = {{"format", lock_format},
               {"channel", lock.choices.channel},
               {"date", lock.date},
               {"python", lock.choices.python},
               {"set", mapped(lock.choices.sets, without_credentials)},
               {"source", mapped(lock.choices.sources, without_credentials)},
               {"sources", Json::object()},
               {"requirements", Json::object()},
               {"images", lock.images}};
  for (const auto& [key, source] : lock.sources) {
    Json entry = Json::object();
    for (const auto& [name, member] : source_fields) {
      if (!(source.*member).empty()) entry[name] = without_credentials(source.*member);
    }
    json["sources"][key] = std::move(entry);
  }
  for (const auto& [key, lines] : lock.requirements)
    json["requirements"][without_credentials(key)] = mapped(lines, without_credentials);
  // A lock without any has no such key, so that an older lock keeps its bytes and its id.
  for (const auto& [key, history] : lock.histories) {
    json["histories"][key]["tags"] = history.tags;
    if (!history.cut_at.empty()) json["histories"][key]["shallow"] = history.cut_at;
  }
  for (const auto& [key, files] : lock.tools) json["tools"][key] = environment::encode_tool_files(files);
  return dump_json(json);
}

Lock parse_lock(std::string_view text, std::string_view what) {
  const std::string name(what);
  int64_t format = 0;
  try {
    const Json json = parse_json(text, "it");
    format = json.at("format").get<int64_t>();
    if (format == lock_format) return decode_lock(json);
  } catch (const std::exception& error) {
    throw UsageError(name + " is not a lock, or is damaged: " + error.what(), relock_hint);
  }
  throw UsageError(name + " has format " + std::to_string(format) + ", and this wheelyard reads format 1",
                   format > lock_format ? "upgrade wheelyard" : relock_hint);
}

Lock read_lock(const fs::path& path) {
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    throw UsageError("there is no lock " + path.string(), "make one with `wheelyard lock`");
  }
  return parse_lock(read_file(path), path.string());
}

std::string lock_id(const Lock& lock) {
  return sha256_hex(format_lock(lock));
}

Strings unlocked_sources(const Lock& lock, const Stack& stack, const std::vector<Cell>& cells) {
  Strings missing;
  for (const Cell& cell : cells) {
    for (const Settings& package : stack.resolve(cell).packages) {
      if (package.source.local && package.source.kind != Source::Kind::git) continue;
      if (const std::string key = source_key(package, cell); !lock.sources.contains(key)) add_unique(missing, key);
    }
  }
  return missing;
}

Strings unlock_packages(Lock& lock, const Stack& stack, Strings packages) {
  if (packages.empty()) return packages;
  for (const Cell& cell : stack.cells) {
    const ResolvedCell resolved = stack.resolve(cell);
    for (const std::string& name : resolved.fetch_order()) {
      if (contains(packages, resolved.at(name).source.pin.package)) add_unique(packages, name);
    }
  }
  const auto is_unlocked = [&](const auto& entry) { return contains(packages, package_of_source_key(entry.first)); };
  std::erase_if(lock.sources, is_unlocked);
  std::erase_if(lock.histories, is_unlocked);
  return packages;
}

void check_lock_fits(const Lock& lock, const Stack& stack, const std::vector<Cell>& cells, const Strings& unlocked) {
  for (const std::string& key : unlocked_sources(lock, stack, cells)) {
    const std::string package = package_of_source_key(key);
    if (contains(unlocked, package)) continue;
    const auto* other =
        find_first(lock.sources, [&](const auto& entry) { return package_of_source_key(entry.first) == package; });
    throw UsageError("the lock no longer fits " + stack.file.filename().string() + ": the stack asks for '" + key +
                         "', and the lock has " + (other == nullptr ? "no such package" : "'" + other->first + "'"),
                     std::string(relock_hint) + ", or run without --lock");
  }
}

}  // namespace wheelyard::stack
