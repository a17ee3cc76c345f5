#include "audit/linux/libc_symbols.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <optional>
#include <unordered_map>

#include "audit/data/glibc-symbols.txt.hpp"
#include "audit/table.hpp"
#include "binary/making.hpp"

namespace wheelyard::audit {
namespace {

constexpr unsigned in_no_release = UINT_MAX;

std::optional<LateSymbol> late_in_glibc(const std::string& name) {
  static const auto symbols = [] {
    std::unordered_map<std::string, LateSymbol> table;
    for (const Strings& row : table_rows(data::glibc_symbols_txt)) {
      const bool moved = row[0] == "moved";
      const auto level = static_cast<unsigned>(parse_unsigned(row[1]).value_or(0));
      for (size_t i = moved ? 3 : 2; i < row.size(); ++i) table[row[i]] = {row[i], level, moved ? row[2] : ""};
    }
    return table;
  }();
  const auto found = symbols.find(name);
  return found == symbols.end() ? std::nullopt : std::optional(found->second);
}

// What glibc's headers turn standard calls into, and its best-known extensions.
std::optional<LateSymbol> absent_from_musl(const std::string& name) {
  static const Strings patterns = {"__*_chk",
                                   "__*_finite",
                                   "__isoc23_*",
                                   "__strdup",
                                   "__strndup",
                                   "__rawmemchr",
                                   "__register_atfork",
                                   "backtrace",
                                   "backtrace_symbols",
                                   "backtrace_symbols_fd",
                                   "gnu_get_libc_version",
                                   "mallinfo",
                                   "mallinfo2",
                                   "malloc_trim",
                                   "__libc_single_threaded",
                                   "fcntl64"};
  return matches_any(patterns, name) ? std::optional(LateSymbol{name, in_no_release}) : std::nullopt;
}

}  // namespace

std::string LateSymbol::reason() const {
  if (level == in_no_release) return "which glibc has and musl has not";
  if (old_home.empty()) return fmt::format("which is new in glibc 2.{}", level);
  return fmt::format("which is only in {} before glibc 2.{}", old_home, level);
}

std::string LateSymbol::remedy() const {
  if (level == in_no_release) return "compile all its objects and static libraries against musl";
  if (old_home.empty()) return "compile all its objects and static libraries against the glibc of the tag";
  return "link it with -l" + old_home.substr(3, old_home.find('.') - 3);
}

std::vector<LateSymbol> late_symbols(const Graph& graph, const Library& library, Libc libc,
                                     const std::function<bool(const Library&, const std::string&)>& defines) {
  std::vector<LateSymbol> late;
  if (libc == Libc::android) return late;
  for (const binary::Symbol& symbol : library.binary->imports) {
    if (symbol.weak || symbol.version >= 0) continue;
    const auto found = libc == Libc::glibc ? late_in_glibc(symbol.name) : absent_from_musl(symbol.name);
    if (!found) continue;
    const auto may_supply = [&](const Need& need) {
      if (need.name == found->old_home) return true;
      if (need.state == Need::State::system || need.state == Need::State::python || is_driver(need.name)) return false;
      return need.library == nullptr || need.library->binary == nullptr || defines(*need.library, symbol.name);
    };
    if (std::ranges::any_of(graph.needs(), may_supply)) continue;
    if (&library == &graph.root() || !defines(graph.root(), symbol.name)) late.push_back(*found);
  }
  return late;
}

bool has_unmarked_relr(const binary::Binary& binary) {
  return binary.making && binary.making->has_relr &&
         find_by(binary.versions, &binary::SymbolVersion::name, "GLIBC_ABI_DT_RELR") == nullptr;
}

}  // namespace wheelyard::audit
