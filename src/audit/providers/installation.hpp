#pragma once

// One wheel and the packages beside it, laid out as an installer would.

#include <map>
#include <set>
#include <unordered_map>

#include "audit/providers/package.hpp"

namespace wheelyard::audit {

// A file that may be a library, read when it is first wanted.
class InstalledFile {
 public:
  InstalledFile(const Package& owner, const Package::File& source) : package(owner), file(source) {}

  // Null if it is not a binary.
  const binary::Binary* binary();
  bool is_read() const { return binary_.has_value(); }
  // Its exports of that name: several if they have versions.
  auto exports_named(std::string_view name) { return export_table().equal_range(name); }
  // As in "torch/lib/libc10.so (torch 2.9.1)".
  std::string label() const;

  const Package& package;
  const Package::File& file;

 private:
  using ExportTable = std::unordered_multimap<std::string_view, const binary::Symbol*>;
  const ExportTable& export_table();

  std::optional<std::shared_ptr<const binary::Binary>> binary_;
  ExportTable exports_;
};

// Keeps what has been read, for all the wheels of one check.
class FileCache {
 public:
  explicit FileCache(unsigned threads) : threads_(threads) {}

  InstalledFile& get(const Package& package, const Package::File& file);
  // Reads these on all cores.
  void read_all(std::vector<InstalledFile*> files) const;

 private:
  unsigned threads_;
  std::map<const Package::File*, InstalledFile> files_;
};

class Installation {
 public:
  // `offered` is in order of preference. Of several versions of a project, one that the wheel admits is taken.
  Installation(const Package& wheel, const std::vector<const Package*>& offered, FileCache& cache);

  const Package& wheel() const { return *packages_.front(); }
  // The wheel first.
  const std::vector<const Package*>& packages() const { return packages_; }
  const Package* find_project(const std::string& project) const;
  // Whether the wheel requires it, directly or not, if only through an extra.
  bool is_required(const Package& package) const { return required_.contains(package.project); }
  // A wheel for another Python stands in where none fits: most of a framework's libraries are the same for all.
  bool fits_python(const Package& package) const;
  // The wheel's own requirements that no package here meets.
  Strings absent_requirements() const;

  InstalledFile* at(const std::string& installed_path) const;
  // Those with this file name, in the order of their packages.
  std::vector<InstalledFile*> named(const std::string& file_name) const;
  std::vector<InstalledFile*> files_of(const Package& package) const;
  FileCache& cache() const { return cache_; }

 private:
  void choose_packages(const std::vector<const Package*>& offered);
  void require(const Package& package);

  FileCache& cache_;
  std::vector<const Package*> packages_;
  std::set<std::string> required_;
  std::map<std::string, InstalledFile*> by_path_;
  std::multimap<std::string, InstalledFile*> by_name_;
};

}  // namespace wheelyard::audit
