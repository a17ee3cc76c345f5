#include "run/step_log.hpp"

#include <algorithm>

#include "report/log_digest.hpp"

namespace wheelyard::run {

const std::shared_ptr<Log>& StepLog::file() {
  if (!file_) {
    file_ = std::make_shared<Log>(workspace_.log(record_.id));
    record_.log = workspace_.relative(file_->path());
  }
  return file_;
}

void StepLog::flush() {
  if (file_) file_->flush();
}

void StepLog::announce(Strings reasons) {
  record_.reasons = std::move(reasons);
  if (on_start_) on_start_(file());
}

void StepLog::take_excerpt() {
  if (!file_ || !record_.excerpt.empty()) return;
  file_->flush();
  const InputFile saved(file_->path());
  // If the disk is full, the last lines are only in memory, and they are the ones that explain the failure.
  const uint64_t length = std::min<uint64_t>(saved.size(), 64 << 10);
  const bool is_whole = saved.read(saved.size() - length, length, "the log").find(file_->tail(1)) != std::string::npos;
  if (!is_whole) warn("the end of the log could not be written; is the disk full?");
  report::LogDigest digest = is_whole ? report::digest_log(saved) : report::digest_log(MemorySource(file_->tail(200)));
  record_.excerpt = std::move(digest.excerpt);
  record_.compiler_errors = std::move(digest.compiler_errors);
}

}  // namespace wheelyard::run
