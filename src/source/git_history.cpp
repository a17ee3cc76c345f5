#include "source/git_history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/net/url.hpp"
#include "source/git_cache.hpp"
#include "source/git_command.hpp"
#include "source/repository.hpp"

namespace wheelyard::source {
namespace {

// A repository in the cache, or a work tree.
class HistoryReader {
 public:
  explicit HistoryReader(const CachedRepository& cached) : options_(cached.command({})) {}
  explicit HistoryReader(fs::path work_tree) : folder_(std::move(work_tree)) {}

  std::map<std::string, std::string> tags(const std::string& commit) const {
    constexpr const char* format =
        "--format=%(refname:lstrip=2) %(objectname) %(*objecttype) %(*objectname) %(taggerdate:unix)";
    std::map<std::string, std::string> found;
    for (const std::string& line : lines({"for-each-ref", "--merged", commit, format, "refs/tags"})) {
      Strings fields = split(line, ' ');
      fields.resize(5);
      if (!is_utf8(fields[0])) continue;  // a lock cannot hold it, and it is no version
      if (fields[2] == "tag") fields[3] = lines({"rev-parse", fields[1] + "^{commit}"}).at(0);
      found[fields[0]] =
          fields[2].empty() ? fields[1] : fmt::format("{} {}", fields[3], parse_unsigned(fields[4]).value_or(0));
    }
    return found;
  }

  Strings cuts(const std::string& commit) const {
    if (lines({"rev-parse", "--is-shallow-repository"}) != Strings{"true"}) return {};
    // git calls a repository shallow even if its depth just reaches the first commit.
    Strings found = filtered(ends(commit + "\n"), [&](const std::string& end) {
      return lines({"cat-file", "commit", end}).at(1).starts_with("parent ");
    });
    std::ranges::sort(found);
    return found;
  }

  // The commits of a range that have no parents here. `range` has one revision to a line.
  Strings ends(const std::string& range) const { return lines({"rev-list", "--max-parents=0", "--stdin"}, range); }

 private:
  Strings lines(const Strings& arguments, const std::string& input = {}) const {
    Strings words = options_;
    append(words, arguments);
    return split_lines(git(folder_, words, input));
  }

