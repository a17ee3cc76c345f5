#pragma once

// Copies a checked value from the stack file into the member that its key names. The rows of the key table call these.

#include <optional>
#include <string>

#include "stack/ci_settings.hpp"
#include "stack/document.hpp"
#include "stack/keys.hpp"
#include "stack/stack.hpp"
#include "stack/units.hpp"

namespace wheelyard::stack {

// A package's settings while the layers are being applied, with values that are only needed until then.
struct Draft : Settings {
  Strings needs;
  std::string wheel_requirement;    // of the last `wheel` key, even if a later layer chose another source
  std::optional<bool> publish_key;  // unset unless the file has the key
  // The package-wide `env`, `activate` and `shell`, from which the build and each test start.
  TemplateMap shared_env;
  Templates shared_activate;
  script::Shell shared_shell = script::Shell::bash;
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
  LayerFilter* match = nullptr;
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
};

// A list replaces the member's earlier value; a table is merged into it.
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
void assign(script::Shell& member, const Value& value);
void assign(Selector& member, const Value& value);

// A Key::apply that assigns to a member of the target.
#define WHEELYARD_SETS(member) [](SettingSlot& target, const Value& value) { assign(target.member, value); }

PackagePath parse_package_path(std::string_view text);
// "HOST[:TARGET][:ro]"
std::optional<Mount> parse_mount(std::string_view text);

}  // namespace wheelyard::stack
