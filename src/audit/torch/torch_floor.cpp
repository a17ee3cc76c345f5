#include "audit/torch/torch_floor.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "audit/torch/torch_symbols.hpp"

namespace wheelyard::audit {
namespace {

// The first release with any of the functions.
constexpr TorchRelease first_torch_with_shim{2, 1};

bool is_cxx_symbol(const std::string& symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with('?');
}

// Dates the functions among a wheel's imports by the PyTorches at hand.
class TorchDates {
 public:
  TorchDates(const wheel::Contents& contents, const Packages& providers, const std::vector<TorchSymbol>& imports)
      : name_(contents.wheel->name()) {
    for (const Package* package : providers) {
      if (package->project == "torch") torches_.push_back({package, release_of(package->version), {}});
    }
    std::ranges::stable_sort(torches_, {}, &Torch::release);
    if (std::ranges::all_of(imports, is_cxx_symbol, &TorchSymbol::name)) return;
    for (Torch& torch : torches_) {
      torch.declared = stable_functions_of(*torch.package);
      read_guards(torch.declared, imports);
    }
    if (!has_headers_) read_guards(stable_functions_of(*contents.wheel), imports);
    for (const Torch& torch : torches_) overrule_guards(torch);
  }

  bool has_headers() const { return has_headers_; }
  const std::map<std::string, TorchRelease>& dates() const { return dates_; }

  // A PyTorch of that release that exports every dated function, or null.
  const Package* exporter_in(TorchRelease release) const {
    const Torch* found = find_first(torches_, [&](const Torch& torch) {
      return torch.release == release && is_for_wheel(torch) && not_exported_by(*torch.package, functions()).empty();
    });
    return found == nullptr ? nullptr : found->package;
  }

  // The functions that every PyTorch of that release at hand is proved to lack. A nightly says nothing about the
  // release that follows it.
  std::set<std::string> lacking_in(TorchRelease release) const {
    std::set<std::string> lacking;
    bool is_first = true;
    for (const Torch& torch : torches_) {
      if (torch.release != release || torch.package->version.is_prerelease()) continue;
      const std::set<std::string> own = lacking_in(torch);
      if (std::exchange(is_first, false)) lacking = own;
      std::erase_if(lacking, [&](const std::string& function) { return !own.contains(function); });
    }
    return lacking;
  }

  // Those of the symbols that some PyTorch at hand exports.
  std::set<std::string> exported_among(std::set<std::string> symbols) const {
    std::set<std::string> foreign = symbols;
    for (const Torch& torch : torches_) foreign = not_exported_by(*torch.package, foreign);
    std::erase_if(symbols, [&](const std::string& symbol) { return foreign.contains(symbol); });
    return symbols;
  }

 private:
  struct Torch {
    const Package* package;
    TorchRelease release;
    StableFunctions declared;
  };

  bool is_for_wheel(const Torch& torch) const {
    return !torch.package->wheel_name || share_platform(name_, *torch.package->wheel_name);
  }

  std::set<std::string> functions() const {
    std::set<std::string> names;
    for (const auto& [name, date] : dates_) names.insert(name);
    return names;
  }

  void read_guards(const StableFunctions& declared, const std::vector<TorchSymbol>& imports) {
    has_headers_ = has_headers_ || !declared.empty();
    for (const TorchSymbol& symbol : imports) {
      const auto found = declared.find(symbol.name);
      if (found == declared.end()) continue;
      TorchRelease& date = dates_[symbol.name];
      date = std::max(date, found->second > first_stable_torch ? found->second : first_torch_with_shim);
    }
  }

  std::set<std::string> lacking_in(const Torch& torch) const {
    std::set<std::string> lacking;
    std::set<std::string> expected;
    for (const std::string& function : functions()) {
      if (!torch.declared.empty() && !torch.declared.contains(function)) {
        lacking.insert(function);
      } else if (is_for_wheel(torch) && is_built_with(*torch.package, function)) {
        expected.insert(function);
      }
    }
    lacking.merge(not_exported_by(*torch.package, expected));
    return lacking;
  }

