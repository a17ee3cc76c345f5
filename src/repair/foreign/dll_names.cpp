#include "repair/foreign/dll_names.hpp"

#include <algorithm>
#include <set>

#include "audit/foreign/tags.hpp"
#include "base/io/hash.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::repair::foreign {
namespace {

constexpr size_t dll_hash_length = 32;

std::set<const Node*> keeping_names(const Job& job, Messages& warnings) {
  const WindowsOptions& options = job.options.windows;
  std::set<const Node*> kept(job.graph.roots.begin(), job.graph.roots.end());
  std::set<std::string> used = {"*"};
  for (const Node& node : job.graph.nodes) {
    for (const std::string& pattern : options.no_mangle) {
      if (!node.is_bundled() || !glob_match(to_lower(pattern), to_lower(posix::name_of(node.name)))) continue;
      kept.insert(&node);
      used.insert(pattern);
    }
    const bool untouched = options.keep_existing_needs && node.in_wheel() && !node.binary->program &&
                           !audit::foreign::is_module(node.name, *node.binary);
    // Each forwarded export spells the name of its DLL, in a table that cannot grow.
    for (const Need& need : node.needs) {
      const auto is_this = [&](const std::string& name) { return to_lower(name) == to_lower(need.name); };
      if (untouched || std::ranges::any_of(node.binary->reexported, is_this)) kept.insert(need.node);
    }
  }
  for (const std::string& pattern : options.no_mangle) {
    if (!used.contains(pattern)) warnings.push_back({Setting::no_mangle, " " + pattern + " matched no bundled DLL"});
  }
  return kept;
}

class DllHasher {
 public:
  DllHasher(const Job& job, const Grafts& grafts, const std::set<const Node*>& kept)
      : job_(job), grafts_(grafts), kept_(kept) {}

  // In a cycle, the DLL that is met again stands in with the hash of its content.
  std::string hash_of(const Node& node) {
    const auto [known, is_new] = hashes_.try_emplace(&node, grafts_.at(&node).sha256.substr(0, dll_hash_length));
    if (!is_new) return known->second;
    std::string prefix;
    for (const Need& need : node.needs) {
      if (grafts_.contains(need.node) && !kept_.contains(need.node)) prefix += hash_of(*need.node) + '\0';
    }
    if (prefix.empty()) return known->second;
    Hasher hasher;
    hasher.update(prefix);
    for_each_piece(*job_.files.open(node.place), [&](std::string_view piece) { hasher.update(piece); });
    return known->second = to_hex(hasher.finish()).substr(0, dll_hash_length);
  }

 private:
  const Job& job_;
  const Grafts& grafts_;
  const std::set<const Node*>& kept_;
  std::map<const Node*, std::string> hashes_;
};

}  // namespace

std::map<const Node*, std::string> name_dlls(const Job& job, const Grafts& grafts, Messages& warnings) {
  const std::set<const Node*> kept = keeping_names(job, warnings);
  DllHasher hasher(job, grafts, kept);
  std::map<const Node*, std::string> names;
  for (const Node& node : job.graph.nodes) {
    if (!node.is_bundled()) continue;
    std::string& name = names[&node] = posix::name_of(node.name);
    if (!kept.contains(&node)) name.insert(std::min(name.rfind('.'), name.size()), "-" + hasher.hash_of(node));
  }
  return names;
}

}  // namespace wheelyard::repair::foreign
