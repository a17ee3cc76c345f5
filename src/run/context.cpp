#include "run/context.hpp"

#include <algorithm>

#include "base/io/hash.hpp"
#include "report/log_digest.hpp"

namespace wheelyard::run {

plan::WheelIdentity RunContext::identity() const {
  return [this](const stack::PackageInCell& unit) {
    const auto product = products.find(unit.id());
    return product ? std::optional(product->identity) : std::nullopt;
  };
}

std::vector<plan::FinishedWheel> RunContext::products_of(const stack::PackageInCell& unit,
                                                         const Strings& packages) const {
  std::vector<plan::FinishedWheel> found;
  found.reserve(packages.size());
  for (const std::string& name : packages) found.push_back(products.find(unit.sibling(name).id()).value());
  return found;
}

std::string RunContext::subject(const stack::PackageInCell& unit) const {
  std::string identities;
  for (const std::string& name : unit.with_run_needs()) identities += identity()(unit.sibling(name)).value_or("none");
  return sha256_hex(identities);
}

Verdict RunContext::verdict(const stack::PackageInCell& unit) const {
  Strings titles;
  if (unit.settings->is_built() && unit.settings->check.enabled) titles.emplace_back("check");
  for (const stack::Test* test : tests_of(*unit.settings)) titles.push_back(stack::title_of(*test));
  const std::string judged = subject(unit);
  Verdict verdict;
  for (const std::string& title : titles) {
    const auto result = handover.result(unit, title, judged);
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

const std::shared_ptr<Log>& StepContext::log() {
  if (!log_) {
    log_ = std::make_shared<Log>(run.workspace.log(planned.id));
    record.log = run.workspace.relative(log_->path());
  }
  return log_;
}

void StepContext::announce(Strings reasons) {
  record.reasons = std::move(reasons);
  if (on_announce) on_announce(log());
}

void StepContext::warn(const std::string& text) {
  add_unique(record.warnings, mask_secrets(text));
}

void StepContext::digest_log() {
  if (!log_ || !record.excerpt.empty()) return;
  log_->flush();
  const InputFile file(log_->path());
  // The disk may have had no room for the very lines that tell what went wrong.
  const uint64_t length = std::min<uint64_t>(file.size(), 64 << 10);
  const bool is_whole = file.read(file.size() - length, length, "the log").find(log_->tail(1)) != std::string::npos;
  if (!is_whole) warn("the end of the log could not be written; is the disk full?");
  report::LogDigest digest = is_whole ? report::digest_log(file) : report::digest_log(MemorySource(log_->tail(200)));
  record.excerpt = std::move(digest.excerpt);
  record.compiler_errors = std::move(digest.compiler_errors);
}

void StepContext::skip(const std::string& reason) {
  record.state = report::State::skipped;
  record.reasons = {mask_secrets(reason)};
}

}  // namespace wheelyard::run
