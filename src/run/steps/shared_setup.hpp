#pragma once

// One run of `build.setup` for several builds.
//
// The scripts run in a folder and a container of their own. Each build then starts from an image of that container, and
// gets a copy of what the scripts wrote into that folder. So no build sees what another has done, and the result does
// not depend on which build comes first.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/memo.hpp"
#include "environment/machine/saved_image.hpp"
#include "environment/provision/environment.hpp"
#include "run/steps/step.hpp"

namespace wheelyard::run {

// The folder and the image last as long as the object, because what the scripts installed may point into the folder.
class SharedSetup {
 public:
  SharedSetup(fs::path folder, std::string step) : folder_(std::move(folder)), step_(std::move(step)) {}
  ~SharedSetup();
  SharedSetup(const SharedSetup&) = delete;
  SharedSetup& operator=(const SharedSetup&) = delete;

  const fs::path& folder() const { return folder_; }
  // Runs the scripts of `spec`, whose paths are in the folder. The sources must be there already.
  void run(environment::Spec spec, Log& log);
  // Makes it as if the scripts had run for the build that has this folder and this spec. False if their
  // container could not be saved, so that the build must run them itself.
  bool apply_to(const fs::path& build_folder, environment::Spec& spec, Log& log) const;

  bool may_have_read_history = false;

 private:
  fs::path folder_;
  std::string step_;  // whose log has the output
  std::unique_ptr<environment::SavedImage> image_;
  // Relative to the folder. Folders come first, and then the files in the order in which they were written.
  std::vector<fs::path> written_;
  std::vector<fs::path> removed_;
};

// Those of one run. Safe to share among threads.
class SharedSetups {
 public:
  // The set-up for a build with this spec and these placeholders. If no build has asked for an equal one, `run` is
  // called, and the others wait for it.
  std::shared_ptr<const SharedSetup> get(const StepArgs& step, const environment::Spec& spec,
                                         const stack::Placeholders& values,
                                         const std::function<void(SharedSetup&)>& run);

 private:
  std::string key_on_host(const std::string& package, const std::string& signature);
  fs::path new_folder(const StepArgs& step);

  Memo<std::shared_ptr<const SharedSetup>> setups_;
  std::mutex mutex_;                                   // guards the rest
  std::map<std::string, Strings> signatures_on_host_;  // by package
  std::map<std::string, unsigned> turns_;              // when each signature last ran on the host
  unsigned last_turn_ = 0;
  std::map<fs::path, unsigned> folders_;
};

}  // namespace wheelyard::run
