#include "stack/cell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/os/platform.hpp"
#include "script/words.hpp"
#include "stack/suggest.hpp"

namespace wheelyard::stack {
namespace {

std::string abi_of(std::string_view python) {
  const bool pypy = python.starts_with("pypy");
  const bool free_threaded = !pypy && python.ends_with('t');
  const std::string_view number = python.substr(pypy ? 4 : 0, python.size() - (free_threaded ? 1 : 0));
  const std::string_view minor = number.substr(std::min<size_t>(2, number.size()));
  if (!number.starts_with("3.") || !parse_unsigned(minor) || minor.size() > 2 || minor.starts_with('0')) {
    throw UsageError("'" + std::string(python) + "' does not name a Python",
                     R"(write the major and minor version, as in "3.12", "3.13t" or "pypy3.11")");
  }
  return (pypy ? "pp3" : "cp3") + std::string(minor) + (free_threaded ? "t" : "");
}

void require_platform(std::string_view platform) {
  if (contains(known_platforms(), platform)) return;
  const bool has_glibc = platform.starts_with("manylinux_2") || platform.starts_with("manylinux2");
  throw UsageError("'" + std::string(platform) + "' is not a platform",
                   has_glibc ? "write it as in manylinux_x86_64; the glibc version goes in repair.plat"
                             : suggest(platform, known_platforms(), "platforms"));
}

constexpr size_t max_selector_patterns = 4096;

void check_pattern_count(size_t count) {
  if (count <= max_selector_patterns) return;
  throw UsageError("a selector expands to too many patterns: the limit is " + std::to_string(max_selector_patterns),
                   "use * in place of some braces");
}

// The choices of the group that `text` starts with, and its length. None if the brace is an ordinary character.
std::pair<Strings, size_t> brace_group(std::string_view text) {
  Strings choices;
  size_t start = 1;
  size_t close = 1;
  for (int depth = 0; close < text.size() && (depth > 0 || text[close] != '}'); ++close) {
    depth += text[close] == '{' ? 1 : text[close] == '}' ? -1 : 0;
    if (depth > 0 || text[close] != ',') continue;
    choices.emplace_back(text.substr(start, close - start));
    start = close + 1;
  }
  if (close == text.size()) return {};
  const std::string_view inside = text.substr(start, close - start);
  if (!choices.empty()) {
    choices.emplace_back(inside);
  } else if (const size_t dots = inside.find(".."); dots != inside.npos) {
    const auto first = parse_unsigned(inside.substr(0, dots));
    const auto last = parse_unsigned(inside.substr(dots + 2));
    if (!first || !last || *last > max_selector_patterns) return {};
    for (uint64_t number = *first; number <= *last; ++number) choices.push_back(std::to_string(number));
  }
  return {choices, close + 1};
}

// Expands "{a,b}" and "{1..3}" as a shell does: the first such group, and then the rest. Other braces stay as they are.
Strings expand_braces(std::string_view pattern) {
  for (size_t open = pattern.find('{'); open != pattern.npos; open = pattern.find('{', open + 1)) {
    const auto [choices, length] = brace_group(pattern.substr(open));
    if (choices.empty()) continue;
    const Strings endings = expand_braces(pattern.substr(open + length));
    Strings patterns;
    for (const std::string& choice : choices) {
      for (const std::string& middle : expand_braces(choice)) {
        check_pattern_count(patterns.size() + endings.size());
        for (const std::string& ending : endings) {
          patterns.push_back(std::string(pattern.substr(0, open)).append(middle).append(ending));
        }
      }
    }
    return patterns;
  }
  return {std::string(pattern)};
}

void check_selector_word(const std::string& word) {
  constexpr size_t longest = 1024;
  constexpr ptrdiff_t max_braces = 32;
  if (word.size() <= longest && std::ranges::count(word, '{') <= max_braces) return;
  throw UsageError(
      fmt::format("a selector's pattern has more than {} characters or {} pairs of braces, which is the limit", longest,
                  max_braces),
      "use * in place of some braces, or write several patterns");
}

}  // namespace

const Strings& known_platforms() {
  static const Strings platforms = [] {
    Strings all = {"win_amd64", "win_arm64", "win32", "macosx_x86_64", "macosx_arm64", "macosx_universal2"};
    for (const char* arch : {"x86_64", "aarch64", "i686", "ppc64le", "s390x", "armv7l", "riscv64", "loongarch64"}) {
      all.push_back(std::string("manylinux_") + arch);
      all.push_back(std::string("musllinux_") + arch);
    }
    return all;
  }();
  return platforms;
}

Cell make_cell(std::string_view python, std::string_view platform, std::string_view variant) {
  constexpr size_t longest_variant = 200;  // a cell's id is the name of a folder
  require_platform(platform);
  if (variant.size() > longest_variant) {
    throw UsageError(fmt::format("a variant's name has more than {} characters, which is the limit", longest_variant),
                     "shorten it");
  }
  Cell cell;
  cell.python = python;
  cell.abi = abi_of(python);
  cell.platform = platform;
  cell.variant = variant;
  cell.arch = platform == "win32" ? "x86" : platform.substr(platform.find('_') + 1);
  cell.system = platform.starts_with("manylinux")   ? System::linux_glibc
                : platform.starts_with("musllinux") ? System::linux_musl
                : platform.starts_with("win")       ? System::windows
                                                    : System::macos;
  cell.plain_id = cell.abi + "-" + cell.platform;
  cell.id = variant.empty() ? cell.plain_id : cell.plain_id + "-" + cell.variant;
  return cell;
}

std::string host_platform() {
  const Host& host = this_host();
  return host.system == "win" && host.arch == "x86" ? "win32" : host.system + "_" + host.arch;
}

Selector::Selector(const Strings& patterns) {
  for (const std::string& text : patterns) {
    // "{a, b}" is one word.
    const std::string words = replace_all(join(script::split_words(text), " "), ", ", ",");
    for (const std::string& word : split(words, ' ')) {
      check_selector_word(word);
      append(patterns_, expand_braces(word));
      check_pattern_count(patterns_.size());
    }
  }
}

bool Selector::matches(const Cell& cell) const {
  if (patterns_.empty() || matches_any(patterns_, cell.id)) return true;
  return !cell.variant.empty() && matches_any(patterns_, cell.plain_id);
}

}  // namespace wheelyard::stack
