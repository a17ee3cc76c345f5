#include "publish/outcome.hpp"

#include <algorithm>
#include <array>

namespace wheelyard::publish {

OnExisting on_existing_named(const std::string& word, OnExisting skip) {
  return word == "skip" ? skip : word == "overwrite" ? OnExisting::overwrite : OnExisting::refuse;
}

const char* Outcome::status_name() const {
  return std::array{"added", "present", "skipped", "replaced"}.at(static_cast<size_t>(status));
}

size_t PublishResult::count(Outcome::Status status) const {
  return std::ranges::count(files, status, &Outcome::status);
}

uint64_t PublishResult::bytes_to_upload() const {
  uint64_t bytes = 0;
  for (const Outcome& file : files) bytes += file.uploads() ? file.size : 0;
  return bytes;
}

bool is_same_origin(const std::string& a, const std::string& b) {
  const Strings others = split(b, ' ');
  return std::ranges::any_of(split(a, ' '),
                             [&](const auto& digest) { return !digest.empty() && contains(others, digest); });
}

void mark_taken(Outcome& file, const std::string& why) {
  file.status = Outcome::Status::skipped;
  file.reason = file.name + " " + why;
}

void settle_taken(std::vector<Outcome>& files, OnExisting policy, const audit::Message& hint) {
  const auto is_taken = [](const Outcome& file) { return file.status == Outcome::Status::skipped; };
  const Strings reasons = filtered(files, is_taken, &Outcome::reason);
  if (policy == OnExisting::refuse) refuse_if_any("published files never change", reasons, hint);
  for (Outcome& file : files) {
    if (policy == OnExisting::skip_set && !reasons.empty() && file.status == Outcome::Status::added) {
      file.status = Outcome::Status::skipped;
      file.reason = reasons[0];
    } else if (policy == OnExisting::overwrite && is_taken(file)) {
      file.status = Outcome::Status::replaced;
      file.reason.clear();
    }
  }
}

Error damaged_package(const std::string& where, bool is_there, const std::string& alternative) {
  return Error(where + (is_there ? " does not have the SHA-256 that is listed for it" : " is listed, but missing"),
               std::string(is_there ? "remove it; then " : "") + "publish the original file again, " + alternative);
}

void refuse_if_any(const std::string& what, const Strings& faults, const audit::Message& hint) {
  if (faults.empty()) return;
  throw audit::SettingError(what + (faults.size() == 1 ? ": " : ":\n  ") + join(faults, "\n  "), hint);
}

}  // namespace wheelyard::publish
