#pragma once

// What provides libraries to a wheel: another wheel, a distribution installed in an environment, or a plain folder.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "audit/message.hpp"
#include "packaging/requirement.hpp"
#include "wheel/contents.hpp"

namespace wheelyard::audit {

struct Package {
  struct File {
    std::string name;       // the member's name, or the path on disk
    std::string installed;  // see "wheel/layout.hpp"; empty in a plain folder, which is on no search path
    // Reads it with all its exports; null if it is not a binary.
    std::function<std::shared_ptr<const binary::Binary>()> read;
  };

  std::string label;    // for messages: "torch 2.9.1", or a folder's path
  std::string project;  // normalised; empty for a plain folder
  packaging::Version version;
  packaging::Metadata metadata;
  std::optional<packaging::WheelName> wheel_name;
  std::vector<File> files;  // those that may be libraries
};

// A package for a wheel, without its files.
Package describe_wheel(const wheel::Wheel& wheel);

// Each path is a wheel, a folder of wheels, an environment or its site-packages, or else a folder of libraries.
// No library is read yet. Outside wheels, only libraries in `format` count.
std::vector<Package> open_packages(const std::vector<fs::path>& paths, binary::Format format = binary::Format::elf);

// The packages that could be installed beside `wheel`: those for its platform and Python, less its own project.
// Throws if that leaves two versions of one project.
std::vector<const Package*> packages_beside(const packaging::WheelName& wheel, const std::vector<Package>& packages);
// The same, but a plain folder is refused: nothing would install it beside the wheel.
std::vector<const Package*> packages_to_link(const packaging::WheelName& wheel, const std::vector<Package>& packages);
bool share_platform(const packaging::WheelName& a, const packaging::WheelName& b);
bool install_together(const packaging::WheelName& a, const packaging::WheelName& b);

// The requirements that hold on some machine that installs the wheel, with these extras.
std::vector<packaging::Requirement> active_requirements(const packaging::Metadata& metadata,
                                                        const packaging::WheelName& wheel, const Strings& extras = {});

}  // namespace wheelyard::audit
