#include "bisect/history.hpp"

#include <fmt/core.h>

#include "base/io/hash.hpp"
#include "base/net/url.hpp"
#include "packaging/requirement.hpp"
#include "plan/host.hpp"

namespace wheelyard::bisect {
namespace {

class GitHistory final : public History {
 public:
  GitHistory(const stack::Request& request, const stack::Settings& package)
      : package_(package.name),
        url_(package.source.location),
        sources_(request.stack, {}, plan::look_up_options(request.stack)) {}

  std::string noun() const override { return "commit"; }
  std::string find(const std::string& name) override {
    return source::resolve_ref(url_, name, sources_.fetch_options());
  }
  std::string id_in(const stack::LockedSource& entry) const override { return entry.commit; }

  std::vector<Point> between(const std::string& good, const std::string& bad) override {
    std::vector<Point> points{{good}};
    append(points, source::list_commits(url_, good, bad, sources_.fetch_options()));
    return points;
  }

  // It replaces the ref as --source does. A lock entry would put the stack file's tag on another commit.
  void move_to(const std::string& id, stack::Request& trial) override {
    stack::Choices choices = trial.stack.choices;
    const std::string prefix = package_ + "=";
    const bool was_chosen =
        std::erase_if(choices.sources, [&](const std::string& choice) { return choice.starts_with(prefix); }) > 0;
    choices.sources.push_back(prefix + (was_chosen ? url_ + "@" : "") + id);
    trial.stack = stack::load_stack(trial.stack.file, choices);
  }

 private:
  std::string package_;
  std::string url_;
  lock::Sources sources_;
};

class IndexHistory final : public History {
 public:
  IndexHistory(const stack::Request& request, const stack::Settings& package)
      : request_(request),
        package_(package.name),
        prerelease_(package.source.prerelease),
        sources_(request.stack, {}, plan::look_up_options(request.stack, lock::LookUpOptions::Mode::fresh)) {}

  std::string noun() const override { return "version"; }
  std::string find(const std::string& name) override { return file_of(name, request_.cells.front()).version; }
  std::string id_in(const stack::LockedSource& entry) const override { return entry.version; }

  std::vector<Point> between(const std::string& good, const std::string& bad) override {
    const auto first = packaging::Version::parse(good);
    const auto last = packaging::Version::parse(bad);
    if (first > last)
      throw UsageError(fmt::format("{} is later than {}", good, bad), "the good version must be the older one");
    const bool wants_prereleases = prerelease_ || first.is_prerelease() || last.is_prerelease();
    std::vector<Point> points{{good}};
    for (const source::Distribution& file :
         source::list_distributions(query("", request_.cells.front()), sources_.fetch_options())) {
      const auto version = packaging::Version::parse(file.version);
      // One index may hold 2.9.0+cpu and 2.9.0+xpu. If both ends have the same label, only that label is searched.
      const bool has_other_label = first.local == last.local && version.local != last.local;
      if (version <= first || version >= last || has_other_label || (version.is_prerelease() && !wants_prereleases))
        continue;
      points.push_back({file.version});
    }
    if (first != last) points.push_back({bad});
    return points;
  }

  // The version goes into the lock, because --source cannot name a version of an sdist.
  void move_to(const std::string& id, stack::Request& trial) override {
    for (const stack::Cell& cell : trial.cells) {
      source::Distribution file = file_of(id, cell);
      if (file.sha256.empty()) {
        file.sha256 =
            file_sha256_hex(source::fetch_distribution(file, query("", cell).indexes, sources_.fetch_options()));
      }
      trial.lock->sources[stack::source_key(trial.stack.resolve(cell).at(package_), cell)] = {
          .version = file.version, .url = file.url, .filename = file.filename, .sha256 = file.sha256};
    }
  }

 private:
  // The look-up that the stack file asks for, with other version specifiers.
  source::DistributionQuery query(const std::string& specifiers, const stack::Cell& cell) {
    const stack::ResolvedCell resolved = request_.stack.resolve(cell);
    source::DistributionQuery query = sources_.query({&resolved, &resolved.at(package_)});
    query.location = packaging::Requirement::parse(query.location).name + specifiers;
    query.sha256.clear();
    return query;
  }

  source::Distribution file_of(const std::string& name, const stack::Cell& cell) {
    const auto version = packaging::Version::try_parse(name);
    if (!version) {
      throw UsageError(fmt::format("'{}' is not a version, and {} comes from an index", name, package_),
                       fmt::format("to search its commits, add --source {}=REF", package_));
    }
    const source::DistributionQuery exact = query("==" + version->to_string(), cell);
    const std::vector<source::Distribution> files = source::list_distributions(exact, sources_.fetch_options());
    // This throws an error that lists the versions that the index has.
    if (files.empty()) return source::find_distribution(exact, sources_.fetch_options());
    const auto* same =
        find_by(files, [](const auto& file) { return packaging::Version::parse(file.version); }, *version);
    return same ? *same : files.back();
  }

  const stack::Request& request_;
  std::string package_;
  bool prerelease_;
  lock::Sources sources_;
};

}  // namespace

std::unique_ptr<History> History::open(const stack::Request& request, const std::string& package) {
  const stack::ResolvedCell resolved = request.stack.resolve(request.cells.front());
  const stack::Settings& settings = resolved.at(package);
  const stack::Source& source = settings.source;
  if (source.kind == stack::Source::Kind::git) return std::make_unique<GitHistory>(request, settings);
  if (!source.local && !has_scheme(source.location)) return std::make_unique<IndexHistory>(request, settings);
  const bool is_folder = source.kind == stack::Source::Kind::path;
  throw UsageError(
      fmt::format("{} comes from one {}, which has no commits or versions to search", package,
                  is_folder ? "folder" : "file"),
      fmt::format("name its repository with --source {0}={1}@REF, or its index with --source {0}=wheel:{0}", package,
                  is_folder ? "./PATH" : "URL"));
}

}  // namespace wheelyard::bisect
