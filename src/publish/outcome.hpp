#pragma once

// The result of publishing, file by file, and the rules for a name that the destination already has. All destinations
// share these.

#include <cstdint>
#include <string>
#include <vector>

#include "audit/message.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

// What to do about a name that the destination has with other content.
enum class OnExisting {
  refuse,
  skip_file,
  skip_set,  // publish none of the files
  overwrite  // only Anaconda allows it
};

// Parses "refuse", "skip" or "overwrite". The parameter `skip` says which of the two ways of skipping is meant.
OnExisting on_existing_named(const std::string& word, OnExisting skip = OnExisting::skip_file);

// What happened to one file, or in a dry run, what would happen.
struct Outcome {
  enum class Status { added, present, skipped, replaced };

  std::string name;
  uint64_t size = 0;
  std::string sha256;
  Status status = Status::added;
  std::string reason;  // why it is skipped

  const char* status_name() const;
  bool uploads() const { return status == Status::added || status == Status::replaced; }
};

struct PublishResult {
  std::vector<Outcome> files;
  uint64_t serial = 0;  // of the index's commit, if there was one
  Strings warnings;

  size_t count(Outcome::Status status) const;
  uint64_t bytes_to_upload() const;
};

// An origin is a list of digests, separated by spaces, each of which identifies what a file was built from. Two origins
// are the same if they have a digest in common.
bool is_same_origin(const std::string& a, const std::string& b);

// Marks a file as skipped because its name is taken. Its reason becomes "<name> <why>".
void mark_taken(Outcome& file, const std::string& why);
// Applies the policy to the files that are marked so. If it refuses them, this throws an Error with the hint.
void settle_taken(std::vector<Outcome>& files, OnExisting policy, const audit::Message& hint);
// The error for a package that is listed, but is missing or has other bytes. `alternative` tells a user who lacks the
// original file what to do.
Error damaged_package(const std::string& where, bool is_there, const std::string& alternative);
// Throws an Error that lists the faults after `what`, unless there are none.
void refuse_if_any(const std::string& what, const Strings& faults, const audit::Message& hint);

}  // namespace wheelyard::publish
