#pragma once

// Binding the imports of one binary to the libraries that are loaded with it.

#include "audit/elf_loader.hpp"
#include "audit/host_symbols.hpp"
#include "check/diagnosis.hpp"

namespace wheelyard::check {
using namespace audit;  // SHIM

struct Binding {
  enum class State { bound, unverified, undefined };

  State state = State::bound;
  Strings absent;  // if unverified: the libraries that it may come from
};

class SymbolBinder {
 public:
  SymbolBinder(const Installation& installation, HostSymbols& host, Libc libc)
      : installation_(installation), host_(host), libc_(libc) {}

  // `scope` is `load.files()`.
  Binding bind(const binary::Symbol& symbol, InstalledFile& requester, const Load& load,
               const std::vector<InstalledFile*>& scope);
  // Reads all the libraries of the packages in the load, so it is for errors only.
  Diagnosis diagnose(const binary::Symbol& symbol, InstalledFile& requester, const Load& load);

 private:
  std::optional<Strings> absent_sources(const std::string& symbol, const binary::Binary& requester, const Load& load);
  bool owns_namespace(InstalledFile& file, const std::string& name);

  const Installation& installation_;
  HostSymbols& host_;
  Libc libc_;
  std::map<const InstalledFile*, std::set<std::string>> namespaces_;
  ExportIndex index_;
  std::set<const InstalledFile*> indexed_;
};

}  // namespace wheelyard::check
