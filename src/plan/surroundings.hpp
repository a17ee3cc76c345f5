#pragma once

// What a build reads of this machine and cannot be given a snapshot of: its variables after the activation, its
// compilers, and the files outside its source that its settings point to. They go into the key, and a wheel is cached
// only if the files were not touched while it was built.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "cache/inputs.hpp"
#include "environment/provision/compiler.hpp"
#include "environment/provision/environment.hpp"
#include "lock/input_resolver.hpp"
#include "plan/path_contents.hpp"

namespace wheelyard::plan {

struct WatchedPath {
  Reading reading = Reading::whole;
  PathStamps stamps;
};

struct Surroundings {
  cache::Inputs in_stack_folder;  // the paths there that the stack file names, which every checkout has alike
  cache::Inputs on_machine;       // other paths, and variables; unresolved if the activation could not be tried
  cache::Inputs compilers;
  Strings followed;         // the paths that exist, for people
  std::string uncacheable;  // why no key can cover the build, if so
  // The shared libraries that the key holds only the interfaces of.
  Strings libraries;
  std::string libraries_digest;

  std::map<fs::path, WatchedPath> watched;
  std::set<fs::path> outputs;
};

// Safe to share among threads.
class SurroundingsFinder {
 public:
  SurroundingsFinder(lock::InputResolver& resolver, unsigned jobs)
      : resolver_(resolver), jobs_(jobs), digests_(resolver.sources().options().snapshots, "outside the sources") {}

  // Before the build's environment exists. On the host it runs the activation scripts, but no set-up.
  std::shared_ptr<const Surroundings> predict(const stack::PackageInCell& package);
  // Of the environment that the build really has, and of the files as they are now.
  Surroundings observe(const stack::PackageInCell& package, const environment::Environment& environment,
                       const stack::Placeholders& values);
  // Gives the watched paths the stamps that they have now, and returns those whose stamps differed.
  std::vector<fs::path> restamp(Surroundings& surroundings);
  // The releases that satisfy the requirement, in the indexes on this machine or else in the others. It is looked up
  // once in a run. Nothing if an index cannot be asked.
  std::optional<std::string> offer_for(const stack::PackageInCell& package, const std::string& requirement, bool local);
  // The path as `plan` shows it.
  std::string shown(const fs::path& path) const;
  // Keeps the digests of the files for the next run.
  void save() { digests_.save(most_followed_files); }

 private:
  // The build's variables, with placeholders where they have the paths of this checkout.
  struct Activation {
    Variables all;
    Variables changed;  // by the stack file or a script
    cache::Inputs inputs;
  };

  // What points outside the source, besides the settings.
  struct Mentioned {
    Strings requirements;
    Strings index_files;
    Strings links;
  };

  static Activation summarize(const environment::Spec& spec, const environment::Activated& activated,
                              const stack::Placeholders& values);
  std::optional<Activation> try_activation(const stack::PackageInCell& package);
  Strings local_files_of(const stack::PackageInCell& package, const Strings& pins);
  Mentioned mentioned_elsewhere(const stack::PackageInCell& package);
  // Without `as_of_now`, each path is looked at once in a run.
  Surroundings describe(const stack::PackageInCell& package, const Mentioned& mentioned,
                        const std::optional<Activation>& activation, bool as_of_now);
  void add_compilers(Surroundings& found, const stack::Build& build, Variables variables, bool as_of_now);
  PathContent look_at(const fs::path& path, Reading reading, const std::set<fs::path>& outputs, bool as_of_now);

  lock::InputResolver& resolver_;
  unsigned jobs_;
  source::FileDigests digests_;
  Memo<std::shared_ptr<const Surroundings>> predictions_;
  Memo<std::optional<Activation>> activations_;
  Memo<environment::Compilers> compilers_;
  Memo<PathContent> contents_;
  Memo<Strings> index_files_;
  Memo<std::string> offers_;
};

}  // namespace wheelyard::plan
