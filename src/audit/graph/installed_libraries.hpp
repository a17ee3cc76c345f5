#pragma once

// The binaries of a wheel and the libraries of its providers, found by installed path or by file name.

#include <map>
#include <string>
#include <vector>

#include "audit/binaries.hpp"
#include "audit/graph/graph.hpp"

namespace wheelyard::audit {

// The members and the providers must outlive it. Windows names are compared without regard to case.
class InstalledLibraries {
 public:
  InstalledLibraries(const Members& members, const std::vector<const Package*>& providers, binary::Format format);
  InstalledLibraries(const InstalledLibraries&) = delete;

  // The wheel's first, then each provider's. Sorting pointers to libraries gives this order.
  const std::vector<Library>& all() const { return libraries_; }
  Libraries in_wheel() const;
  const Library* at(const std::string& installed_path) const;
  Libraries named(const std::string& file_name) const;
  // Sorted by file name.
  Libraries with_name_prefix(const std::string& prefix) const;

  // Sets `binary` for a provider's file, and returns it. Null if the file is not a binary.
  const binary::Binary* read(const Library& library);
  void read_in_parallel(Libraries libraries, unsigned threads);

 private:
  std::string key(const std::string& path) const { return ignores_case_ ? to_lower(path) : path; }

  bool ignores_case_;
  std::vector<Library> libraries_;
  std::map<std::string, const Library*> by_place_;
  std::multimap<std::string, const Library*> by_name_;
};

}  // namespace wheelyard::audit
