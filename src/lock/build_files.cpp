// The files that a build is given: its source and, with `build.inputs`, a part of that and of the stack's folder.

#include "base/io/hash.hpp"
#include "lock/sources.hpp"
#include "stack/build_inputs.hpp"

namespace wheelyard::lock {
namespace {

// Whether the snapshot of its folder has all its files.
bool is_plain_folder(const source::Tree& tree) {
  return tree.kind == source::Tree::Kind::folder && tree.placed.empty() && tree.patches.empty();
}

}  // namespace

std::shared_ptr<const source::Snapshot> Sources::snapshot(const fs::path& folder, const PathGlobs* only) {
  return snapshots_.get(folder.string() + (only ? "\n\n" + join(only->patterns(), "\n") : ""), [&] {
    return std::make_shared<const source::Snapshot>(folder, options_.own_files, options_.snapshots, only);
  });
}

std::shared_ptr<const source::Snapshot> Sources::root_inputs(const stack::PackageInCell& package) {
  const auto inputs = stack::build_inputs(stack_, package);
  return inputs ? snapshot(stack_.root, &inputs->root) : nullptr;
}

std::optional<source::Tree> Sources::build_tree(const stack::PackageInCell& package, bool fetched) {
  auto found = tree(package, fetched);
  if (const auto inputs = stack::build_inputs(stack_, package); found && inputs) found->only = inputs->source;
  return found;
}

std::string Sources::build_tree_key(const stack::PackageInCell& package) const {
  const auto inputs = stack::build_inputs(stack_, package);
  return tree_key(package) + (inputs ? "\nonly " + join(inputs->source.patterns(), "\n") : "");
}

std::optional<std::string> Sources::build_id(const stack::PackageInCell& package) {
  if (package.settings->build.inputs.empty() || !package.settings->is_built()) return content_id(package);
  return content_ids_.get(build_tree_key(package), [&] {
    return with_context("the source of " + package.name(), [&]() -> std::optional<std::string> {
      const auto found = build_tree(package, false);
      if (!found) return std::nullopt;
      if (found->kind == source::Tree::Kind::folder) return source::content_id(*found);
      const std::string question = source::content_id(*found) + "\nselection " + join(found->only->patterns(), "\n");
      FileText selection = remembered(question);
      if (!selection && options_.offline()) return std::nullopt;
      if (!selection) {
        selection = source::selection_id(build_tree(package, true).value(), fetch_options());
        remember(question, *selection);
      }
      return source::content_id(*found, selection->value());
    });
  });
}

fs::path Sources::write_for_build(const stack::PackageInCell& package, const fs::path& folder, source::Reuse reuse,
                                  Log* log) {
  return with_context("the source of " + package.name(), [&] {
    const source::Tree found = build_tree(package, true).value();
    fs::path root = source::materialize(found, folder, reuse, fetch_options(log));
    const std::string question = build_id(package).value() + "\nlinks";
    if (!is_plain_folder(found) && !remembered(question)) {
      remember(question, join(source::absolute_links_in(root), "\n"));
    }
    return root;
  });
}

Strings Sources::outside_links(const stack::PackageInCell& package) {
  const auto id = build_id(package);
  if (!id) return {};
  Strings links = links_.get(build_tree_key(package), [&] {
    const source::Tree found = build_tree(package, false).value();
    return found.snapshot ? found.snapshot->outside_links(found.only ? &*found.only : nullptr) : Strings();
  });
  append(links, split_lines(remembered(*id + "\nlinks").value_or("").value_or("")));
  if (const auto root = root_inputs(package)) append(links, root->outside_links(nullptr));
  return links;
}

std::optional<std::string> Sources::history_id(const stack::PackageInCell& package) {
  return content_ids_.get("history " + tree_key(package), [&]() -> std::optional<std::string> {
    const auto found = own_tree(package, false, true);
    if (!found) return std::nullopt;
    return found->snapshot ? found->snapshot->history_digest() : found->commit;
  });
}

std::vector<fs::path> Sources::repositories_in(const stack::PackageInCell& package, const fs::path& folder) {
  const source::Tree found = own_tree(package, false, true).value();
  if (found.snapshot) return found.snapshot->repositories_in(folder);
  return found.kind == source::Tree::Kind::git ? std::vector{folder} : std::vector<fs::path>();
}

}  // namespace wheelyard::lock
