#pragma once

// A provider of libraries to a wheel: another wheel, a distribution installed in an environment, or a plain folder.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "packaging/requirement.hpp"
#include "wheel/contents.hpp"

namespace wheelyard::audit {

struct Package {
  struct File {
    std::string name;       // the member's name, or the path on disk
    std::string installed;  // see "wheel/layout.hpp"; empty in a plain folder, which is on no search path
    std::function<std::shared_ptr<const binary::Binary>()> read;
    mutable std::optional<std::shared_ptr<const binary::Binary>> cached;

    // Reads it on the first call, with all its exports. Null if it is not a binary.
    const binary::Binary* binary() const;
  };

  std::string label;    // for messages: "torch 2.9.1", or a folder's path
  std::string project;  // normalised; empty for a plain folder
  packaging::Version version;
  packaging::Metadata metadata;
  std::optional<packaging::WheelName> wheel_name;
  std::vector<File> files;  // those that may be libraries
  // Where all its files are listed. A plain folder has neither.
  std::shared_ptr<const wheel::Wheel> wheel;
  fs::path dist_info;  // of an installed distribution

  bool is_plain_folder() const { return project.empty(); }
};

using Packages = std::vector<const Package*>;

// The package for a wheel that has been scanned. The contents must outlive it.
Package package_of(const wheel::Contents& contents);

// Each path is a wheel, a folder of wheels, an environment or its site-packages, or else a folder of libraries.
// No library is read yet. Outside wheels, only libraries in `format` count.
std::vector<Package> open_packages(const std::vector<fs::path>& paths, binary::Format format = binary::Format::elf,
                                   const std::shared_ptr<const zip::ContentCache>& cache = nullptr);

// The packages that a repair of `wheel` may link to: those for its platform and Python, except its own project. Throws
// if that leaves two versions of one project, or if all are plain folders, which nothing would install beside it.
Packages packages_to_link(const packaging::WheelName& wheel, const std::vector<Package>& packages);

// Whether some machine takes both wheels, whatever their Pythons.
bool share_platform(const packaging::WheelName& a, const packaging::WheelName& b);
// Whether some Python on some machine takes both.
bool install_together(const packaging::WheelName& a, const packaging::WheelName& b);

// The requirements that hold on some machine that installs the wheel without extras.
std::vector<packaging::Requirement> active_requirements(const packaging::Metadata& metadata,
                                                        const packaging::WheelName& wheel);

}  // namespace wheelyard::audit
