#include "audit/python/c_api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <unordered_map>
#include <vector>

#include "audit/data/python-exports.txt.hpp"
#include "audit/data/python-stable-abi.txt.hpp"
#include "audit/table.hpp"

namespace wheelyard::audit {
namespace {

struct ApiSymbol {
  unsigned stable_since = 0;  // 0 if it is not stable
  std::string_view condition;
  std::span<const std::string> marks;  // for each ApiLibrary, a character for each of its Pythons; or empty
};

// "PyList_" for PyList_New and _PyList_Extend.
std::string_view api_family(std::string_view name) {
  if (name.starts_with('_')) name.remove_prefix(1);
  return name.substr(0, name.find('_') + 1);
}

struct ApiTable {
  ApiTable() {
    for (const Strings& row : stable_rows) {
      const auto minor = static_cast<unsigned>(parse_unsigned(row[0].substr(2)).value_or(0));
      newest_stable_minor = std::max(newest_stable_minor, minor);
      for (const std::string& name : std::span(row).subspan(2)) symbols[name] = {minor, row[1]};
    }
    for (const Strings& row : export_rows) {
      if (row[0] == "library") {
        pythons.emplace_back(row.begin() + 2, row.end());
        continue;
      }
      for (const std::string& name : std::span(row).subspan(pythons.size())) {
        symbols[name].marks = std::span(row).first(pythons.size());
        ++family_sizes[api_family(name)];
      }
    }
  }

  ApiSymbol find(std::string_view name) const { return value_or(symbols, name); }

  // Unknown if the table has no such column.
  Exported mark_of(const ApiSymbol& symbol, ApiLibrary library, const std::string& version) const {
    const auto index = static_cast<size_t>(library);
    const auto column = std::ranges::find(pythons[index], version);
    if (column == pythons[index].end()) return Exported::unknown;
    const char mark = symbol.marks.empty() ? '-' : symbol.marks[index][column - pythons[index].begin()];
    return mark == 'y' ? Exported::yes : mark == 'l' ? Exported::after_first_release : Exported::no;
  }

  std::vector<Strings> stable_rows = table_rows(data::python_stable_abi_txt);
  std::vector<Strings> export_rows = table_rows(data::python_exports_txt);
  std::vector<Strings> pythons;  // the columns of each ApiLibrary
  std::unordered_map<std::string_view, ApiSymbol> symbols;
  std::unordered_map<std::string_view, size_t> family_sizes;
  unsigned newest_stable_minor = 0;
};

const ApiTable& api_table() {
  static const ApiTable table;
  return table;
}

// For a build that the table has no column for.
Exported inferred_export(const Python& python, ApiLibrary library, const ApiSymbol& symbol) {
  const bool on_windows = library != ApiLibrary::process;
  if (symbol.condition == (on_windows ? "HAVE_FORK" : "MS_WINDOWS")) return Exported::no;
  if (symbol.stable_since != 0 && symbol.stable_since <= python.minor && symbol.condition != "Py_REF_DEBUG")
    return Exported::yes;
  if (library == ApiLibrary::stable_dll) return symbol.stable_since > python.minor ? Exported::no : Exported::unknown;
  // Builds of one version differ in few symbols. One that the usual build once had and lost is not among those.
  const auto usual_build = [&](unsigned minor) {
    return api_table().mark_of(symbol, ApiLibrary::process, fmt::format("3.{}", minor));
  };
  const Exported usual = usual_build(python.minor);
  if (usual != Exported::no) return usual;
  bool is_lost = false;
  for (unsigned minor = 0; minor < python.minor; ++minor) is_lost |= usual_build(minor) == Exported::yes;
  return is_lost || symbol.stable_since > python.minor ? Exported::no : Exported::unknown;
}

}  // namespace

bool is_python_api(std::string_view name) {
  // Other projects use the same prefix.
  static const Strings others = {"PyArray_*", "PyUFunc_*", "PyTorch*", "PyGObject*", "PySide*", "PyQt*", "PyInit_*"};
  if (name.starts_with("Py") && matches_any(others, name)) return false;
  if (name.starts_with('_')) name.remove_prefix(1);
  return name.starts_with("Py") || name.starts_with("PY_") || name.starts_with("GraalPy");
}

bool is_surely_python_api(std::string_view name) {
  constexpr size_t many = 3;
  const std::string_view family = api_family(name);
  return api_table().symbols.contains(name) || glob_match("PyPy[A-Z_]*", family) ||
         (!family.empty() && value_or(api_table().family_sizes, family) >= many);
}

bool takes_module_definition(std::string_view name) {
  return contains(std::array{"PyModuleDef_Init", "PyModule_Create2", "PyModule_FromDefAndSpec2"}, name);
}

std::optional<unsigned> stable_since(std::string_view name) {
  const unsigned minor = api_table().find(name).stable_since;
  return minor == 0 ? std::nullopt : std::optional(minor);
}

bool knows_stable_abi_of(const Python& python) {
  return python.minor < api_table().newest_stable_minor;  // the newest is still being developed
}

Exported exported_by(const Python& python, ApiLibrary library, std::string_view name) {
  // PyPy gives its functions the prefix "PyPy". Those that make a module tell which headers a binary was built with.
  if (python.abi.ends_with("_pp73") && takes_module_definition(name)) return Exported::no;
  if (!python.is_cpython) return Exported::unknown;
  const ApiSymbol symbol = api_table().find(name);
  Exported exported = api_table().mark_of(symbol, library, python.version());
  if (exported == Exported::unknown) exported = inferred_export(python, library, symbol);
  return exported == Exported::no && python.is_debug ? Exported::unknown : exported;
}

std::optional<PythonDll> PythonDll::named(std::string_view file_name) {
  std::string name = to_lower(file_name);
  if (!name.ends_with(".dll")) return std::nullopt;
  name.resize(name.size() - 4);
  if (glob_match("libpypy[23].*-c", name))
    return PythonDll{ApiLibrary::versioned_dll, replace_all(name.substr(3, name.size() - 5), ".", "")};
  const std::string debug = name.ends_with("_d") ? "d" : "";
  name.resize(name.size() - 2 * debug.size());
  if (name == "python3" || name == "python3t") return PythonDll{ApiLibrary::stable_dll, "abi" + name.substr(6) + debug};
  if (!matches_any({"python[23][0-9]", "python3[0-9][0-9]", "python3[0-9][0-9]t"}, name)) return std::nullopt;
  return PythonDll{ApiLibrary::versioned_dll, "cp" + name.substr(6) + debug};
}

bool PythonDll::comes_with(const Python& python) const {
  if (python.is_pypy()) return library == ApiLibrary::stable_dll || python.abi.starts_with(abi + "_");
  if (!python.is_cpython) return true;
  if (library == ApiLibrary::versioned_dll) return abi == replace_all(python.abi, "m", "");
  if (abi.ends_with('d') != python.is_debug) return false;
  return abi.starts_with("abi3t") ? python.is_free_threaded || python.minor >= first_abi3t_minor
                                  : !python.is_free_threaded;
}

}  // namespace wheelyard::audit
