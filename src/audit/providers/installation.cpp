#include "audit/providers/installation.hpp"

#include <algorithm>

#include "base/os/parallel.hpp"
#include "base/text/posix_path.hpp"

namespace wheelyard::audit {

const binary::Binary* InstalledFile::binary() {
  if (!binary_) binary_ = file.read();
  return binary_->get();
}

const InstalledFile::ExportTable& InstalledFile::export_table() {
  if (exports_.empty()) {
    exports_.reserve(binary()->exports.size());
    for (const binary::Symbol& symbol : binary()->exports) exports_.emplace(symbol.name, &symbol);
  }
  return exports_;
}

std::string InstalledFile::label() const {
  return package.project.empty() ? file.name : file.name + " (" + package.label + ")";
}

InstalledFile& FileCache::get(const Package& package, const Package::File& file) {
  return files_.try_emplace(&file, package, file).first->second;
}

void FileCache::read_all(std::vector<InstalledFile*> files) const {
  std::set<InstalledFile*> seen;
  std::erase_if(files, [&](InstalledFile* file) { return file->is_read() || !seen.insert(file).second; });
  parallel_for(files.size(), threads_, [&](size_t i) { files[i]->binary(); });
}

Installation::Installation(const Package& wheel, const std::vector<const Package*>& offered, FileCache& cache)
    : cache_(cache), packages_{&wheel} {
  choose_packages(offered);
  require(wheel);
  std::ranges::stable_partition(packages_, [&](const Package* package) { return is_required(*package); });
  for (const Package* package : packages_) {
    for (InstalledFile* file : files_of(*package)) {
      if (!file->file.installed.empty()) by_path_.emplace(file->file.installed, file);
      by_name_.emplace(posix::name_of(file->file.name), file);
    }
  }
}

void Installation::choose_packages(const std::vector<const Package*>& offered) {
  const auto requirements = active_requirements(wheel().metadata, *wheel().wheel_name);
  const auto is_admitted = [&](const Package* package) {
    return std::ranges::all_of(requirements, [&](const packaging::Requirement& requirement) {
      return requirement.project() != package->project || requirement.specifiers.contains(package->version);
    });
  };
  for (const Package* package : offered) {
    if (package->project == wheel().project) continue;
    if (package->wheel_name && !share_platform(*wheel().wheel_name, *package->wheel_name)) continue;
    const auto twin = std::ranges::find(packages_, package->project, &Package::project);
    if (package->project.empty() || twin == packages_.end()) {
      packages_.push_back(package);
    } else if (std::pair(fits_python(*package), is_admitted(package)) >
               std::pair(fits_python(**twin), is_admitted(*twin))) {
      *twin = package;
    }
  }
}

bool Installation::fits_python(const Package& package) const {
  return !package.wheel_name || install_together(*wheel().wheel_name, *package.wheel_name);
}

void Installation::require(const Package& package) {
  if (!required_.insert(package.project).second) return;
  for (const packaging::Requirement& requirement : packaging::requirements_of(package.metadata)) {
    if (const Package* other = find_project(requirement.project())) require(*other);
  }
}

const Package* Installation::find_project(const std::string& project) const {
  const auto found = std::ranges::find(packages_, project, &Package::project);
  return found == packages_.end() ? nullptr : *found;
}

Strings Installation::absent_requirements() const {
  Strings absent;
  for (const packaging::Requirement& requirement : active_requirements(wheel().metadata, *wheel().wheel_name)) {
    if (find_project(requirement.project()) == nullptr) add_unique(absent, requirement.project());
  }
  return absent;
}

InstalledFile* Installation::at(const std::string& installed_path) const {
  const auto found = by_path_.find(installed_path);
  return found == by_path_.end() ? nullptr : found->second;
}

std::vector<InstalledFile*> Installation::named(const std::string& file_name) const {
  std::vector<InstalledFile*> files;
  for (auto [found, end] = by_name_.equal_range(file_name); found != end; ++found) files.push_back(found->second);
  return files;
}

std::vector<InstalledFile*> Installation::files_of(const Package& package) const {
  std::vector<InstalledFile*> files;
  files.reserve(package.files.size());
  for (const Package::File& file : package.files) files.push_back(&cache_.get(package, file));
  return files;
}

}  // namespace wheelyard::audit
