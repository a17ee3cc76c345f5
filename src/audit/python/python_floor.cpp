#include "audit/python/python_floor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <string_view>

#include "audit/python/c_api.hpp"
#include "audit/python/extensions.hpp"

namespace wheelyard::audit {
namespace {

constexpr unsigned beyond_stable_abi = std::numeric_limits<unsigned>::max();

unsigned first_minor_of(const std::string& abi) {
  if (abi == "abi3t") return first_abi3t_minor;
  if (!abi.starts_with("cp3")) return abi.empty() || abi.starts_with("abi3") ? 0 : beyond_stable_abi;
  return static_cast<unsigned>(parse_unsigned(abi.substr(3, abi.find_first_not_of("0123456789", 3) - 3)).value_or(0));
}

// 0 if it takes nothing from Python.
unsigned floor_of_file(const Extension& file, const std::set<std::string_view>& defined_in_wheel) {
  unsigned floor = 0;
  for (const binary::Binary& slice : file.binary().per_arch()) {
    for (const binary::Symbol& symbol : slice.imports) {
      if (symbol.weak || !is_surely_python_api(symbol.name) || defined_in_wheel.contains(symbol.name)) continue;
      floor = std::max(floor, stable_since(symbol.name).value_or(beyond_stable_abi));
    }
  }
  for (const std::string& name : file.binary().needed) {
    if (const std::optional<PythonDll> dll = PythonDll::named(name)) floor = std::max(floor, first_minor_of(dll->abi));
  }
  if (!file.is_module()) return floor;
  const bool needs_new_importer = !file.has_init || file.suffix.starts_with(".abi3-");
  return std::max({floor, first_minor_of(file.named_abi()), needs_new_importer ? first_abi3t_minor : 2});
}

}  // namespace

std::string python_floor(const wheel::Contents& contents) {
  const Extensions extensions(contents);
  std::set<std::string_view> defined_in_wheel;
  for (const Extension* file : extensions.all()) {
    for (const binary::Symbol& symbol : file->binary().exports) {
      if (is_python_api(symbol.name) && !stable_since(symbol.name)) defined_in_wheel.insert(symbol.name);
    }
  }
  unsigned floor = 0;
  for (const auto& [module, copies] : extensions.by_module()) {
    unsigned oldest_copy = beyond_stable_abi;
    for (const Extension& copy : copies) oldest_copy = std::min(oldest_copy, floor_of_file(copy, defined_in_wheel));
    floor = std::max(floor, oldest_copy);
  }
  return floor == 0 || floor == beyond_stable_abi ? "" : fmt::format("3.{}", floor);
}

}  // namespace wheelyard::audit
