#include "audit/providers/package.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "audit/binaries.hpp"
#include "audit/platform_tags.hpp"
#include "audit/policy.hpp"
#include "base/io/file_system.hpp"
#include "base/text/posix_path.hpp"
#include "binary/dispatch.hpp"
#include "packaging/interpreter.hpp"
#include "packaging/name.hpp"
#include "packaging/record.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::audit {
namespace {

SettingError bad_provider_path(const std::string& message) {
  return SettingError::bad_usage(message, {"check the path given to ", Setting::against_path});
}

Package package_without_files(const wheel::Wheel& wheel) {
  const packaging::WheelName& name = wheel.name();
  return {name.project() + " " + name.version.to_string(), name.project(), name.version, wheel.metadata(), name};
}

Package open_wheel_package(const fs::path& path, const std::shared_ptr<const zip::ContentCache>& cache) {
  const auto wheel = std::make_shared<wheel::Wheel>(path);
  wheel->use_cache(cache);
  const binary::Format format = wheel::format_of(wheel->name());
  Package package = package_without_files(*wheel);
  package.wheel = wheel;
  for (const zip::Entry& entry : wheel->archive().entries()) {
    if (!wheel::has_library_name(entry.name, format)) continue;
    package.files.push_back({entry.name, wheel::installed_path(entry.name), [wheel, &entry] {
                               std::string warning;
                               return wheel::scan_member(*wheel, entry, {false, binary::Exports::all}, warning).binary;
                             }});
  }
  return package;
}

Package::File file_on_disk(const fs::path& path, std::string installed, binary::Format format) {
  return {path.string(), std::move(installed), [path, format]() -> std::shared_ptr<const binary::Binary> {
            if (!fs::is_regular_file(path)) return nullptr;
            const InputFile file(path);
            if (!binary::has_binary_magic(file, format)) return nullptr;
            return with_context(path.string() + " is malformed", [&] {
              return std::make_shared<binary::Binary>(binary::read_binary(file, binary::Exports::all));
            });
          }};
}

Package open_installed(const fs::path& dist_info, binary::Format format) {
  Package package;
  package.metadata = packaging::Metadata::parse(read_file(dist_info / "METADATA"));
  const std::string name = package.metadata.get("Name").value_or("");
  const std::string version = package.metadata.get("Version").value_or("");
  package.label = name + " " + version;
  package.project = packaging::normalize_name(name);
  package.version = packaging::Version::try_parse(version).value_or(packaging::Version{});
  if (!fs::exists(dist_info / "RECORD")) return package;
  package.dist_info = dist_info;
  for (const auto& row :
       with_context(dist_info.string(), [&] { return packaging::parse_record(read_file(dist_info / "RECORD")); })) {
    if (!wheel::has_library_name(row.path, format)) continue;
    package.files.push_back(file_on_disk(dist_info.parent_path() / row.path,
                                         posix::normal(posix::join(wheel::site_packages, row.path)), format));
  }
  return package;
}

// SDKs keep their libraries a few folders down, as in lib64/ or targets/x86_64-linux/lib/.
Package open_library_folder(const fs::path& folder, int max_depth, binary::Format format) {
  Strings paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry.depth() >= max_depth) entry.disable_recursion_pending();
    if (wheel::has_library_name(entry->path().string(), format)) paths.push_back(entry->path().string());
  }
  std::ranges::sort(paths, {}, [](const std::string& path) { return std::pair(std::ranges::count(path, '/'), path); });
  Package package{folder.string()};
  for (const std::string& path : paths) package.files.push_back(file_on_disk(path, "", format));
  return package;
}

void open_folder(const fs::path& folder, binary::Format format, const std::shared_ptr<const zip::ContentCache>& cache,
                 std::vector<Package>& packages) {
  constexpr int sdk_depth = 4;
  const RootedFileSystem host;
  const std::string root = fs::absolute(folder).string();
  const size_t before = packages.size();
  for (const std::string& path : host.glob(root + "/*.whl")) packages.push_back(open_wheel_package(path, cache));
  if (packages.size() > before) return;

  Strings site_packages = {root};
  for (const std::string& python : host.glob(root + "/lib/python3*")) {
    if (const auto site = host.real_path(python + "/site-packages")) add_unique(site_packages, *site);
  }
  if (const auto site = host.real_path(root + "/Lib/site-packages")) add_unique(site_packages, *site);
  for (const std::string& site : site_packages) {
    for (const std::string& dist_info : host.glob(site + "/*.dist-info")) {
      if (fs::exists(dist_info + "/METADATA")) packages.push_back(open_installed(dist_info, format));
    }
  }
  // A conda environment keeps its native libraries in lib/ or Library/bin/, outside any distribution.
  if (site_packages.size() > 1)
    packages.push_back(open_library_folder(folder / (format == binary::Format::pe ? "Library/bin" : "lib"), 0, format));
  if (packages.size() > before) return;

  packages.push_back(open_library_folder(folder, sdk_depth, format));
  if (packages.back().files.empty()) {
    throw bad_provider_path(folder.string() + " holds no wheel, installed package or library");
  }
}

