#include "environment/machine/shell_file_system.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace wheelyard::environment {

std::string ShellFileSystem::output_of(const std::string& script, const std::string& path) const {
  ProcessResult result = machine_.run(
      {.argv = {"/bin/sh", "-c", script, "sh", path}, .variables = machine_.base_variables()}, Machine::User::caller);
  if (!result.ok())
    throw Error(fmt::format("cannot read {} in {}: {}", path, machine_.description(), trim(result.err)));
  return std::move(result.out);
}

const ShellFileSystem::Listing& ShellFileSystem::listing(const std::string& folder) const {
  const std::lock_guard lock(mutex_);
  if (listings_.contains(folder)) return listings_.at(folder);
  // The script starts no program, because a folder may hold thousands of links. Their targets are read on demand.
  const std::string script = R"(cd "$1" 2>/dev/null || exit 0
for name in * .[!.]* ..?*; do
  if [ -L "./$name" ]; then kind=l; elif [ -d "./$name" ]; then kind=d; elif [ ! -f "./$name" ]; then continue
  elif [ -x "./$name" ]; then kind=x; else kind=f; fi
  printf '%s%s/' "$kind" "$name"
done)";
  Listing nodes;
  for (const std::string& entry : split(output_of(script, folder), '/')) {
    if (entry.empty()) continue;
    const Node::Kind kind = entry[0] == 'l'   ? Node::Kind::link
                            : entry[0] == 'd' ? Node::Kind::folder
                                              : Node::Kind::file;
    nodes[entry.substr(1)] = {kind, entry[0] == 'f' ? 0644U : 0755U};
  }
  return listings_[folder] = std::move(nodes);
}

FileSystem::Node ShellFileSystem::node(const std::string& path) const {
  if (path == "/") return {Node::Kind::folder, 0755};
  const size_t slash = path.rfind('/');
  const std::string folder = slash == 0 ? "/" : path.substr(0, slash);
  const std::string name = path.substr(slash + 1);
  const Listing& nodes = listing(folder);
  const auto found = nodes.find(name);
  if (found == nodes.end()) return {};
  const std::lock_guard lock(mutex_);
  Node& known = listings_.at(folder).at(name);
  if (known.kind == Node::Kind::link && known.link_target.empty()) {
    known.link_target = output_of(R"(exec readlink "$1")", path);
    if (known.link_target.ends_with('\n')) known.link_target.pop_back();
  }
  return known;
}

std::shared_ptr<const ByteSource> ShellFileSystem::open(const std::string& path) const {
  return std::make_shared<MemorySource>(output_of(R"(exec cat "$1")", path));
}

Strings ShellFileSystem::list(const std::string& folder) const {
  Strings names;
  for (const auto& [name, node] : listing(folder)) names.push_back(name);
  return names;
}

}  // namespace wheelyard::environment
