#include "audit/graph/build_machine.hpp"

#include <utility>

#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::audit {

BuildMachine::BuildMachine(BuildMachineOptions options) : options_(std::move(options)) {
  if (!options_.files) options_.files = std::make_shared<RootedFileSystem>();
}

// auditwheel reports this path and matches --exclude against it. Links among the folders are not followed.
std::string BuildMachine::follow_file_links(std::string path) const {
  constexpr int max_links = 40;
  for (int links = 0; links < max_links; ++links) {
    const auto folder = files().real_path(posix::folder_of(path));
    const FileSystem::Node node =
        folder ? files().node(posix::join(*folder, posix::name_of(path))) : FileSystem::Node{};
    if (node.kind != FileSystem::Node::Kind::link) break;
    path = posix::join(posix::folder_of(path), node.link_target);
  }
  return posix::normal(path);
}

std::optional<binary::Binary> BuildMachine::read(const std::string& real_path, binary::Format format) const {
  const auto source = files().open(real_path);
  // Linker scripts also have names like "libx.so".
  if (!binary::has_binary_magic(*source, format)) return std::nullopt;
  return with_context(
      real_path + " is malformed", [&] { return binary::read_binary(*source, binary::Exports::python_entry_points); },
      "install or build that library again");
}

const Library* BuildMachine::library_at(const std::string& path, binary::Format format) {
  const auto [known, is_new] = by_path_.try_emplace(path, nullptr);
  if (!is_new) return known->second;
  const auto real = files().real_path(path);
  if (!real || files().node(*real).kind != FileSystem::Node::Kind::file) return nullptr;
  // Windows knows a DLL by the name that it is asked for, so several links to one file are several DLLs.
  const std::string identity = format == binary::Format::pe ? *real + "/" + to_lower(posix::name_of(path)) : *real;
  if (!by_identity_.contains(identity)) {
    auto binary = read(*real, format);
    if (!binary) return nullptr;
    std::string name = path;
    if (format == binary::Format::elf) {
      name = follow_file_links(path);
      if (files().real_path(name) != real) name = *real;
    }
    Entry& entry = by_identity_[identity] = {std::move(*binary)};
    entry.library = {Library::Home::build_machine, name, *real, &entry.binary};
  }
  return known->second = &by_identity_.at(identity).library;
}

}  // namespace wheelyard::audit
