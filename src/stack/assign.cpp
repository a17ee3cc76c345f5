#include "stack/assign.hpp"

#include "stack/path_text.hpp"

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

void assign(std::string& member, const Value& value) {
  member = value.fill(value.node.text);
}

void assign(Strings& member, const Value& value) {
  member = value.node.strings();
  for (std::string& item : member) item = value.fill(item);
}

void assign(StringMap& member, const Value& value) {
  for (const Node& entry : value.node.children) member[entry.key] = value.fill(entry.text);
}

void assign(Template& member, const Value& value) {
  member = Template(value.node.text);
}

void assign(Templates& member, const Value& value) {
  member.clear();
  for (std::string& item : value.node.strings()) member.emplace_back(std::move(item));
}

void assign(TemplateMap& member, const Value& value) {
  for (const Node& entry : value.node.children) member[entry.key] = Template(entry.text);
}

void assign(std::map<std::string, Templates>& member, const Value& value) {
  for (const Node& entry : value.node.children) {
    assign(member[entry.key], {value.key, entry, value.placeholders, value.root});
    if (member[entry.key].empty()) member.erase(entry.key);
  }
}

void assign(fs::path& member, const Value& value) {
  member = path_from(value.root, value.fill(value.node.text));
}

void assign(std::vector<fs::path>& member, const Value& value) {
  member.clear();
  for (const std::string& item : value.node.strings()) member.push_back(path_from(value.root, value.fill(item)));
}

void assign(PackagePath& member, const Value& value) {
  member = parse_package_path(value.fill(value.node.text));
}

void assign(std::vector<Mount>& member, const Value& value) {
  member.clear();
  for (const std::string& item : value.node.strings()) {
    Mount mount = parse_mount(item).value();
    mount.host = path_from(value.root, value.fill(mount.host)).string();
    mount.target = mount.target.empty() ? mount.host : value.fill(mount.target);
    member.push_back(std::move(mount));
  }
}

void assign(script::Shell& member, const Value& value) {
  std::string name;
  assign(name, value);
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
