#include "run/verdict.hpp"

#include "base/io/hash.hpp"

namespace wheelyard::run {

std::string digest_of_wheels(const stack::PackageInCell& package, const plan::CellWheels& wheels) {
  std::string identities;
  for (const std::string& name : package.with_run_needs()) {
    identities += wheels.contains(name) ? wheels.at(name).identity : "none";
  }
  return sha256_hex(identities);
}

Verdict verdict_on(const stack::PackageInCell& package, const plan::CellWheels& wheels,
                   const plan::Handover& handover) {
  Strings titles;
  if (package.settings->is_built() && package.settings->check.enabled) titles.emplace_back("check");
  for (const stack::Test* test : tests_of(*package.settings)) titles.push_back(title_of(*test));
  const std::string digest = digest_of_wheels(package, wheels);
  Verdict verdict;
  for (const std::string& title : titles) {
    const auto result = handover.result(package, title, digest);
    const report::State state = result ? result->state : report::State::not_run;
    if (state == report::State::failed) {
      (result->allowed_failure ? verdict.allowed_failures : verdict.failed).push_back(title);
    } else if (state == report::State::skipped) {
      verdict.skipped.push_back(title);
    } else if (state != report::State::passed) {
      verdict.missing.push_back(title);
    }
  }
  return verdict;
}

}  // namespace wheelyard::run