  // The guards date some functions too early. Only an older PyTorch than the newest at hand can show that.
  void overrule_guards(const Torch& torch) {
    if (torch.release == torches_.back().release) return;
    if (std::ranges::none_of(dates_, [&](const auto& dated) { return dated.second <= torch.release; })) return;
    for (const std::string& function : lacking_in(torch.release)) {
      dates_[function] = std::max(dates_[function], {torch.release.first, torch.release.second + 1});
    }
  }

  const packaging::WheelName& name_;
  std::vector<Torch> torches_;  // oldest first
  bool has_headers_ = false;
  std::map<std::string, TorchRelease> dates_;
};

std::vector<UnstableFile> by_file(const std::vector<TorchSymbol>& symbols) {
  std::vector<UnstableFile> files;
  std::set<std::pair<std::string, std::string>> seen;
  for (const TorchSymbol& symbol : symbols) {
    if (!seen.emplace(symbol.file, symbol.name).second) continue;
    UnstableFile* file = find_by(files, &UnstableFile::file, symbol.file);
    (file != nullptr ? *file : files.emplace_back(UnstableFile{symbol.file, {}})).symbols.push_back(symbol.name);
  }
  return files;
}

// C++ symbols come first, because they are the ones that no other PyTorch would make stable.
std::vector<TorchSymbol> unstable_torch_symbols(const wheel::Contents& contents, std::vector<TorchSymbol> imports,
                                                const TorchDates& dates) {
  std::erase_if(imports, [&](const TorchSymbol& symbol) { return dates.dates().contains(symbol.name); });
  const auto has_sign = [](const TorchSymbol& symbol) { return symbol.sign != TorchSymbol::Sign::none; };
  std::vector<TorchSymbol> beyond = filtered(imports, has_sign);
  if (beyond.empty()) {
    const Strings names = mapped(imports, &TorchSymbol::name);
    const std::set<std::string> exported = dates.exported_among({names.begin(), names.end()});
    beyond = filtered(imports, [&](const TorchSymbol& symbol) { return exported.contains(symbol.name); });
  }
  std::ranges::sort(beyond, {}, [](const TorchSymbol& symbol) { return std::tie(symbol.file, symbol.name); });
  append(beyond, symbols_naming_torch_classes(contents));
  std::ranges::stable_partition(beyond, is_cxx_symbol, &TorchSymbol::name);
  return beyond;
}

}  // namespace

std::vector<DatedImport> dated_torch_imports(const wheel::Contents& contents, const Packages& providers) {
  const std::vector<TorchSymbol> imports = possible_torch_imports(contents, providers);
  const TorchDates dates(contents, providers, imports);
  return filtered(
      imports, [&](const TorchSymbol& symbol) { return dates.dates().contains(symbol.name); },
      [&](const TorchSymbol& symbol) { return DatedImport{symbol.file, symbol.name, dates.dates().at(symbol.name)}; });
}

TorchFloor torch_floor(const wheel::Contents& contents, const Packages& providers) {
  const std::vector<TorchSymbol> imports = possible_torch_imports(contents, providers);
  const TorchDates dates(contents, providers, imports);
  TorchFloor floor;
  if (const auto beyond = unstable_torch_symbols(contents, imports, dates); !beyond.empty()) {
    floor.why_none = is_cxx_symbol(beyond.front().name) ? "it uses PyTorch's C++ ABI"
                     : dates.has_headers()              ? "it imports what the stable ABI of the PyTorch at hand lacks"
                                                        : "no PyTorch with headers is at hand to date its imports";
    floor.unstable = by_file(beyond);
    return floor;
  }
  if (dates.dates().empty()) return floor;
  TorchRelease newest = first_stable_torch;
  for (const auto& [function, date] : dates.dates()) {
    newest = std::max(newest, date);
    floor.calls_operators_by_name = floor.calls_operators_by_name || function.ends_with("_call_dispatcher");
  }
  if (const Package* exporter = dates.exporter_in(newest)) {
    floor.confirmed_by = exporter->label;
  } else if (const std::set<std::string> lacking = dates.lacking_in(newest); !lacking.empty()) {
    floor.why_none = "it imports what torch " + name_of_release(newest) + " does not export";
    floor.unstable = by_file(filtered(imports, [&](const TorchSymbol& one) { return lacking.contains(one.name); }));
    return floor;
  }
  floor.version = name_of_release(newest);
  return floor;
}

}  // namespace wheelyard::audit
