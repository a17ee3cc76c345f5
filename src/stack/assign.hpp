#pragma once

// How a checked value reaches its member: what the rows of the key table call.

#include <optional>
#include <string>

#include "stack/ci_settings.hpp"
#include "stack/document.hpp"
#include "stack/keys.hpp"
#include "stack/stack.hpp"

namespace wheelyard::stack {

// Settings while the layers are applied, with what only matters until the last one is.
struct Draft : Settings {
  Strings needs;
  std::string wheel_requirement;  // the last `wheel`
  std::optional<bool> publish_key;
  TemplateMap shared_env;
  Templates shared_activate;
  Shell shared_shell = Shell::bash;
};

struct Matrix {
  Strings platform;
  Strings python;
  Strings variant;
  Selector exclude;
};

// Which packages and cells a layer of settings is for; an empty member is for all.
struct Match {
  Selector select;
  Strings packages;
  Strings channels;
  std::string variant;
};

// What a key writes to. Only the members of the key's own table are set.
struct SettingSlot {
  Draft* draft = nullptr;
  Step* step = nullptr;
  Test* test = nullptr;
  Stack* stack = nullptr;
  Matrix* matrix = nullptr;
  Match* match = nullptr;
  Image* image = nullptr;
  Destination* destination = nullptr;
  CiSettings* ci = nullptr;
  CiInput* input = nullptr;
  CiStep* ci_step = nullptr;
};

struct Value {
  const Key& key;
  const Node& node;
  const Placeholders& placeholders;
  const fs::path& root;

  // With its placeholders filled in, if the key takes any.
  std::string fill(const std::string& written) const;
};

// A list replaces, and a table merges.
void assign(bool& member, const Value& value);
void assign(std::optional<bool>& member, const Value& value);
void assign(uint64_t& member, const Value& value);
void assign(std::string& member, const Value& value);
void assign(Strings& member, const Value& value);
void assign(StringMap& member, const Value& value);
void assign(Template& member, const Value& value);
void assign(Templates& member, const Value& value);
void assign(TemplateMap& member, const Value& value);
void assign(std::map<std::string, Templates>& member, const Value& value);
void assign(fs::path& member, const Value& value);
void assign(std::vector<fs::path>& member, const Value& value);
void assign(PackagePath& member, const Value& value);
void assign(std::vector<Mount>& member, const Value& value);
void assign(Shell& member, const Value& value);
void assign(Selector& member, const Value& value);

// A Key::apply that assigns to a member of the target.
#define WHEELYARD_SETS(member) [](SettingSlot& target, const Value& value) { assign(target.member, value); }

std::optional<uint64_t> parse_duration(std::string_view text);
std::optional<uint64_t> parse_size(std::string_view text);
PackagePath parse_package_path(std::string_view text);
// "HOST[:TARGET][:ro]"
std::optional<Mount> parse_mount(std::string_view text);
// Absolute, and without "." or a closing slash. "~/" is the user's home.
fs::path path_from(const fs::path& root, std::string_view written);

}  // namespace wheelyard::stack
