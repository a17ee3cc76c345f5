#pragma once

// Telling what became of a symbol that a set of libraries does not export where it is wanted.

#include <map>
#include <unordered_map>

#include "binary/binary.hpp"

namespace wheelyard::check {

struct Diagnosis {
  enum class Cause { unknown, removed, signature_changed, moved, string_abi, version_changed };

  Cause cause = Cause::unknown;
  std::string symbol;  // as it is in the binary
  std::string readable;
  std::string provider;  // the library that has it, something like it, or the rest of its namespace
  std::string nearest;   // what the provider has instead, readable
  std::string nearest_symbol;

  // "removed", "signature-changed" and so on, for JSON.
  std::string_view cause_name() const;
  // The cause in words, and for a changed signature both, with the difference marked.
  Strings explain() const;
};

// The exports of some libraries, which must outlive it.
class ExportIndex {
 public:
  void add(std::string label, const binary::Binary& library);

  // `version` is the one that the symbol is wanted with, if any. The symbol must not resolve where it is wanted, so
  // finding it as it is means that it moved.
  Diagnosis diagnose(const std::string& symbol, const std::string& version = {}) const;

 private:
  struct Export {
    size_t library;
    const binary::Symbol* symbol;
  };

  std::string usual_home(const std::string& symbol) const;

  std::vector<std::pair<std::string, const binary::Binary*>> libraries_;
  std::unordered_map<std::string, std::vector<Export>> by_scopes_;
  std::unordered_map<std::string, std::map<size_t, size_t>> strong_counts_;  // by namespace, then by library
};

}  // namespace wheelyard::check
