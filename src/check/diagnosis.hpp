#pragma once

// Explains a missing symbol: whether it was removed, moved to another library, or given another signature or version.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "binary/binary.hpp"

namespace wheelyard::check {

struct Diagnosis {
  enum class Cause { unknown, removed, signature_changed, moved, string_abi, version_changed };

  Cause cause = Cause::unknown;
  std::string symbol;  // as it is in the binary
  std::string readable;
  std::string provider;  // the library that has it, something like it, or the rest of its namespace
  std::string nearest;   // the readable name of what the provider has instead
  std::string nearest_symbol;
  const binary::Binary* provider_binary = nullptr;  // of the library in `provider`, if the index named it

  // "removed", "signature-changed" and so on, for JSON.
  std::string_view cause_name() const;
  // The cause in words. For a changed signature, more lines show both after these labels, and mark the difference.
  Strings explain(std::string_view wanted_label = "needs:", std::string_view found_label = "has:") const;
};

// The exports of some libraries, which must outlive it.
class ExportIndex {
 public:
  void add(std::string label, const binary::Binary& library);

  // For a symbol that does not resolve where it is wanted, so if the index has it unchanged, it has moved. `version` is
  // the one that it is wanted with, if any.
  Diagnosis diagnose(const std::string& symbol, const std::string& version = {}) const;

 private:
  struct Export {
    size_t library;
    const binary::Symbol* symbol;
    std::string qualified = {};  // its name without the parameters, once that has been needed
  };

  void index_names_like(const std::string& symbol) const;
  std::optional<size_t> main_library_of_namespace(const std::string& symbol) const;

  std::vector<std::pair<std::string, const binary::Binary*>> libraries_;
  // They are filled on demand, because C++ names are many and slow to read.
  mutable size_t with_c_names_ = 0;  // how many of the libraries have those indexed
  mutable size_t with_cxx_names_ = 0;
  mutable std::unordered_map<std::string, std::vector<Export>> by_scopes_;
  mutable std::unordered_map<std::string, std::map<size_t, size_t>> strong_counts_;  // by namespace, then by library
};

}  // namespace wheelyard::check
