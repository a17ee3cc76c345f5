#include "audit/python/extensions.hpp"

#include <fmt/core.h>

#include <cstddef>
#include <string_view>
#include <utility>

#include "audit/linux/libc.hpp"
#include "audit/platform_tags.hpp"
#include "audit/python/c_api.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

// The platform as a module's suffix spells it.
Strings suffix_platforms(const Python& python) {
  const std::string& platform = python.tag.platform;
  if (platform.starts_with("win")) return {platform};
  if (platform.starts_with("macosx")) return {"darwin"};
  static const std::map<std::string, std::string> cpus = {
      {"x86_64", "x86_64"},   {"i686", "i386"},   {"aarch64", "aarch64"}, {"armv7l", "arm"},
      {"ppc64", "powerpc64"}, {"s390x", "s390x"}, {"riscv64", "riscv64"}, {"ppc64le", "powerpc64le"}};
  const auto& tag = python.linux_tag;
  if (!tag || tag->libc == Libc::android || !cpus.contains(tag->arch)) return {"*"};
  const auto triple = [&](const char* libc) {
    return fmt::format("{}-linux-{}{}", cpus.at(tag->arch), libc, tag->arch == "armv7l" ? "eabi*" : "");
  };
  // Before 3.11, CPython on musl called itself "gnu" unless the distribution had patched it.
  if (!tag->libc || (tag->libc == Libc::musl && python.minor < 11)) return {triple("gnu"), triple("musl")};
  return {triple(tag->libc == Libc::musl ? "musl" : "gnu")};
}

bool is_interpreter(const wheel::Member* member) {
  const std::string name = posix::name_of(member->name());
  return is_libpython(name) || PythonDll::named(name) ||
         matches_any({"python", "python3", "python3.*[0-9t]", "Python", "libpython3*.dylib"}, name);
}

// For "demo.py3_11.e", 11 and "demo.py.e".
std::optional<std::pair<unsigned, std::string>> take_python_version(const std::string& module) {
  constexpr unsigned oldest = 6;
  constexpr unsigned newest = 29;
  for (size_t at = module.find('3'); at != std::string::npos; at = module.find('3', at + 1)) {
    const size_t start = at + (module[at + 1] == '.' || module[at + 1] == '_' ? 2 : 1);
    const size_t end = std::min(module.find_first_not_of("0123456789", start), module.size());
    const auto minor = parse_unsigned(module.substr(start, end - start));
    if (minor && *minor >= oldest && *minor <= newest && (at == 0 || !is_digit(module[at - 1])))
      return std::pair(static_cast<unsigned>(*minor), module.substr(0, at) + module.substr(end));
  }
  return std::nullopt;
}

// Those that a Python looks for, in its order, as glob patterns.
Strings module_suffixes(const Python& python) {
  const bool on_windows = python.tag.platform.starts_with("win");
  const std::string ending = on_windows ? ".pyd" : ".so";
  // The suffixes of other interpreters change with their releases, so any that has their name will do.
  if (python.abi.ends_with("_pp73"))
    return {fmt::format(".pypy3{}-*{}", python.minor, ending), ".pypy3-*" + ending, ending};
  if (!python.is_cpython || python.minor < 5)
    return {python.is_cpython ? ".cp*" : ".[!c]*" + ending, ".abi3.so", ending};
  Strings suffixes;
  const auto add_for_platform = [&](const std::string& abi) {
    for (const std::string& platform : suffix_platforms(python)) {
      suffixes.push_back(abi + "-" + platform + ending);
      if (platform == "*") suffixes.push_back(abi + ending);  // the BSDs name no platform
    }
  };
  for (const std::string& abi : {python.abi, replace_all(python.abi, "d", "")})
    add_for_platform(on_windows ? "." + replace_all(abi, "m", "") : ".cpython-" + abi.substr(2));
  const bool has_abi3t = python.minor >= first_abi3t_minor;
  for (const char* abi : {".abi3", ".abi3t"}) {
    const bool is_known = std::string_view(abi) == ".abi3t" ? has_abi3t : !(has_abi3t && python.is_free_threaded);
    if (on_windows || !is_known) continue;
    if (has_abi3t) add_for_platform(abi);
    suffixes.push_back(abi + ending);
  }
  suffixes.push_back(ending);
  return suffixes;
}

}  // namespace

std::pair<std::string, std::string> module_and_suffix(const std::string& member) {
  const std::string installed = wheel::installed_path(member);
  const std::string path = wheel::within_site(installed).value_or(installed);
  const size_t dot = std::min(path.find('.', path.rfind('/') + 1), path.size());
  std::string module = path.substr(0, dot);
  if (module.ends_with("/__init__")) module = posix::folder_of(module);
  return {replace_all(module, "/", "."), path.substr(dot)};
}

