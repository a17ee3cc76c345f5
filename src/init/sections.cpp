#include "init/sections.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace wheelyard::init {
namespace {

using CellSet = std::set<size_t>;

// Finds a short selector for some of the cells.
class SelectorFinder {
 public:
  SelectorFinder(const std::vector<stack::Cell>& cells, const Strings& own_patterns) {
    const auto add = [&](const std::string& abi, const std::string& rest) {
      Pattern pattern{abi, rest};
      const stack::Selector selector({abi + rest});
      for (size_t i = 0; i < cells.size(); ++i) {
        if (selector.matches(cells[i])) pattern.cells.insert(i);
      }
      if (!pattern.cells.empty()) patterns_.push_back(std::move(pattern));
    };
    // If two patterns are equally good, the earlier one is chosen.
    Strings abis = {"*", "pp*"};
    Strings platforms = {"-*", "-manylinux_*", "-musllinux_*", "-*linux_*", "-macosx_*", "-win*"};
    for (const std::string& platform_pattern : platforms) add("*", platform_pattern);
    for (const stack::Cell& cell : cells) add_unique(abis, cell.abi);
    for (const stack::Cell& cell : cells) add_unique(platforms, "-" + cell.platform);
    for (const stack::Cell& cell : cells) add_unique(platforms, "-*linux_" + cell.arch);
    for (const std::string& pattern : own_patterns) add("", pattern);
    for (const std::string& abi : abis) {
      for (const std::string& platform_pattern : platforms) add(abi, platform_pattern);
    }
  }

  struct Selection {
    Strings patterns;
    CellSet cells;
  };

  // Finds patterns that match all of `wanted`, and nothing outside `allowed`.
  Selection find(CellSet wanted, const CellSet& allowed) const {
    std::vector<const Pattern*> chosen;
    Selection found;
    while (!wanted.empty()) {
      const auto gain = [&](const Pattern& pattern) {
        if (!std::ranges::includes(allowed, pattern.cells)) return std::ptrdiff_t{0};
        return std::ranges::count_if(pattern.cells, [&](size_t cell) { return wanted.contains(cell); });
      };
      const Pattern& best = *std::ranges::max_element(patterns_, {}, gain);
      chosen.push_back(&best);
      for (const size_t cell : best.cells) wanted.erase(cell);
      found.cells.insert(best.cells.begin(), best.cells.end());
    }
    std::ranges::sort(chosen);
    found.patterns = with_braces(chosen);
    return found;
  }

 private:
  struct Pattern {
    std::string abi;  // empty for one of the user's
    std::string rest;
    CellSet cells;
  };

  // cp39-win32 and cp310-win32 become cp3{9,10}-win32.
  static Strings with_braces(const std::vector<const Pattern*>& chosen) {
    std::map<std::string, Strings> minors;
    for (const Pattern* pattern : chosen) {
      if (pattern->abi.starts_with("cp3")) minors[pattern->rest].push_back(pattern->abi.substr(3));
    }
    Strings written;
    for (const Pattern* pattern : chosen) {
      const bool shares_braces = pattern->abi.starts_with("cp3") && minors[pattern->rest].size() > 1;
      const std::string abi = shares_braces ? "cp3{" + join(minors[pattern->rest], ",") + "}" : pattern->abi;
      add_unique(written, replace_all(abi + pattern->rest, "*-*", "*"));
    }
    return written;
  }

  std::vector<Pattern> patterns_;
};

// The key's position in a table: keys follow the order of the stages.
size_t rank_of(const std::string& key) {
  static const Strings order = {"build.image",   "env.",   "env-from.", "pass-env", "secrets",      "*index-url",
                                "library-paths", "build.", "repair.",   "check.",   "test.imports", "test."};
  return std::ranges::find_if(order, [&](const std::string& start) { return glob_match(start + "*", key); }) -
         order.begin();
}

struct SelectedEntry {
  SelectorFinder::Selection where;
  KeyValue entry;
};

// Chooses a selector for each value of one key. Wider selectors come first in the file, and later ones override them.
// So the selector of a common value may also match the cells of a rarer one, if that makes it shorter.
void place_key(const SelectorFinder& finder, std::vector<std::pair<KeyValue, CellSet>> values,
               std::vector<SelectedEntry>& placed) {
  std::ranges::stable_sort(values, {}, [](const auto& value) { return value.second.size(); });
  const size_t first = placed.size();
  for (size_t i = 0; i < values.size(); ++i) {
    const CellSet& cells = values[i].second;
    CellSet allowed = cells;
    for (size_t j = 0; j < i; ++j) {
      if (placed[first + j].where.cells.size() < cells.size())
        allowed.insert(values[j].second.begin(), values[j].second.end());
    }
    const SelectorFinder::Selection exact = finder.find(cells, cells);
    const SelectorFinder::Selection wide = finder.find(cells, allowed);
    const auto length = [](const SelectorFinder::Selection& found) {
      return std::pair(found.patterns.size(), std::ranges::count(join(found.patterns, ""), ','));
    };
    placed.push_back({length(wide) < length(exact) ? wide : exact, values[i].first});
  }
}

}  // namespace

std::vector<Section> sections_for(const std::vector<stack::Cell>& cells,
                                  const std::vector<std::vector<KeyValue>>& entries, const Strings& patterns) {
  Strings keys;
  std::map<std::string, std::vector<std::pair<KeyValue, CellSet>>> values;
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    for (const KeyValue& entry : entries[cell]) {
      add_unique(keys, entry.key);
      auto& known = values[entry.key];
      auto same = std::ranges::find_if(known, [&](const auto& value) { return value.first.value == entry.value; });
      if (same == known.end()) same = known.insert(same, {entry, {}});
      same->second.insert(cell);
    }
  }
  std::ranges::stable_sort(keys, {}, rank_of);

  const SelectorFinder finder(cells, patterns);
  std::vector<SelectedEntry> placed;
  for (const std::string& key : keys) place_key(finder, values[key], placed);
  std::ranges::stable_sort(placed, std::greater(), [](const SelectedEntry& each) { return each.where.cells.size(); });

  std::vector<Section> sections(1);
  std::map<CellSet, size_t> known;
  for (const SelectedEntry& each : placed) {
    const bool is_for_all = each.where.cells.size() == cells.size();
    const auto [section, is_new] = known.emplace(each.where.cells, is_for_all ? 0 : sections.size());
    if (is_new && !is_for_all) sections.push_back({each.where.patterns});
    sections[section->second].entries.push_back(each.entry);
  }
  return sections;
}

std::vector<KeyValue> matrix_for(const std::vector<stack::Cell>& cells, const Strings& pythons,
                                 const Strings& patterns) {
  Strings platforms;
  for (const stack::Cell& cell : cells) add_unique(platforms, cell.platform);
  const Strings used =
      filtered(pythons, [&](const auto& python) { return find_by(cells, &stack::Cell::python, python) != nullptr; });
  std::vector<stack::Cell> product;
  CellSet unwanted;
  for (const std::string& platform : platforms) {
    for (const std::string& python : used) {
      product.push_back(stack::make_cell(python, platform));
      if (find_by(cells, &stack::Cell::id, product.back().id) == nullptr) unwanted.insert(product.size() - 1);
    }
  }
  std::vector<KeyValue> keys = {{"platform", toml_list(platforms)}, {"python", toml_list(used)}};
  if (unwanted.empty()) return keys;
  keys.push_back({"exclude", toml_list(SelectorFinder(product, patterns).find(unwanted, unwanted).patterns)});
  return keys;
}

}  // namespace wheelyard::init
