#include "repair/windows/dll_names.hpp"

#include <algorithm>
#include <set>

#include "base/io/hash.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::repair {
namespace {

constexpr size_t dll_hash_length = 32;

std::set<const Library*> dlls_that_keep_their_names(const WholeWheelInput& input, Messages& warnings) {
  const WindowsOptions& options = input.options.windows;
  std::set<const Library*> kept(input.graph.roots().begin(), input.graph.roots().end());
  std::set<std::string> used = {"*"};
  for (const Library* library : input.graph.libraries()) {
    for (const std::string& pattern : options.no_mangle) {
      if (!library->on_build_machine() || !glob_match(to_lower(pattern), to_lower(posix::name_of(library->name))))
        continue;
      kept.insert(library);
      used.insert(pattern);
    }
    const bool stays_unedited = options.keep_existing_needs && library->in_wheel() && !library->binary->program &&
                                !audit::is_module(library->name, *library->binary);
    // A DLL that exports are forwarded to cannot be renamed: each such export holds its name, in a table that cannot
    // grow.
    for (const Need& need : input.graph.needs_of(*library)) {
      const auto is_this = [&](const std::string& name) { return to_lower(name) == to_lower(need.name); };
      if (stays_unedited || std::ranges::any_of(library->binary->reexported, is_this)) kept.insert(need.library);
    }
  }
  for (const std::string& pattern : options.no_mangle) {
    if (!used.contains(pattern)) warnings.push_back({Setting::no_mangle, " " + pattern + " matched no bundled DLL"});
  }
  return kept;
}

class DllHasher {
 public:
  DllHasher(const WholeWheelInput& input, const Grafts& grafts, const std::set<const Library*>& kept)
      : input_(input), grafts_(grafts), kept_(kept) {}

  // In a cycle of imports, the DLL that is reached again counts with the hash of its content alone.
  std::string hash_of(const Library& library) {
    const auto [known, is_new] = hashes_.try_emplace(&library, grafts_.at(&library).sha256.substr(0, dll_hash_length));
    if (!is_new) return known->second;
    std::string prefix;
    for (const Need& need : input_.graph.needs_of(library)) {
      if (grafts_.contains(need.library) && !kept_.contains(need.library)) prefix += hash_of(*need.library) + '\0';
    }
    if (prefix.empty()) return known->second;
    Hasher hasher;
    hasher.update(prefix);
    for_each_piece(*input_.files.open(library.place), [&](std::string_view piece) { hasher.update(piece); });
    return known->second = to_hex(hasher.finish()).substr(0, dll_hash_length);
  }

 private:
  const WholeWheelInput& input_;
  const Grafts& grafts_;
  const std::set<const Library*>& kept_;
  std::map<const Library*, std::string> hashes_;
};

}  // namespace

std::map<const Library*, std::string> name_dlls(const WholeWheelInput& input, const Grafts& grafts,
                                                Messages& warnings) {
  const std::set<const Library*> kept = dlls_that_keep_their_names(input, warnings);
  DllHasher hasher(input, grafts, kept);
  std::map<const Library*, std::string> names;
  for (const Library* library : input.graph.libraries()) {
    if (!library->on_build_machine()) continue;
    std::string& name = names[library] = posix::name_of(library->name);
    if (!kept.contains(library)) name.insert(std::min(name.rfind('.'), name.size()), "-" + hasher.hash_of(*library));
  }
  return names;
}

}  // namespace wheelyard::repair