bool is_in_importable_folder(const std::string& member) {
  const std::optional<std::string> path = wheel::within_site(wheel::installed_path(member));
  return path && path->substr(0, path->rfind('/') + 1).find_first_of(".- ") == std::string::npos;
}

// A name outside ASCII is in Punycode after "PyInitU_". Any such function is taken to be the right one.
bool exports_hook(const binary::Binary& binary, const std::string& hook, const std::string& name) {
  const bool is_ascii = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
  const std::string wanted = is_ascii ? hook + "_" + replace_all(name, "-", "_") : hook + "U_";
  return std::ranges::any_of(binary.exports, [&](const binary::Symbol& symbol) {
    return is_ascii ? symbol.name == wanted : symbol.name.starts_with(wanted);
  });
}

std::string Extension::named_abi() const {
  const Strings parts = split(replace_all(replace_all(suffix, ".cpython-", ".cp"), "-", "."), '.');
  return parts.size() > 2 && matches_any({"cp[23]*", "abi3*", "pypy*", "graalpy*"}, parts[1]) ? parts[1] : "";
}

bool Extension::is_meant_for(const Python& python) const {
  if (only_for_minor && only_for_minor != python.minor) return false;
  const auto& tag = python.linux_tag;
  if (!tag) {
    return std::ranges::any_of(archs_of(python.tag.platform),
                               [&](const std::string& arch) { return binary().for_arch(arch) != nullptr; });
  }
  const auto libc = libc_of(binary(), posix::name_of(path()));
  return binary().platform.arch == tag->arch &&
         (!libc || !tag->libc || tag->libc == Libc::android || libc == tag->libc);
}

Extensions::Extensions(const wheel::Contents& contents)
    : contents_(contents), pythons_(promised_pythons(*contents.wheel)) {
  for (const wheel::Member* member : binary_members(contents)) {
    if (!member->binary->dynamic || member->binary->program) continue;
    auto [module, suffix] = module_and_suffix(member->name());
    Extension file{member, std::move(module), std::move(suffix)};
    file.has_init = exports_hook(file.binary(), "PyInit", file.last_name());
    file.has_export = exports_hook(file.binary(), "PyModExport", file.last_name());
    // Some libraries have an interpreter too, so that they can be run.
    if (file.is_module() || !is_program(*member->binary)) by_module_[file.module].push_back(file);
  }
  // A program that brings its own Python has modules for that one, and not for the user's.
  if (std::ranges::any_of(binary_members(contents), is_interpreter))
    std::erase_if(pythons_, [](const Python& python) { return python.tag.abi == "none"; });
  mark_alternatives();
  for (const Python& python : pythons_) find_modules(python);
}

void Extensions::mark_alternatives() {
  std::map<std::string, std::map<unsigned, std::string>> alternatives;
  for (const auto& [module, files] : by_module_) {
    if (const auto version = take_python_version(module)) alternatives[version->second][version->first] = module;
  }
  for (const auto& [shared_name, modules] : alternatives) {
    if (modules.size() == 1) continue;
    for (const auto& [minor, module] : modules) {
      for (Extension& file : by_module_[module]) file.only_for_minor = minor;
    }
  }
}

std::vector<const Extension*> Extensions::all() const {
  std::vector<const Extension*> all;
  for (const auto& [module, files] : by_module_) {
    for (const Extension& file : files) all.push_back(&file);
  }
  return all;
}

void Extensions::find_modules(const Python& python) {
  const Strings patterns = module_suffixes(python);
  for (auto& entry : by_module_) {
    for (const std::string& pattern : patterns) {
      Extension* found = find_first(entry.second, [&](const Extension& file) {
        const bool ignores_case = file.binary().platform.format == binary::Format::pe;
        return glob_match(pattern, ignores_case ? to_lower(file.suffix) : file.suffix) && file.is_meant_for(python);
      });
      if (found == nullptr) continue;
      found->finders.push_back(&python);
      break;
    }
  }
}

bool Extensions::has_file(const std::string& module, const std::string& ending) const {
  const std::string file = module.substr(module.rfind('.') + 1) + ending;
  return std::ranges::any_of(contents_.members, [&](const wheel::Member& member) {
    return member.name().ends_with(file) && module_and_suffix(member.name()).first == module;
  });
}

bool Extensions::has_source(const std::string& module) const {
  return has_file(module, ".py") || has_package(module);
}

bool Extensions::has_package(const std::string& module) const {
  return has_file(module, "/__init__.py");
}

}  // namespace wheelyard::audit
