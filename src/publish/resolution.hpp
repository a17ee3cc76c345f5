#pragma once

// One installer's search, on one machine, for a set of wheels that meets a request. publish/installers.hpp runs it.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "publish/installers.hpp"
#include "publish/machines.hpp"
#include "publish/variant_users.hpp"

namespace wheelyard::publish {

// An index's listed wheels, arranged for searching. It points into itself.
class Catalog {
 public:
  struct Need;
  struct Project;
  struct Release;

  struct Wheel {
    const IndexFile* file;
    size_t kind;  // in `kinds`
    const std::vector<Need>* needs;
    const Release* release;
  };
  // The wheels of one version.
  struct Release {
    const Project* project;
    const packaging::Version* version;
    std::vector<Wheel> wheels;
  };
  struct Need {
    const packaging::Requirement* requirement;
    const Project* project;
    std::vector<const Release*> matches;  // newest first
    Strings prerelease_operators;         // of the clauses that name a pre-release
  };
  struct Project {
    std::vector<Release> releases;  // newest first
    size_t level = 0;               // above those of the projects that it requires
    bool has_final_release = false;
  };

  explicit Catalog(const Projects& index);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  Need need_for(const packaging::Requirement& requirement) const;

  std::map<std::string, Project> projects;
  Project elsewhere{{}, SIZE_MAX, false};  // stands for all that the index does not have
  bool has_needs_elsewhere = false;
  std::map<const IndexFile*, const Wheel*> wheels;
  std::vector<const IndexFile*> kinds;  // one file for each combination of tags, Requires-Python and variant, or sdist

 private:
  std::map<const Requirements*, std::vector<Need>> needs_;
};

// Where installers differ.
struct Habits {
  // When a pre-release may be chosen.
  enum class Prereleases {
    always,                  // pip with --pre; uv, which falls back on them
    if_named_or_only_match,  // pip
    if_named,                // older pip, which also takes one for a bare name if there is nothing else
    if_project_has_no_other  // older uv
  };

  // What --only-binary and --no-binary leave.
  enum class Formats { all, wheels, sdists };

  // pip takes a yanked wheel that another wheel pins, and obeys the upper bounds of Requires-Python. uv does neither.
  bool is_pip;
  Prereleases prereleases;
  bool has_other_index = true;            // which is taken to meet every requirement on a project that this one lacks
  const VariantUser* variants = nullptr;  // null if it ignores wheel variants, as pip does, and uv by default
  Formats formats = Formats::all;
};

struct Resolution {
  enum class Result { found, impossible, too_hard };

  Result result = Result::impossible;
  std::vector<const Catalog::Wheel*> wheels;
};

// One installer on one machine.
class Resolver {
 public:
  Resolver(const Catalog& catalog, const Machine& machine, Habits habits);

  bool takes(const Catalog::Wheel& wheel) const { return ranks_[wheel.kind] != 0; }
  bool has_other_index() const { return habits_.has_other_index; }
  bool applies(const Catalog::Need& need, const Strings& extras) const;
  // What the installer may choose to meet all of these needs of one project, newest first.
  std::vector<const Catalog::Wheel*> candidates(const std::vector<const Catalog::Need*>& needs,
                                                const FileSet& hidden = {}) const;

  // The newest versions that meet the request and install together.
  Resolution resolve(const Catalog::Need& request, const FileSet& hidden = {}) const;
  // The same, for a user who asks for just this wheel, which overrides a yank.
  Resolution resolve(const Catalog::Wheel& wheel, const Strings& extras) const;

 private:
  class Search;

  const Catalog::Wheel* best_of(const Catalog::Release& release, const FileSet& hidden) const;

  const Catalog* catalog_;
  const Machine* machine_;
  Habits habits_;
  std::vector<int> ranks_;  // of each kind of wheel; 0 if it cannot be installed
  std::vector<VariantUser::Rank> variant_ranks_;
};

}  // namespace wheelyard::publish
