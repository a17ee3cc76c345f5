#include "audit/torch/torch_floor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "audit/binaries.hpp"
#include "audit/python/c_api.hpp"
#include "audit/torch/stable_headers.hpp"

namespace wheelyard::audit {
namespace {

std::string lower_file_name(std::string_view path) {
  return to_lower(path.substr(path.rfind('/') + 1));
}

bool is_torch_library(std::string_view path) {
  static const Strings names{"torch",        "torch_cpu", "torch_cuda", "torch_hip", "torch_xpu", "torch_cuda_linalg",
                             "torch_python", "c10",       "c10_cuda",   "c10_hip",   "c10_xpu"};
  const std::string name = lower_file_name(path);
  const size_t start = name.starts_with("lib") ? 3 : 0;
  return contains(names, name.substr(start, name.find('.') - start));
}

// Whether a mangled name lies in one of these namespaces, which follows the letters for a nested name, a const method,
// a vtable and the like.
bool is_in_namespace(std::string_view symbol, const Strings& mangled_names) {
  return symbol.starts_with("_Z") && std::ranges::any_of(mangled_names, [&](const std::string& name) {
           const size_t at = symbol.find(name);
           return at != std::string_view::npos && symbol.find_first_not_of("_ZNKROTVISHW") >= at;
         });
}

// For a symbol that no PyTorch at hand exports, such as one of CUDA's when that is a CPU build.
bool is_named_like_torch(std::string_view symbol) {
  static const Strings namespaces{"2at", "3c10", "5torch", "6caffe2"};
  return symbol.starts_with("aoti_") || symbol.starts_with("torch_") || is_in_namespace(symbol, namespaces);
}

// PyTorch exports the parts of a newer libstdc++ that were linked into it, and a linker takes them from there.
bool is_of_cxx_library(std::string_view symbol) {
  static const Strings namespaces{"St", "Ss", "Sa", "Si", "So", "Sd", "9__gnu_cxx", "10__cxxabiv1"};
  return is_in_namespace(symbol, namespaces);
}

// What the wheel's binaries may take from PyTorch. Each name maps to whether it is known to come from there.
std::map<std::string, bool> imports_from_outside(const wheel::Contents& contents) {
  std::set<std::string> own_files;
  for (const wheel::Member* member : binary_members(contents)) own_files.insert(lower_file_name(member->name()));
  const auto is_outside_torch = [&](const std::string& library) {
    return is_torch_library(library) && !own_files.contains(lower_file_name(library));
  };
  std::map<std::string, bool> imports;
  for (const wheel::Member* member : binary_members(contents)) {
    const bool links_torch = std::ranges::any_of(member->binary->needed, is_outside_torch);
    for (const binary::Binary& slice : member->binary->per_arch()) {
      for (const binary::Symbol& symbol : slice.imports) {
        const binary::SymbolVersion* version = slice.version_of(symbol);
        if (symbol.weak || is_surely_python_api(symbol.name) || is_of_cxx_library(symbol.name)) continue;
        if (version != nullptr && !version->library.empty()) {
          if (is_outside_torch(version->library)) imports[symbol.name] = true;
        } else if (links_torch || is_named_like_torch(symbol.name)) {
          imports.emplace(symbol.name, false);
        }
      }
    }
  }
  for (const wheel::Member* member : binary_members(contents)) {
    if (imports.empty()) break;
    for (const binary::Symbol& symbol : member->binary->exports) {
      if (const auto found = imports.find(symbol.name); found != imports.end() && !found->second) imports.erase(found);
    }
  }
  return imports;
}

struct DatedHeaders {
  std::optional<TorchRelease> release;
  StableFunctions functions;
};

// The guards date some functions too early. So a release at hand that does not declare one overrules them.
std::optional<TorchRelease> date_of_function(const std::string& name, const std::vector<DatedHeaders>& headers) {
  std::optional<TorchRelease> date;
  TorchRelease after_last_without;
  for (const auto& [release, functions] : headers) {
    if (const auto found = functions.find(name); found != functions.end()) {
      date = std::max(date.value_or(found->second), found->second);
    } else if (release) {
      after_last_without = std::max(after_last_without, {release->first, release->second + 1});
    }
  }
  return date ? std::optional(std::max(*date, after_last_without)) : std::nullopt;
}

// The first of the symbols that a library of this PyTorch exports. Reading those libraries takes seconds.
const std::string* first_exported_by(const Package& torch, const std::set<std::string>& symbols) {
  for (const Package::File& file : torch.files) {
    if (symbols.empty() || !is_torch_library(file.name) || file.binary() == nullptr) continue;
    for (const binary::Symbol& symbol : file.binary()->exports) {
      if (symbols.contains(symbol.name)) return &symbol.name;
    }
  }
  return nullptr;
}

}  // namespace

TorchFloor torch_floor(const wheel::Contents& contents, const Packages& providers) {
  const std::map<std::string, bool> imports = imports_from_outside(contents);
  if (imports.empty()) return {};
  const Packages torches = filtered(providers, [](const Package* package) { return package->project == "torch"; });
  std::vector<DatedHeaders> headers;
  for (const Package* torch : torches) {
    std::vector<uint64_t> numbers(torch->version.release.begin(), torch->version.release.end());
    numbers.resize(2);
    headers.push_back({TorchRelease(numbers[0], numbers[1]), stable_functions_of(*torch)});
  }
  std::erase_if(headers, [](const DatedHeaders& of) { return of.functions.empty(); });
  if (headers.empty()) headers.push_back({std::nullopt, stable_functions_of(*contents.wheel)});
  const bool has_headers = !headers.front().functions.empty();

  const auto beyond_stable_abi = [&](const std::string& symbol) -> TorchFloor {
    const bool is_cxx = symbol.starts_with("_Z") || symbol.starts_with('?');
    if (is_cxx) return {"", "it uses PyTorch's C++ ABI", symbol};
    if (!has_headers) return {"", "no PyTorch with headers is at hand to date its imports", symbol};
    return {"", "it imports what the stable ABI of the PyTorch at hand lacks", symbol};
  };
  std::optional<TorchRelease> floor;
  std::set<std::string> others;
  for (const auto& [symbol, is_from_torch] : imports) {
    if (const auto date = date_of_function(symbol, headers)) {
      floor = std::max(floor, date);
    } else if (is_from_torch || is_named_like_torch(symbol)) {
      return beyond_stable_abi(symbol);
    } else {
      others.insert(symbol);
    }
  }
  if (!floor) return {};
  for (const Package* torch : torches) {
    if (const std::string* symbol = first_exported_by(*torch, others)) return beyond_stable_abi(*symbol);
  }
  return {fmt::format("{}.{}", floor->first, floor->second)};
}

}  // namespace wheelyard::audit