// This is more lenient than an installer, because a wheel that is not yet repaired may have a tag that pip refuses.
bool platforms_overlap(const std::string& a, const std::string& b) {
  if (const auto mac = MacTag::parse(a), other = MacTag::parse(b); mac && other) {
    return std::ranges::any_of(mac->archs(), [&](const std::string& arch) { return contains(other->archs(), arch); });
  }
  const auto first = PlatformTag::parse(a);
  const auto second = PlatformTag::parse(b);
  if (!first || !second) return a == b || a == "any" || b == "any";
  return first->arch == second->arch && (!first->libc || !second->libc || first->libc == second->libc);
}

}  // namespace

const binary::Binary* Package::File::binary() const {
  if (!cached) cached = read();
  return cached->get();
}

Package package_of(const wheel::Contents& contents) {
  Package package = package_without_files(*contents.wheel);
  package.wheel = {std::shared_ptr<void>(), contents.wheel};  // not owned
  for (const wheel::Member* member : binary_members(contents)) {
    package.files.push_back(
        {member->name(), wheel::installed_path(member->name()), [member] { return member->binary; }});
  }
  return package;
}

std::vector<Package> open_packages(const std::vector<fs::path>& paths, binary::Format format,
                                   const std::shared_ptr<const zip::ContentCache>& cache) {
  std::vector<Package> packages;
  for (const fs::path& path : paths) {
    if (fs::is_directory(path)) {
      open_folder(path, format, cache, packages);
    } else if (fs::exists(path)) {
      packages.push_back(open_wheel_package(path, cache));
    } else {
      throw bad_provider_path("cannot access " + path.string() + ". No such file");
    }
  }
  return packages;
}

bool share_platform(const packaging::WheelName& a, const packaging::WheelName& b) {
  return std::ranges::any_of(a.platforms, [&](const std::string& first) {
    return std::ranges::any_of(b.platforms,
                               [&](const std::string& second) { return platforms_overlap(first, second); });
  });
}

bool install_together(const packaging::WheelName& a, const packaging::WheelName& b) {
  for (const packaging::Tag& first : a.tags()) {
    for (const packaging::Tag& second : b.tags()) {
      if (platforms_overlap(first.platform, second.platform) && packaging::one_python_accepts(first, second))
        return true;
    }
  }
  return false;
}

Packages packages_to_link(const packaging::WheelName& wheel, const std::vector<Package>& packages) {
  if (!packages.empty() && std::ranges::all_of(packages, &Package::is_plain_folder)) {
    throw SettingError::bad_usage(
        packages.front().label + " holds no wheel or installed package",
        {"to bundle its libraries, put it on ", Setting::library_path, "; to leave them out, use ", Setting::exclude});
  }
  Packages chosen;
  for (const Package& package : packages) {
    if (package.project == wheel.project() || (package.wheel_name && !install_together(wheel, *package.wheel_name)))
      continue;
    const auto earlier = std::ranges::find(chosen, package.project, &Package::project);
    if (package.is_plain_folder() || earlier == chosen.end()) {
      chosen.push_back(&package);
    } else if ((*earlier)->version != package.version) {
      throw UsageError(fmt::format("both {} and {} could be installed beside {}", (*earlier)->label, package.label,
                                   wheel.to_string()),
                       "give only the one that it was built for");
    }
  }
  return chosen;
}

std::vector<packaging::Requirement> active_requirements(const packaging::Metadata& metadata,
                                                        const packaging::WheelName& wheel) {
  const auto environments = mapped(wheel.tags(), packaging::marker_environment);
  return filtered(packaging::requirements_of(metadata), [&](const packaging::Requirement& requirement) {
    return std::ranges::any_of(environments,
                               [&](const auto& environment) { return requirement.may_apply(environment); });
  });
}

}  // namespace wheelyard::audit
