#include "stack/assign.hpp"

#include "stack/path_text.hpp"
#include "stack/units.hpp"

namespace wheelyard::stack {

std::string Value::fill(const std::string& written) const {
  return key.fill == Fill::none || written.find('{') == written.npos ? written : Template(written).text(placeholders);
}

void assign(bool& member, const Value& value) {
  member = value.node.boolean;
}

void assign(std::optional<bool>& member, const Value& value) {
  member = value.node.boolean;
}

void assign(uint64_t& member, const Value& value) {
  member = value.key.type == Type::duration ? parse_duration(value.node.text).value()
           : value.key.type == Type::size   ? parse_size(value.node.text).value()
                                            : static_cast<uint64_t>(value.node.integer);
}

void assign(std::optional<uint64_t>& member, const Value& value) {
  assign(member.emplace(), value);
}

void assign(std::string& member, const Value& value) {
  member = value.fill(value.node.text);
}

void assign(Template& member, const Value& value) {
  member = Template(value.node.text);
}

void assign(fs::path& member, const Value& value) {
  member = path_from(value.root, value.fill(value.node.text));
}

void assign(PackagePath& member, const Value& value) {
  member = parse_package_path(value.fill(value.node.text));
}

void assign(Mount& member, const Value& value) {
  member = parse_mount(value.node.text).value();
  member.host = path_from(value.root, value.fill(member.host)).string();
  member.target = member.target.empty() ? member.host : value.fill(member.target);
}

void assign(script::Shell& member, const Value& value) {
  const std::string& name = value.node.text;
  member = name == "cmd" ? script::Shell::cmd : name == "powershell" ? script::Shell::powershell : script::Shell::bash;
}

void assign(Selector& member, const Value& value) {
  member = Selector(value.node.strings());
}

PackagePath parse_package_path(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == text.npos || text.find('/') < colon || is_absolute_on_any_system(text)) return {"", std::string(text)};
  return {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

std::optional<Mount> parse_mount(std::string_view text) {
  Strings parts = split(text, ':');
  Mount mount;
  if (parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw")) {
    mount.read_only = parts.back() == "ro";
    parts.pop_back();
  }
  if (parts.empty() || parts.size() > 2 || parts[0].empty()) return std::nullopt;
  if (parts.size() == 2 && !parts[1].starts_with('/')) return std::nullopt;
  mount.host = parts[0];
  if (parts.size() == 2) mount.target = parts[1];
  return mount;
}

}  // namespace wheelyard::stack
