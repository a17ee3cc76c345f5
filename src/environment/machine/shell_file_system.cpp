// Reads the files of a container through its shell, as is needed when the engine runs in a virtual machine.

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "base/memo.hpp"
#include "base/text/posix_path.hpp"
#include "environment/machine/machine.hpp"

namespace wheelyard::environment {
namespace {

// The script starts no program, because a folder may hold thousands of links. Their targets are read on demand.
constexpr const char* listing_script = R"(cd "$1" 2>/dev/null || exit 0
for name in * .[!.]* ..?*; do
  if [ -L "./$name" ]; then kind=l; elif [ -d "./$name" ]; then kind=d; elif [ ! -f "./$name" ]; then continue
  elif [ -x "./$name" ]; then kind=x; else kind=f; fi
  printf '%s%s/' "$kind" "$name"
done)";

class ShellFileSystem final : public FileSystem {
 public:
  explicit ShellFileSystem(const Machine& machine) : machine_(machine) {}

  Node node(const std::string& path) const override {
    if (path == "/") return {Node::Kind::folder, 0755};
    Node node = value_or(listing(posix::folder_of(path)), posix::name_of(path));
    if (node.kind != Node::Kind::link) return node;
    node.link_target = link_targets_.get(path, [&] { return output_of(R"(exec readlink "$1")", path); });
    if (node.link_target.ends_with('\n')) node.link_target.pop_back();
    return node;
  }

  std::shared_ptr<const ByteSource> open(const std::string& path) const override {
    return std::make_shared<MemorySource>(output_of(R"(exec cat "$1")", path));
  }

  Strings list(const std::string& folder) const override {
    return mapped(listing(folder), &Listing::value_type::first);
  }

 private:
  using Listing = std::map<std::string, Node>;

  const Listing& listing(const std::string& folder) const {
    return listings_.get(folder, [&] {
      Listing nodes;
      for (const std::string& entry : split(output_of(listing_script, folder), '/')) {
        if (entry.empty()) continue;
        const Node::Kind kind = entry[0] == 'l'   ? Node::Kind::link
                                : entry[0] == 'd' ? Node::Kind::folder
                                                  : Node::Kind::file;
        nodes[entry.substr(1)] = {kind, entry[0] == 'f' ? 0644U : 0755U};
      }
      return nodes;
    });
  }

  std::string output_of(const std::string& script, const std::string& path) const {
    ProcessResult result = machine_.run(
        {.argv = {"/bin/sh", "-c", script, "sh", path}, .variables = machine_.base_variables()}, Machine::User::caller);
    if (!result.ok())
      throw Error(fmt::format("cannot read {} in {}: {}", path, machine_.description(), trim(result.err)));
    return std::move(result.out);
  }

  const Machine& machine_;
  mutable Memo<Listing> listings_;
  mutable Memo<std::string> link_targets_;
};

}  // namespace

std::shared_ptr<const FileSystem> shell_file_system(const Machine& machine) {
  return std::make_shared<ShellFileSystem>(machine);
}

}  // namespace wheelyard::environment
