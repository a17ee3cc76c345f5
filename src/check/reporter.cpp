#include "check/reporter.hpp"

namespace wheelyard::check {

void Reporter::error(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint) {
  add({.is_error = true, .kind = kind, .file = file, .message = message, .hint = hint});
}

void Reporter::warning(Kind kind, const std::string& file, const std::string& message, const audit::Message& hint) {
  add({.is_error = false, .kind = kind, .file = file, .message = message, .hint = hint});
}

void Reporter::add(Finding finding) {
  if (!reported_.emplace(finding.is_error, finding.file, finding.message).second) return;
  finding.wheel = wheel_;
  result_.findings.push_back(std::move(finding));
}

void Reporter::unverified(const std::string& file, const std::string& symbol, const Strings& libraries) {
  const auto [index, is_new] = unverified_index_.try_emplace(file, result_.unverified.size());
  if (is_new) result_.unverified.push_back({wheel_, file});
  Unverified& entry = result_.unverified[index->second];
  entry.symbols.insert(symbol);
  entry.libraries.insert(libraries.begin(), libraries.end());
}

}  // namespace wheelyard::check
