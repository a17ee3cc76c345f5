#include "audit/torch/torch_symbols.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "audit/binaries.hpp"
#include "audit/python/c_api.hpp"

namespace wheelyard::audit {
namespace {

std::string lower_file_name(std::string_view path) {
  return to_lower(path.substr(path.rfind('/') + 1));
}

// "torch_cpu" for lib/libtorch_cpu.so and for torch_cpu.dll.
std::string library_stem(std::string_view path) {
  const std::string name = lower_file_name(path);
  const size_t start = name.starts_with("lib") ? 3 : 0;
  return name.substr(start, name.find('.') - start);
}

bool is_torch_library(std::string_view path) {
  static const Strings names{"torch",        "torch_cpu", "torch_cuda", "torch_hip", "torch_xpu", "torch_cuda_linalg",
                             "torch_python", "c10",       "c10_cuda",   "c10_hip",   "c10_xpu"};
  return contains(names, library_stem(path));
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

// The stable headers have types in `c10` and `at` too, such as c10::Half, so the namespace alone tells nothing.
bool names_torch_class(const std::string& symbol) {
  static const Strings itanium{"2at6Tensor",   "2at10TensorBase", "3c1010TensorImpl", "3c1011StorageImpl",
                               "3c107Storage", "3c106IValue",     "3c106Scalar",      "3c1013TensorOptions"};
  static const Strings msvc{"VTensor@at@@",   "VTensorBase@at@@", "UTensorImpl@c10@@", "UStorageImpl@c10@@",
                            "UStorage@c10@@", "UIValue@c10@@",    "VScalar@c10@@",     "UTensorOptions@c10@@"};
  if (symbol.starts_with('?')) return symbol.find("@@") != std::string::npos && mentions_any(symbol, msvc);
  const bool may_name = symbol.find("2at") != std::string::npos || symbol.find("3c10") != std::string::npos;
  return symbol.starts_with("_Z") && may_name && mentions_any(symbol, itanium);
}

void erase_exported(const binary::Binary& binary, std::set<std::string>& symbols) {
  for (const binary::Symbol& symbol : binary.exports) {
    if (symbols.empty()) return;
    symbols.erase(symbol.name);
  }
}

// Leaves the imports that neither the wheel nor a library of another package exports.
void erase_those_of_others(const wheel::Contents& contents, const Packages& providers,
                           std::vector<TorchSymbol>& imports) {
  std::set<std::string> open;
  std::set<std::string> linked;
  for (const TorchSymbol& symbol : imports) {
    if (symbol.sign != TorchSymbol::Sign::library) open.insert(symbol.name);
  }
  for (const wheel::Member* member : binary_members(contents)) {
    erase_exported(*member->binary, open);
    for (const std::string& name : member->binary->needed) linked.insert(lower_file_name(name));
  }
  // Only a name like PyTorch's could be mistaken, and a back end's C++ library is large.
  const bool may_mislead = std::ranges::any_of(open, is_named_like_torch);
  for (const Package* provider : may_mislead ? providers : Packages()) {
    for (const Package::File& file : provider->files) {
      if (provider->project == "torch" || is_torch_library(file.name) || !linked.contains(lower_file_name(file.name)))
        continue;
      if (file.binary() != nullptr) erase_exported(*file.binary(), open);
    }
  }
  std::erase_if(imports, [&](const TorchSymbol& symbol) {
    return symbol.sign != TorchSymbol::Sign::library && !open.contains(symbol.name);
  });
}

}  // namespace

std::vector<TorchSymbol> possible_torch_imports(const wheel::Contents& contents, const Packages& providers) {
  using Sign = TorchSymbol::Sign;
  std::set<std::string> own_files;
  for (const wheel::Member* member : binary_members(contents)) own_files.insert(lower_file_name(member->name()));
  const auto is_outside_torch = [&](const std::string& library) {
    return is_torch_library(library) && !own_files.contains(lower_file_name(library));
  };
  std::vector<TorchSymbol> imports;
  for (const wheel::Member* member : binary_members(contents)) {
    const bool links_torch = std::ranges::any_of(member->binary->needed, is_outside_torch);
    std::set<std::string> seen;
    const auto add = [&](const std::string& name, Sign sign) {
      if (seen.insert(name).second) imports.push_back({member->name(), name, sign});
    };
    for (const binary::Binary& slice : member->binary->per_arch()) {
      for (const binary::Symbol& symbol : slice.imports) {
        const binary::SymbolVersion* version = slice.version_of(symbol);
        if (symbol.weak || is_surely_python_api(symbol.name) || is_of_cxx_library(symbol.name)) continue;
        if (version != nullptr && !version->library.empty()) {
          if (is_outside_torch(version->library)) add(symbol.name, Sign::library);
        } else if (is_named_like_torch(symbol.name)) {
          add(symbol.name, Sign::name);
        } else if (links_torch) {
          add(symbol.name, Sign::none);
        }
      }
    }
  }
  if (!imports.empty()) erase_those_of_others(contents, providers, imports);
  return imports;
}

std::vector<TorchSymbol> symbols_naming_torch_classes(const wheel::Contents& contents) {
  const auto members = binary_members(contents);
  const auto is_of_torch = [](const wheel::Member* member) { return is_torch_library(member->name()); };
  if (std::ranges::any_of(members, is_of_torch)) return {};
  std::vector<TorchSymbol> found;
  for (const wheel::Member* member : members) {
    for (const auto* symbols : {&member->binary->imports, &member->binary->exports}) {
      for (const binary::Symbol& symbol : *symbols) {
        if (names_torch_class(symbol.name)) found.push_back({member->name(), symbol.name, TorchSymbol::Sign::name});
      }
    }
  }
  return found;
}

std::set<std::string> not_exported_by(const Package& torch, std::set<std::string> symbols) {
  for (const Package::File& file : torch.files) {
    if (symbols.empty() || !is_torch_library(file.name) || file.binary() == nullptr) continue;
    erase_exported(*file.binary(), symbols);
  }
  return symbols;
}

bool is_built_with(const Package& torch, const std::string& function) {
  const auto has = [&](std::string_view stem) {
    return std::ranges::any_of(torch.files, [&](const Package::File& file) {
      return library_stem(file.name) == stem && file.binary() != nullptr;
    });
  };
  // No library of their own tells whether these were built, and ROCm's build has only some of CUDA's.
  if (mentions_any(function, {"mps", "mkl", "onednn"})) return false;
  if (mentions_any(function, {"xpu", "sycl"})) return has("torch_xpu");
  return has(mentions_any(function, {"cuda"}) ? "torch_cuda" : "torch_cpu");
}

}  // namespace wheelyard::audit
