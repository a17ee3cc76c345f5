#include "lock/sources.hpp"

#include <fmt/core.h>

#include <array>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "lock/answers.hpp"
#include "source/git.hpp"

namespace wheelyard::lock {
namespace {

using SourceKind = stack::Source::Kind;

Error pin_in_wheel_error(const stack::PackageInCell& holder, const std::string& why) {
  Strings switches;
  for (const stack::Settings& other : holder.resolved->packages) {
    if (other.source.pin.package == holder.name()) switches.push_back(fmt::format("--source {}=wheel", other.name));
  }
  return Error(fmt::format("{} is taken as a wheel, and its files cannot be read: {}", holder.name(), why),
               switches.empty() ? fmt::format("build {} from source", holder.name())
                                : "switch the packages that it pins too, or give each a ref: " + join(switches, " "));
}

}  // namespace

packaging::Interpreter interpreter_of(const stack::PackageInCell& package) {
  packaging::Interpreter interpreter{package.cell().python, package.cell().platform};
  // This machine's C library says nothing about an image's, which is at most as new as `repair.plat`.
  const Strings plat = split(package.settings->repair.plat, '_');
  if (!package.settings->build.image.empty() && plat.size() > 3 && parse_unsigned(plat[1]) && parse_unsigned(plat[2])) {
    interpreter.system_version = plat[1] + "." + plat[2];
  }
  if (const std::string& toolchain = package.settings->build.toolchain; is_cross_built(package)) {
    interpreter.system_version = environment::ToolRequest{.toolchain = toolchain}.glibc();
  }
  return interpreter;
}

Sources::Sources(const stack::Stack& stack, std::map<std::string, stack::LockedSource> given, LookUpOptions options)
    : stack_(stack), options_(std::move(options)), entries_(std::move(given)) {}

FetchOptions Sources::fetch_options(Log* log) const {
  return {options_.fetch_folder, stack_.fetch.mirrors, static_cast<unsigned>(stack_.fetch.retries), log};
}

const packaging::IndexSettings& Sources::indexes(const stack::Settings& settings) {
  return indexes_.get(settings.index_url + "\n" + join(settings.extra_index_urls, "\n"),
                      [&] { return packaging::user_index_settings(settings.index_url, settings.extra_index_urls); });
}

Sources::FileText Sources::remembered(const std::string& question) const {
  return remembered_answer(options_.fetch_folder, question);
}

void Sources::remember(const std::string& question, const std::optional<std::string>& answer) const {
  remember_answer(options_.fetch_folder, question, answer);
}

const std::optional<std::string>& Sources::local_file(const fs::path& path) {
  return local_files_.get(path.string(), [&] { return try_read_file(path); });
}

std::map<std::string, stack::LockedSource> Sources::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

std::optional<stack::LockedSource> Sources::locked(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  if (source.kind == SourceKind::path) return stack::LockedSource{};
  const std::string key = stack::source_key(*package.settings, package.cell());
  return locked_.get(key, [&]() -> std::optional<stack::LockedSource> {
    if (const std::scoped_lock lock(mutex_); entries_.contains(key)) return entries_.at(key);
    auto found = with_context("the source of " + package.name(), [&] { return look_up(package); });
    if (!found) return find_entry(options_.last_run.sources, key);
    if (source.kind == SourceKind::git || !source.local) {
      const std::scoped_lock lock(mutex_);
      entries_[key] = *found;
    }
    return found;
  });
}

std::optional<stack::LockedSource> Sources::look_up(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  if (source.kind == SourceKind::git) {
    const auto ref = source.pin.empty() ? source.ref : pinned_ref(package);
    if (!ref || (options_.offline() && !source::is_full_commit(*ref))) return std::nullopt;
    return stack::LockedSource{.commit = source::resolve_ref(source.location, *ref, fetch_options())};
  }
  if (options_.offline() && !source.local) return std::nullopt;
  const source::Distribution found = source::find_distribution(query(package), fetch_options());
  return stack::LockedSource{
      .version = found.version, .url = found.url, .filename = found.filename, .sha256 = found.sha256};
}

std::optional<std::string> Sources::pinned_ref(const stack::PackageInCell& package) {
  const stack::PackagePath& pin = package.settings->source.pin;
  const std::string what = pin.package.empty() ? pin.path : pin.package + ":" + pin.path;
  const FileText text =
      pin.package.empty() ? FileText(try_read_file(pin.path)) : read(package.sibling(pin.package), pin.path);
  if (!text) return std::nullopt;
  if (!*text) {
    throw Error(fmt::format("the pin file {} does not exist", what),
                fmt::format("correct 'pin', or choose a commit with --source {}=REF", package.name()));
  }
  return source::parse_pin(**text, what);
}

source::DistributionQuery Sources::query(const stack::PackageInCell& package) {
  using Kind = source::DistributionQuery::Kind;
  const stack::Source& source = package.settings->source;
  packaging::IndexSettings where = indexes(*package.settings);
  if (!source.index.empty()) {
    where = {.index_url = source.index, .trusted_hosts = where.trusted_hosts, .certificate = where.certificate};
  }
  return {.kind = source.kind == SourceKind::wheel ? Kind::wheel : Kind::sdist,
          .location = source.location,
          .sha256 = source.sha256,
          .target = interpreter_of(package),
          .indexes = where,
          .prerelease = source.prerelease};
}

fs::path Sources::fetch_file(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  if (source.local) return source.location;
  const stack::LockedSource file = locked(package).value();
  return downloads_.get(file.url, [&] {
    // The lock has the URL without the credentials that the stack file may give it.
    const std::string& url = without_credentials(source.location) == file.url ? source.location : file.url;
    return source::fetch_distribution({url, file.filename, file.version, file.sha256}, query(package).indexes,
                                      fetch_options());
  });
}

std::string Sources::tree_key(const stack::PackageInCell& package) const {
  std::string key = stack::source_key(*package.settings, package.cell());
  for (const fs::path& patch : package.settings->source.patches) key += "\n" + patch.string();
  if (package.settings->source.submodules) key += "\nsubmodules";
  for (const std::string& name : package.resolved->placed_in(package.name())) {
    const stack::PackageInCell placed = package.sibling(name);
    key += fmt::format("\n{}({})", placed.settings->place_in.path, tree_key(placed));
  }
  return key;
}

std::optional<source::Tree> Sources::own_tree(const stack::PackageInCell& package, bool fetched, bool with_snapshot) {
  const stack::Source& source = package.settings->source;
  if (source.kind == SourceKind::wheel) return tree_behind_wheel(package);
  const auto fixed = locked(package);
  if (!fixed) return std::nullopt;
  source::Tree tree{
      .location = source.location, .patches = source.patches, .place_at = package.settings->place_in.path};
  for (const fs::path& patch : source.patches) {
    const auto& text = local_file(patch);
    tree.patch_texts.push_back(text ? *text : source::read_patch(patch));
  }
  if (source.kind == SourceKind::path) {
    tree.left_out = options_.own_files;
    if (with_snapshot) tree.snapshot = snapshot(source.location);
  } else if (source.kind == SourceKind::git) {
    tree.kind = source::Tree::Kind::git;
    tree.commit = fixed->commit;
    tree.ref = source.ref;
    tree.submodules = source.submodules;
  } else {
    tree.kind = source::Tree::Kind::archive;
    tree.location = fetched || source.local ? fetch_file(package).string() : fixed->url;
    tree.sha256 = fixed->sha256;
  }
  return tree;
}

std::optional<source::Tree> Sources::tree(const stack::PackageInCell& package, bool fetched) {
  auto whole = own_tree(package, fetched, true);
  if (!whole || package.settings->source.kind == SourceKind::wheel) return whole;
  if (fetched) whole->history = histories_.of_git_source(package);
  for (const std::string& name : package.resolved->placed_in(package.name())) {
    auto placed = tree(package.sibling(name), fetched);
    if (!placed) return std::nullopt;
    whole->placed.push_back(std::move(*placed));
  }
  return whole;
}

std::optional<std::string> Sources::content_id(const stack::PackageInCell& package) {
  return content_ids_.get(tree_key(package), [&]() -> std::optional<std::string> {
    if (package.settings->source.kind == SourceKind::wheel) {
      const auto file = locked(package);
      return file ? std::optional(file->sha256) : std::nullopt;
    }
    return with_context("the source of " + package.name(), [&] {
      const auto found = tree(package, false);
      return found ? std::optional(source::content_id(*found)) : std::nullopt;
    });
  });
}

source::Tree Sources::tree_behind_wheel(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  if (source.repository.empty()) throw pin_in_wheel_error(package, "the stack file gives it no git URL");
  const fs::path wheel = fetch_file(package);
  const std::string& commit = git_answers_.get("behind " + wheel.string(), [&] {
    const auto stated = source::wheel_commit(wheel);
    if (!stated) throw pin_in_wheel_error(package, "the wheel does not say which commit it was built from");
    try {
      std::string full = source::resolve_ref(source.repository, *stated, fetch_options());
      // resolve_ref does not check that a full commit exists, and that of a nightly may be in no public repository.
      source::read_git_file({source.repository, full}, "pyproject.toml", fetch_options());
      return full;
    } catch (const Error& error) {
      throw pin_in_wheel_error(package, error.what());
    }
  });
  return {.kind = source::Tree::Kind::git, .location = source.repository, .commit = commit};
}

// Only a placed source that contains the path is looked up. The others may have their pins in the file being read.
Sources::FileText Sources::read(const stack::PackageInCell& package, const std::string& path) {
  for (const std::string& name : package.resolved->placed_in(package.name())) {
    const stack::PackageInCell placed = package.sibling(name);
    const fs::path inside = fs::path(path).lexically_normal().lexically_relative(placed.settings->place_in.path);
    const bool is_its_pin =
        placed.settings->source.pin.package == package.name() && placed.settings->source.pin.path == path;
    if (!is_its_pin && !inside.empty() && *inside.begin() != "..") return read(placed, inside.generic_string());
  }
  return files_.get(tree_key(package) + "\n" + path, [&] { return read_own_file(package, path); });
}

Sources::FileText Sources::read_own_file(const stack::PackageInCell& package, const std::string& path) {
  const stack::Source& source = package.settings->source;
  const auto from_tree = [&] {
    return with_context("the source of " + package.name(), [&] {
      // Without a run to keep it for, a snapshot is not worth its time.
      const source::Tree found = own_tree(package, true, options_.snapshots.may_write).value();
      return source::read_tree_file(found, path, fetch_options());
    });
  };
  if (source.kind == SourceKind::path) return from_tree();
  const auto fixed = locked(package);
  if (!fixed) return std::nullopt;
  const std::string id =
      source.kind == SourceKind::wheel ? fixed->sha256 : source::content_id(own_tree(package, false, false).value());
  const std::string question = id + "\nfile " + path;
  if (auto text = remembered(question)) return text;
  if (options_.offline())
    return source.local && source.kind == SourceKind::sdist ? FileText(from_tree()) : std::nullopt;
  auto text = from_tree();
  remember(question, text);
  return text;
}

std::optional<packaging::PyProject> Sources::project(const stack::PackageInCell& package) {
  const std::string path = (fs::path(package.settings->source.subdirectory) / "pyproject.toml").generic_string();
  return projects_.get(tree_key(package) + "\n" + path, [&]() -> std::optional<packaging::PyProject> {
    const FileText text = read(package, path);
    if (!text) return std::nullopt;
    return with_context("the source of " + package.name(), [&] { return packaging::parse_pyproject(*text); });
  });
}

std::optional<std::string> Sources::commit(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  if (source.kind == SourceKind::path) {
    if (options_.snapshots.may_write && fs::is_directory(source.location)) return snapshot(source.location)->commit();
    return git_answers_.get("commit " + source.location,
                            [&] { return source::commit_of({.location = source.location}); });
  }
  const auto fixed = locked(package);
  return fixed ? std::optional(fixed->commit) : std::nullopt;
}

report::SourceRecord Sources::describe(const stack::PackageInCell& package) {
  constexpr std::array kinds{"path", "git", "sdist", "wheel"};  // in the order of SourceKind
  const stack::Source& source = package.settings->source;
  report::SourceRecord record{package.name(), kinds.at(static_cast<size_t>(source.kind)), mask_secrets(source.location),
                              source.ref};
  if (!source.pin.empty()) record.ref = "pinned";
  if (source.kind == SourceKind::path) {
    record.revision = content_id(package).value_or("");
  } else if (const auto fixed = locked(package)) {
    record.revision = source.kind == SourceKind::git ? fixed->commit : fixed->sha256;
    if (source.kind != SourceKind::git) record.ref = fixed->version;
  }
  return record;
}

fs::path Sources::write_out(const stack::PackageInCell& package, const fs::path& folder, source::Reuse reuse,
                            Log* log) {
  return with_context("the source of " + package.name(), [&] {
    return source::materialize(tree(package, true).value(), folder, reuse, fetch_options(log));
  });
}

fs::path Sources::root_in(const stack::PackageInCell& package, const fs::path& folder) {
  return source::source_root(tree(package, false).value(), folder);
}

}  // namespace wheelyard::lock
