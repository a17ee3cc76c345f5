#include "audit/foreign/catalog.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/posix_path.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit::foreign {

Catalog::Catalog(const wheel::Contents& contents, const std::vector<const Package*>& packages, const FileSystem* files,
                 Graph& graph)
    : files_(files), graph_(graph) {
  for (const wheel::Member& member : contents.members) {
    if (!member.binary || !fits(*member.binary)) continue;
    add({Library::Home::wheel, member.name(), wheel::installed_path(member.name()), member.binary});
    by_member_[member.name()] = &entries_.back();
  }
  for (const Package* package : packages) {
    // A plain folder is not installed with the wheel, so it can only stand for what users have.
    if (files != nullptr && package->project.empty()) continue;
    for (const Package::File& file : package->files) {
      add({Library::Home::other_package, file.name, file.installed, nullptr, package, &file});
    }
  }
}

std::string Catalog::key(const std::string& path) const {
  return graph_.format == binary::Format::pe ? to_lower(path) : path;
}

bool Catalog::fits(const binary::Binary& binary) const {
  return binary.loadable &&
         std::ranges::any_of(graph_.archs, [&](const std::string& arch) { return binary.for_arch(arch) != nullptr; });
}

bool Catalog::serves(const binary::Binary* binary, const Node* requester) const {
  return graph_.format != binary::Format::pe || binary == nullptr || requester == nullptr ||
         binary->platform.arch == requester->binary->platform.arch;
}

void Catalog::add(Node model) {
  Entry& entry = entries_.emplace_back(std::move(model));
  if (!entry.model.place.empty()) by_place_.emplace(key(entry.model.place), &entry);
  by_name_.emplace(key(posix::name_of(entry.model.name)), &entry);
}

Node* Catalog::realise(Entry& entry, const Node* requester) {
  if (entry.node != nullptr || entry.unusable) return entry.node;
  // A dylib finds its own libraries, but the folders of a DLL's must be named by whoever loads it.
  if (entry.model.file != nullptr && (!has_machine() || graph_.format == binary::Format::pe)) {
    entry.model.binary = entry.model.file->read();
    entry.unusable = !entry.model.binary || !fits(*entry.model.binary);
    if (entry.unusable) return nullptr;
  }
  entry.model.parent = requester;
  return entry.node = &graph_.nodes.emplace_back(entry.model);
}

Node& Catalog::member(const wheel::Member& member) {
  return *realise(*by_member_.at(member.name()), nullptr);
}

Node* Catalog::installed_at(const std::string& place, const Node& requester) {
  const auto found = by_place_.find(key(place));
  return found == by_place_.end() ? nullptr : realise(*found->second, &requester);
}

Node* Catalog::installed_named(const std::string& name, const Node& requester) {
  std::vector<Entry*> candidates;
  for (auto [found, end] = by_name_.equal_range(key(name)); found != end; ++found) candidates.push_back(found->second);
  const std::string from = requester.is_bundled() ? "" : requester.place;
  std::ranges::stable_sort(candidates, {}, [&](const Entry* entry) {
    const std::string& place = entry->model.place;
    const auto shared = std::count(from.begin(), std::ranges::mismatch(from, place).in1, '/');
    return std::tuple(entry->model.package != requester.package, -shared, std::ranges::count(place, '/'));
  });
  for (Entry* entry : candidates) {
    // A dylib may wrap another of the same name.
    if (entry->node == &requester && graph_.format == binary::Format::macho) continue;
    Node* node = realise(*entry, &requester);
    if (node != nullptr && serves(node->binary.get(), &requester)) return node;
  }
  return nullptr;
}

Node* Catalog::on_machine(const std::string& path, const Node* requester) {
  const auto real = has_machine() ? files_->real_path(path) : std::nullopt;
  if (!real || files_->node(*real).kind != FileSystem::Node::Kind::file) return nullptr;
  // Windows knows a DLL by the name that it is asked for, so links to one file are several DLLs.
  const std::string identity = graph_.format == binary::Format::pe ? *real + "/" + key(posix::name_of(path)) : *real;
  Node*& known = on_machine_[identity];
  if (known != nullptr) return serves(known->binary.get(), requester) ? known : nullptr;
  const auto source = files_->open(*real);
  if (!binary::has_binary_magic(*source, graph_.format)) return nullptr;
  auto binary = with_context(path + " is malformed", [&] {
    return std::make_shared<binary::Binary>(binary::read_binary(*source, binary::Exports::python_entry_points));
  });
  if (!fits(*binary) || !serves(binary.get(), requester)) return nullptr;
  return known = &graph_.nodes.emplace_back(
             Node{.home = Library::Home::system, .name = path, .place = *real, .binary = binary, .parent = requester});
}

Node* Catalog::in_folder(const std::string& folder, const std::string& name, const Node* requester) {
  if (!has_machine()) return nullptr;
  const auto [listing, is_new] = listings_.try_emplace(folder);
  if (is_new && files_->is_folder(folder)) listing->second = files_->list(*files_->real_path(folder));
  const std::string wanted = to_lower(name);
  for (const std::string& entry : listing->second) {
    if (entry.size() != wanted.size() || to_lower(entry) != wanted) continue;
    if (Node* node = on_machine(posix::join(folder, entry), requester)) return node;
  }
  return nullptr;
}

}  // namespace wheelyard::audit::foreign