  fs::path folder_;
  Strings options_;
};

// Runs `use` on the cached history. A failure may come from a damaged cache, so the history is then fetched again.
template <class Use>
auto use_ancestry(const GitSource& source, CachedRepository::Fetch when, const FetchOptions& options, const Use& use) {
  {
    const CachedRepository cached = CachedRepository::with_ancestry(source, when, options);
    try {
      return use(cached);
    } catch (const Error& error) {
      if (options.log != nullptr) options.log->line(fmt::format("Fetching the history again: {}", error.what()));
    }
  }
  return use(CachedRepository::with_ancestry(source, CachedRepository::Fetch::from_nothing, options));
}

// Copies just what the commit reaches, so the result does not depend on what else the cache holds. Folders are copied
// too, because git compares them when it simplifies a history, as it does for dunamai.
void copy_ancestry(const GitSource& source, const GitHistory& history, const CachedRepository& cached,
                   const fs::path& folder) {
  const Strings cuts = HistoryReader(cached).cuts(source.commit);
  if (!std::ranges::all_of(cuts, [&](const std::string& cut) { return contains(history.cut_at, cut); })) {
    throw Error(fmt::format("{} is a shallow repository, and lacks history that it had when the lock was made",
                            without_credentials(source.url)),
                "run `git fetch --unshallow --tags` in it, or make a new lock");
  }
  const std::string objects = git({}, cached.command({"rev-list", "--objects", "--no-object-names", "--missing=print",
                                                      "--filter=blob:none", source.commit}));
  if (objects.find('?') != std::string::npos) throw Error("the git cache has lost history of " + source.commit);
  const fs::path store = folder / ".git" / "objects";
  write_file_atomic(store / "info" / "alternates", (cached.path() / "objects").generic_string() + "\n");
  const Strings pack = {"pack-objects", "--quiet", "--window=0", "--delta-base-offset", ".git/objects/pack/pack"};
  for (const std::string& name : split_lines(git(folder, pack, objects))) {
    write_file_atomic(store / "pack" / ("pack-" + name + ".promisor"), "");
  }
  remove_tree(store / "info" / "alternates");
}

// An annotated tag is made anew from its name, commit and time, because the remote may have moved or dropped it.
void set_tags(const std::string& commit, const GitHistory& history, const fs::path& folder) {
  const auto present = HistoryReader(folder).tags(commit);
  for (const auto& [name, value] : present) {
    if (value_or(history.tags, name) != value) git(folder, {"update-ref", "-d", "refs/tags/" + name});
  }
  std::string commands;
  for (const auto& [name, value] : history.tags) {
    if (value_or(present, name) == value) continue;
    const Strings fields = split(value, ' ');
    if (fields.size() == 1) {
      commands += fmt::format("reset refs/tags/{}\nfrom {}\n\n", name, value);
    } else {
      commands += fmt::format("tag {}\nfrom {}\ntagger wheelyard <> {} +0000\ndata 0\n", name, fields[0], fields[1]);
    }
  }
  if (commands.empty()) return;
  with_context(
      "cannot set the tags", [&] { git(folder, {"fast-import", "--quiet"}, commands); },
      "if they come from a lock, make a new one with `wheelyard lock`");
}

void give_history(const GitSource& source, const GitHistory& history, const fs::path& folder,
                  const FetchOptions& options) {
  use_ancestry(source, CachedRepository::Fetch::if_missing, options,
               [&](const CachedRepository& cached) { copy_ancestry(source, history, cached, folder); });
  const fs::path shallow = folder / ".git" / "shallow";
  remove_tree(shallow);
  if (!history.cut_at.empty()) write_file_atomic(shallow, join(history.cut_at, "\n") + "\n");
  set_tags(source.commit, history, folder);
  // As in any partial clone, git fetches an old file if the build asks for one.
  git(folder, {"config", "remote.origin.promisor", "true"});
  git(folder, {"config", "remote.origin.partialclonefilter", "blob:none"});
  if (history.branch.empty() || source.ref.empty()) return;  // a submodule is on no branch
  git(folder, {"update-ref", "refs/heads/" + history.branch, source.commit});
  git(folder, {"symbolic-ref", "HEAD", "refs/heads/" + history.branch});
}

}  // namespace

bool may_be_version_tag(const std::string& name) {
  return std::ranges::any_of(name, is_digit);
}

GitHistory look_up_history(const GitSource& source, const std::string& subdirectory, const FetchOptions& options) {
  const GitSource inner = repository_holding(source, subdirectory, options).source;
  return use_ancestry(inner, CachedRepository::Fetch::always, options, [&](const CachedRepository& cached) {
    const HistoryReader reader(cached);
    return GitHistory{
        .tags = reader.tags(inner.commit), .cut_at = reader.cuts(inner.commit), .subdirectory = subdirectory};
  });
}

void add_history(const GitSource& source, const GitHistory& history, const fs::path& folder,
                 const FetchOptions& options) {
  const InnerRepository inner = repository_holding(source, history.subdirectory, options);
  give_history(inner.source, history, folder / inner.folder, options);
}

std::optional<CheckoutState> checkout_state(const fs::path& folder) {
  const auto enclosing = enclosing_repository(folder);
  const auto commit = enclosing ? ask_git(enclosing->top, {"rev-parse", "--verify", "HEAD"}) : std::nullopt;
  if (!commit) return std::nullopt;
  const fs::path& top = enclosing->top;
  const HistoryReader reader(top);
  CheckoutState state{.top = top, .commit = *commit};
  state.history = {.tags = reader.tags(*commit),
                   .cut_at = reader.cuts(*commit),
                   .branch = ask_git(top, {"symbolic-ref", "--quiet", "--short", "HEAD"}).value_or("")};
  state.has_staged_or_deleted_files = !ask_git(top, {"diff-index", "--cached", "--quiet", "HEAD", "--"}) ||
                                      !git(top, {"ls-files", "--deleted"}).empty();
  if (state.history.cut_at.empty()) return state;
  std::string since_tags = *commit + "\n";
  for (const auto& [name, value] : state.history.tags) {
    if (may_be_version_tag(name)) since_tags += "^" + value.substr(0, value.find(' ')) + "\n";
  }
  state.is_cut_before_a_tag = std::ranges::any_of(
      reader.ends(since_tags), [&](const std::string& end) { return contains(state.history.cut_at, end); });
  return state;
}

}  // namespace wheelyard::source
