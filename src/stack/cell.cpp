#include "stack/cell.hpp"

#include <algorithm>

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

// Expands "{a,b}" and "{1..3}" as a shell does: the first such group, and then the rest. Other braces stay as they are.
void expand_braces(const std::string& pattern, Strings& out) {
  constexpr size_t limit = 4096;
  if (out.size() > limit) throw UsageError("a selector expands to too many patterns", "use * in place of some braces");
  for (size_t open = pattern.find('{'); open != pattern.npos; open = pattern.find('{', open + 1)) {
    Strings choices = {""};
    size_t close = open + 1;
    for (int depth = 0; close < pattern.size() && (depth > 0 || pattern[close] != '}'); ++close) {
      depth += pattern[close] == '{' ? 1 : pattern[close] == '}' ? -1 : 0;
      if (depth == 0 && pattern[close] == ',') {
        choices.emplace_back();
      } else {
        choices.back() += pattern[close];
      }
    }
    if (close == pattern.size()) continue;
    if (const size_t dots = choices[0].find(".."); choices.size() == 1 && dots != pattern.npos) {
      const auto first = parse_unsigned(choices[0].substr(0, dots));
      const auto last = parse_unsigned(choices[0].substr(dots + 2));
      if (!first || !last || *first > *last || *last > limit) continue;
      choices.clear();
      for (uint64_t number = *first; number <= *last; ++number) choices.push_back(std::to_string(number));
    } else if (choices.size() == 1) {
      continue;
    }
    for (const std::string& choice : choices) {
      expand_braces(pattern.substr(0, open) + choice + pattern.substr(close + 1), out);
    }
    return;
  }
  out.push_back(pattern);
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
  require_platform(platform);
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
    for (const std::string& word : split(words, ' ')) expand_braces(word, patterns_);
  }
}

bool Selector::matches(const Cell& cell) const {
  if (patterns_.empty() || matches_any(patterns_, cell.id)) return true;
  return !cell.variant.empty() && matches_any(patterns_, cell.plain_id);
}

}  // namespace wheelyard::stack
