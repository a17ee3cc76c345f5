#include "stack/assign.hpp"

#include <charconv>

#include "base/os/system.hpp"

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

void assign(Shell& member, const Value& value) {
  std::string name;
  assign(name, value);
  member = name == "cmd" ? Shell::cmd : name == "powershell" ? Shell::powershell : Shell::bash;
}

void assign(Selector& member, const Value& value) {
  member = Selector(value.node.strings());
}

std::optional<uint64_t> parse_duration(std::string_view text) {
  if (text == "none") return 0;
  if (text.empty()) return std::nullopt;
  uint64_t seconds = 0;
  while (!text.empty()) {
    const size_t unit = text.find_first_of("dhms");
    const auto number = unit == text.npos ? std::nullopt : parse_unsigned(trim(text.substr(0, unit)));
    if (!number || *number > 10'000'000) return std::nullopt;
    seconds += *number * (text[unit] == 'd' ? 86400 : text[unit] == 'h' ? 3600 : text[unit] == 'm' ? 60 : 1);
    text.remove_prefix(unit + 1);
  }
  return seconds;
}

std::optional<uint64_t> parse_size(std::string_view text) {
  static const std::map<std::string, double> units = {{"b", 1},        {"kb", 1e3},     {"mb", 1e6},
                                                      {"gb", 1e9},     {"tb", 1e12},    {"kib", 0x1p10},
                                                      {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const auto unit = units.find(to_lower(trim(text.substr(end - text.data()))));
  if (error != std::errc() || unit == units.end() || !(number >= 0 && number * unit->second < 1e18))
    return std::nullopt;
  return static_cast<uint64_t>(number * unit->second);
}

PackagePath parse_package_path(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == text.npos || text.find('/') < colon || glob_match("?:[/\\]*", text)) return {"", std::string(text)};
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

fs::path path_from(const fs::path& root, std::string_view written) {
  const auto home = written.starts_with("~/") ? home_folder() : std::nullopt;
  const fs::path path = (home ? fs::path(*home) / written.substr(2) : root / written).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace wheelyard::stack
