#include "lock/git_histories.hpp"

#include <fmt/core.h>

#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "lock/sources.hpp"

namespace wheelyard::lock {
namespace {

// Empty unless the ref names a branch.
std::string branch_named_by(const std::string& ref, const std::string& commit, const stack::LockedHistory& history) {
  constexpr std::string_view branches = "refs/heads/";
  if (ref.starts_with(branches)) return ref.substr(branches.size());
  const bool is_other = ref == "HEAD" || ref.starts_with("refs/") || ref.starts_with("pull/") ||
                        history.tags.contains(ref) || commit.starts_with(to_lower(ref));
  return is_other ? "" : ref;
}

// Only the tags on the commit itself are listed, because a project may have thousands.
Strings history_lines(const source::GitHistory& history, const std::string& commit) {
  Strings lines;
  Strings earlier;
  for (const auto& [name, value] : history.tags) {
    if (value.starts_with(commit)) {
      lines.push_back(fmt::format("tag {}{}", name, replace_all(value.substr(commit.size()), " ", " of time ")));
    } else {
      earlier.push_back(fmt::format("{} {}", name, value));
    }
  }
  const auto digest = [](const Strings& list) { return sha256_hex(join(list, "\n")).substr(0, 32); };
  lines.push_back(fmt::format("{} ({})", count_of(earlier.size(), "earlier tag"), digest(earlier)));
  if (!history.cut_at.empty()) lines.push_back(fmt::format("shallow ({})", digest(history.cut_at)));
  if (!history.branch.empty()) lines.push_back("branch " + history.branch);
  return lines;
}

// Cells that agree in this get the same answers, so a wide matrix reads and asks once.
std::string git_use_key(const stack::Stack& stack, const stack::PackageInCell& package) {
  const stack::Settings& own = *package.settings;
  Strings parts{own.name, own.versioning.version, own.versioning.version_file.path, join(own.pass_env, " ")};
  for (const auto& [name, value] : own.build.env) parts.push_back(name);
  const stack::Placeholders values = values_in_scripts(stack, package);
  for (const stack::Settings& settings : package.resolved->packages) {
    append(parts, {settings.name, settings.source.request, settings.source.subdirectory, settings.place_in.package,
                   settings.place_in.path, settings.source.submodules ? "submodules" : "",
                   settings.is_built() ? "built" : ""});
    for (const fs::path& patch : settings.source.patches) parts.push_back(patch.string());
    for (const stack::Template& script : stack::build_templates(settings)) {
      parts.push_back(settings.name == own.name ? script.partial(values) : script.written());
    }
  }
  return join(parts, std::string_view("\0", 1));
}

}  // namespace

void GitHistories::start_from(const stack::Lock& lock, bool is_complete) {
  const std::scoped_lock guard(mutex_);
  entries_ = lock.histories;
  lock_is_complete_ = is_complete;
}

std::map<std::string, stack::LockedHistory> GitHistories::entries() const {
  const std::scoped_lock guard(mutex_);
  return entries_;
}

const std::optional<GitUse>& GitHistories::use(const stack::PackageInCell& package) {
  return uses_.get(git_use_key(stack_, package), [&] { return find_git_use(sources_, stack_, package); });
}

std::optional<stack::LockedHistory> GitHistories::locked(const stack::PackageInCell& package,
                                                         const std::string& commit) {
  const std::string key = stack::history_key(*package.settings, package.cell(), commit);
  return locked_.get(key, [&]() -> std::optional<stack::LockedHistory> {
    if (const std::scoped_lock guard(mutex_); entries_.contains(key)) return entries_.at(key);
    if (sources_.options().offline()) return find_entry(sources_.options().last_run.histories, key);
    const source::GitHistory found = with_context("the git tags of " + package.name(), [&] {
      const stack::Source& asked = package.settings->source;
      return source::look_up_history({.url = asked.location, .commit = commit, .submodules = asked.submodules},
                                     asked.subdirectory, sources_.fetch_options());
    });
    if (lock_is_complete_) console::warning("the lock does not freeze the git tags of " + package.name());
    const std::scoped_lock guard(mutex_);
    return entries_[key] = {found.tags, found.cut_at};
  });
}

std::optional<source::GitHistory> GitHistories::of_git_source(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  if (source.kind != stack::Source::Kind::git) return std::nullopt;
  const GitUse asked = use(package).value_or(GitUse{});
  const auto commit = asked.history ? sources_.commit(package) : std::nullopt;
  const auto history = commit ? locked(package, *commit) : std::nullopt;
  if (!history) return std::nullopt;
  return source::GitHistory{.tags = history->tags,
                            .cut_at = history->cut_at,
                            .branch = asked.branch ? branch_named_by(source.ref, *commit, *history) : "",
                            .subdirectory = source.subdirectory};
}

const std::optional<source::CheckoutState>& GitHistories::of_folder(const stack::PackageInCell& package) {
  const stack::Source& source = package.settings->source;
  const std::string folder = source.kind == stack::Source::Kind::path ? source.location : "";
  return folders_.get(folder, [&]() -> std::optional<source::CheckoutState> {
    if (folder.empty()) return std::nullopt;
    return with_context("the git history of " + package.name(), [&] { return source::checkout_state(folder); });
  });
}

std::optional<Strings> GitHistories::seen_in(const stack::PackageInCell& package) {
  const std::optional<GitUse>& asked = use(package);
  if (!asked) return std::nullopt;
  if (package.settings->source.kind == stack::Source::Kind::git) {
    if (!asked->history) return Strings{};
    const auto history = of_git_source(package);
    if (!history) return std::nullopt;
    return history_lines(*history, sources_.commit(package).value_or(""));
  }
  const std::string commit = asked->commit ? sources_.commit(package).value_or("") : "";
  if (commit.empty()) return Strings{};
  Strings lines{"commit " + commit};
  if (!asked->history) return lines;
  std::optional<source::CheckoutState> state = of_folder(package);
  if (!state) return lines;
  if (!asked->branch) state->history.branch.clear();
  append(lines, history_lines(state->history, state->commit));
  // Whether any other change makes the checkout dirty follows from the commit and the source's files.
  if (state->has_staged_or_deleted_files) lines.emplace_back("staged or deleted files");
  return lines;
}

std::optional<Strings> GitHistories::seen_by_build(const stack::PackageInCell& package) {
  Strings names{package.name()};
  for (const std::string& placeholder : stack::placeholder_names(stack::build_templates(*package.settings))) {
    if (placeholder.starts_with("source:")) add_unique(names, placeholder.substr(placeholder.find(':') + 1));
  }
  Strings all;
  for (size_t i = 0; i < names.size(); ++i) {
    const stack::PackageInCell read = package.sibling(names[i]);
    const auto& lines = seen_.get(git_use_key(stack_, read), [&] { return seen_in(read); });
    if (!lines) return std::nullopt;
    for (const std::string& line : *lines) all.push_back(i == 0 ? line : fmt::format("{}: {}", read.name(), line));
    for (const std::string& placed : package.resolved->placed_in(read.name())) add_unique(names, placed);
  }
  return all;
}

}  // namespace wheelyard::lock
