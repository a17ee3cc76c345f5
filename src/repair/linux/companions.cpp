#include "repair/linux/companions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "audit/linux/library_names.hpp"
#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"
#include "binary/elf/elf.hpp"
#include "wheel/layout.hpp"
#include "wheel/remembered.hpp"

namespace wheelyard::repair {
namespace {

// A name that ends in a dot gets its version at run time.
std::string companion_pattern(const std::string& name) {
  return name.ends_with('.') ? name + "*" : name;
}

Strings names_in(const FileSystem& files, const std::string& path, const std::string& sha256,
                 const zip::ContentCache* cache) {
  const auto file = files.open(path);
  const bool is_large = file->size() >= zip::ContentCache::smallest_content;
  return wheel::remembered(cache, is_large ? sha256 : "", "the named libraries", [&] {
    Strings names = binary::elf::named_libraries(*file);
    if (cache != nullptr && is_large && to_hex(cache->digest(*file)) != sha256)
      throw Error(path + " changed while it was being read", "try again");
    return names;
  });
}

class CompanionFinder {
 public:
  CompanionFinder(const audit::Survey& survey, const audit::Policy& policy, const TracedNeeds& needs,
                  const audit::Libraries& bundled, const FileSystem& files, const Options& options)
      : loader_(*survey.loader), policy_(policy), needs_(needs), bundled_(bundled), files_(files), options_(options) {
    for (const std::string& folder : loader_.system_folders()) {
      if (const auto real = files.real_path(folder)) add_unique(system_folders_, *real);
    }
  }

  void add(const Library& opener, const Strings& names, Companions& companions) const {
    Strings left_behind;
    Strings renamed;
    for (const std::string& name : names) {
      if (is_supplied_by_users(name)) continue;
      if (const Library* library = shipped(opener, name)) {
        companions.shipped[&opener].push_back(library);
        continue;
      }
      const std::string path = find_on_machine(opener, name);
      if (!path.empty() && contains(name, '*') && is_supplied_by_users(posix::name_of(path))) continue;
      const std::string real = path.empty() ? "" : files_.real_path(path).value_or("");
      // Many libraries mention their own name.
      if (real.empty() || real == opener.place) continue;
      if (find_by(bundled_, &Library::place, real) != nullptr) {
        add_unique(renamed, posix::name_of(path));
      } else if (is_outside_the_system(path) || audit::is_named_after(name, posix::name_of(opener.name))) {
        add_unique(left_behind, posix::name_of(path));
      }
    }
    const auto warn = [&](const Strings& missed, const char* fault) {
      if (missed.empty()) return;
      companions.warnings.push_back(
          {fmt::format("{} may open {} by name at run time, {}. Ship that file in the wheel under that name, or "
                       "confirm that users have it with ",
                       opener.name, join(missed, ", "), fault),
           Setting::exclude});
    };
    warn(left_behind, "which is not bundled");
    warn(renamed, "which is bundled under another name");
  }

 private:
  bool is_supplied_by_users(const std::string& name) const {
    return loader_.is_excluded(name) || policy_.allows_library(name) || audit::is_driver(name) ||
           audit::is_libpython(name);
  }

  const Library* shipped(const Library& opener, const std::string& name) const {
    const audit::InstalledLibraries& installed = loader_.installed();
    for (const Library* library : installed.with_name_prefix(name.substr(0, name.find('*')))) {
      if (!glob_match(companion_pattern(name), posix::name_of(library->name))) continue;
      const auto is_linked = [&](const audit::TracedNeed& traced) {
        return traced.need.library != nullptr && traced.need.library->package == library->package;
      };
      if (!library->place.starts_with(wheel::site_packages) || audit::is_stub(library->place)) continue;
      if (library->in_wheel() ? opener.binary->platform.can_load(library->binary->platform)
                              : std::ranges::any_of(needs_, is_linked)) {
        return library;
      }
    }
    return nullptr;
  }

  // Libraries also look beside themselves, by a path that they work out.
  std::string find_on_machine(const Library& opener, const std::string& name) const {
    Strings folders = audit::search_folders(opener);
    add_unique(folders, posix::folder_of(opener.name));
    append(folders, options_.system.library_path);
    for (const std::string& folder : folders) {
      const std::string path = posix::join(folder, companion_pattern(name));
      for (const std::string& found : contains(path, '*') ? files_.glob(path) : Strings{path}) {
        if (!audit::is_stub(found) && files_.real_path(found)) return found;
      }
    }
    return "";
  }

  // A system's library that opens another, such as a sound server's, means whichever the user has.
  bool is_outside_the_system(const std::string& path) const {
    return !contains(system_folders_, files_.real_path(posix::folder_of(path)).value_or(""));
  }

  audit::AuditwheelLoader& loader_;
  const audit::Policy& policy_;
  const TracedNeeds& needs_;
  const audit::Libraries& bundled_;
  const FileSystem& files_;
  const Options& options_;
  Strings system_folders_;
};

}  // namespace

Companions find_companions(const audit::Survey& survey, const audit::Policy& policy, const TracedNeeds& needs,
                           const audit::Libraries& bundled, const Hashes& hashes, const FileSystem& files,
                           const Options& options) {
  // The loader opens an auxiliary filter's library by name too, and does without it silently.
  const audit::Libraries openers = filtered(bundled, [](const Library* library) {
    return audit::calls_dlopen(*library->binary) || !library->binary->filtees.empty();
  });
  if (openers.empty()) return {};
  std::vector<Strings> names(openers.size());
  parallel_for(openers.size(), options.threads, [&](size_t i) {
    const Library& opener = *openers[i];
    if (audit::calls_dlopen(*opener.binary))
      names[i] = names_in(files, opener.place, hashes.at(&opener), options.cache.get());
    append(names[i], opener.binary->filtees);
  });
  Companions companions;
  const CompanionFinder finder(survey, policy, needs, bundled, files, options);
  for (size_t i = 0; i < openers.size(); ++i) finder.add(*openers[i], names[i], companions);
  return companions;
}

}  // namespace wheelyard::repair
