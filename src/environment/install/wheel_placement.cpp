#include "environment/install/wheel_placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "packaging/entry_points.hpp"
#include "packaging/record.hpp"
#include "packaging/specifier.hpp"

namespace wheelyard::environment {
namespace {

// From site-packages.
constexpr std::string_view to_venv = "../../../";

packaging::EntryPoints entry_points_of(const wheel::Wheel& wheel) {
  return packaging::parse_entry_points(wheel.read(wheel.dist_info() + "/entry_points.txt").value_or(""));
}

// Nothing unless the script starts with "#!python", which stands for the environment's Python.
std::optional<std::string> python_script_body(const wheel::Wheel& wheel, const zip::Entry& entry) {
  constexpr std::string_view mark = "#!python";
  std::string text;
  wheel.scan(entry, [&](std::string_view piece) {
    if (text.size() < mark.size() || text.starts_with(mark)) text += piece;
  });
  if (!text.starts_with(mark)) return std::nullopt;
  return text.substr(std::min(text.find('\n'), text.size() - 1) + 1);
}

}  // namespace

bool is_plain_to_place(const wheel::Wheel& wheel, const packaging::Interpreter& target, const Python& python) try {
  static const Strings schemes{"purelib/*", "platlib/*", "scripts/*", "headers/*", "data/*"};
  const std::string data = wheel.data_folder() + "/";
  const auto has_its_place = [&](const zip::Entry& entry) {
    const std::string& name = entry.name;
    if (entry.is_folder() || !std::string_view(name).substr(0, name.find('/')).ends_with(".data")) return true;
    return name.starts_with(data) && matches_any(schemes, name.substr(data.size()));
  };
  const auto pythons = packaging::SpecifierSet::parse(wheel.metadata().get("Requires-Python").value_or(""));
  const packaging::Version release{.release = packaging::Version::parse(python.version).release};
  return wheel.name().project() != "pip" && wheel.wheel_file().get("Wheel-Version") == "1.0" &&
         wheel.archive().find(wheel.dist_info() + "/RECORD") != nullptr &&
         packaging::Version::parse(wheel.metadata().get("Version").value_or("")) == wheel.name().version &&
         std::ranges::any_of(wheel.name().tags(), [&](const auto& tag) { return target.accepts(tag); }) &&
         pythons.contains(release) && entry_points_of(wheel).faults.empty() &&
         std::ranges::all_of(wheel.archive().entries(), has_its_place);
} catch (const Error&) {
  return false;
}

WheelPlacement::WheelPlacement(const wheel::Wheel& wheel, const Environment& environment)
    : wheel_(wheel),
      environment_(environment),
      site_packages_(environment.site_packages()),
      data_folder_(wheel.data_folder() + "/") {}

std::string WheelPlacement::from_site_packages(const std::string& name) const {
  if (!name.starts_with(data_folder_)) return name;
  const size_t slash = name.find('/', data_folder_.size());
  const std::string scheme = name.substr(data_folder_.size(), slash - data_folder_.size());
  std::string rest = name.substr(slash + 1);
  if (scheme == "scripts") return fmt::format("{}bin/{}", to_venv, rest);
  if (scheme == "data") return fmt::format("{}{}", to_venv, rest);
  if (scheme != "headers") return rest;
  const packaging::Interpreter python{.python = environment_.python().name};
  return fmt::format("{}include/site/python{}/{}/{}", to_venv, python.python_version(), wheel_.name().project(), rest);
}

// The kernel reads only so much of the first line, and ends the path at a space.
std::string WheelPlacement::first_lines() const {
  const std::string python = environment_.venv_python().string();
  if (python.size() < 125 && python.find_first_of(" \t\r\n") == std::string::npos && is_utf8(python)) {
    return "#!" + python + "\n";
  }
  return "#!/bin/sh\n'''exec' \"$(dirname -- \"$0\")/python\" \"$0\" \"$@\"\n' '''\n";
}

std::map<std::string, WheelPlacement::Written> WheelPlacement::written_files() const {
  std::map<std::string, Written> written{{wheel_.dist_info() + "/INSTALLER", {"wheelyard\n"}}};
  for (const zip::Entry& entry : wheel_.archive().entries()) {
    if (entry.is_folder() || !entry.name.starts_with(data_folder_ + "scripts/")) continue;
    if (const auto body = python_script_body(wheel_, entry)) {
      written[from_site_packages(entry.name)] = {first_lines() + *body, true};
    }
  }
  for (const packaging::ScriptEntry& script : entry_points_of(wheel_).scripts) {
    written[fmt::format("{}bin/{}", to_venv, script.name)] = {
        fmt::format("{}import sys\nfrom {} import {}\nif __name__ == \"__main__\":\n    sys.exit({}())\n",
                    first_lines(), script.module, script.function.substr(0, script.function.find('.')),
                    script.function),
        true};
  }

  const std::string record = wheel_.dist_info() + "/RECORD";
  std::unordered_map<std::string, std::string> hashes;
  for (packaging::RecordRow& row : packaging::parse_record(wheel_.read(record).value_or(""))) {
    hashes[std::move(row.path)] = std::move(row.hash);
  }
  std::vector<packaging::RecordRow> rows;
  for (const zip::Entry& entry : wheel_.archive().entries()) {
    std::string path = from_site_packages(entry.name);
    if (entry.is_folder() || path == record || written.contains(path)) continue;
    rows.push_back({std::move(path), std::move(hashes[entry.name]), std::to_string(entry.size)});
  }
  for (const auto& [path, file] : written) {
    rows.push_back({path, packaging::record_hash(sha256(file.content)), std::to_string(file.content.size())});
  }
  rows.push_back({record, "", ""});
  written[record] = {packaging::write_record(rows)};
  return written;
}

}  // namespace wheelyard::environment
