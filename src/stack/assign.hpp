#pragma once

// Copies a checked value from the stack file into the member that its key names. The rows of the key table call these.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stack/ci_settings.hpp"
#include "stack/document.hpp"
#include "stack/keys.hpp"
#include "stack/stack.hpp"

namespace wheelyard::stack {

// A package's settings while the layers are being applied, with values that are only needed until then.
struct Draft : Settings {
  Strings needs;
  std::string wheel_requirement;    // of the last `wheel` key, even if a later layer chose another source
  std::optional<bool> publish_key;  // unset unless the file has the key
  Step shared;                      // the package-wide `env`, `activate` and `shell`, from which each step starts
};

struct Matrix {
  Strings platform;
  Strings python;
  Strings variant;
  Selector exclude;
};

// The packages and cells that a layer of settings applies to. An empty member matches all.
struct LayerFilter {
  Selector select;
  Strings packages;
  Strings channels;
  std::string variant;
};

// The objects that a key may write to. Only those of the table being read are set.
struct SettingSlot {
  Draft* draft = nullptr;
  Step* step = nullptr;
  Test* test = nullptr;
  Stack* stack = nullptr;
  Matrix* matrix = nullptr;
  LayerFilter* filter = nullptr;
  Image* image = nullptr;
  Destination* destination = nullptr;
  CiSettings* ci = nullptr;
  CiInput* input = nullptr;
  CiStep* ci_step = nullptr;
};

// A key's checked value, with what is needed to fill in its placeholders and make its paths absolute.
struct Value {
  const Key& key;
  const Node& node;
  const Placeholders& placeholders;
  const fs::path& root;

  // Fills in the placeholders, if the key takes any.
  std::string fill(const std::string& written) const;
  Value part(const Node& child) const { return {key, child, placeholders, root}; }
};

void assign(bool& member, const Value& value);
void assign(std::optional<bool>& member, const Value& value);
void assign(uint64_t& member, const Value& value);
void assign(std::optional<uint64_t>& member, const Value& value);
void assign(std::string& member, const Value& value);
void assign(Template& member, const Value& value);
void assign(fs::path& member, const Value& value);
void assign(PackagePath& member, const Value& value);
void assign(Mount& member, const Value& value);
void assign(script::Shell& member, const Value& value);
void assign(Selector& member, const Value& value);

// A list replaces the member's earlier value. A single string counts as a list of one.
template <class Item>
void assign(std::vector<Item>& member, const Value& value) {
  member.clear();
  if (value.node.kind == Node::Kind::string) assign(member.emplace_back(), value);
  for (const Node& item : value.node.children) assign(member.emplace_back(), value.part(item));
}

// A table is merged into the member. In a table of lists, an empty list removes the entry.
template <class Item>
void assign(std::map<std::string, Item>& member, const Value& value) {
  for (const Node& entry : value.node.children) {
    assign(member[entry.key], value.part(entry));
    if (value.key.type == Type::table_of_lists && member[entry.key].empty()) member.erase(entry.key);
  }
}

// A Key::apply that assigns to a member of the slot.
#define WHEELYARD_SETS(member) [](SettingSlot& slot, const Value& value) { assign(slot.member, value); }

PackagePath parse_package_path(std::string_view text);
// "HOST[:TARGET][:ro]"
std::optional<Mount> parse_mount(std::string_view text);

}  // namespace wheelyard::stack
