#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace wheelyard::publish {

// What to do about a name that the destination has with other content.
enum class OnExisting {
  refuse,
  skip_file,
  skip_set,  // publish none of the files
  overwrite  // only Anaconda allows it
};

// From "refuse", "skip" or "overwrite"; `skip` is what the second stands for.
OnExisting on_existing_named(const std::string& word, OnExisting skip = OnExisting::skip_file);

// What became of one file, or in a dry run, what would.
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

// An origin is digests, separated by spaces, each of which identifies what a file was built from. One in common is
// enough.
bool is_same_origin(const std::string& a, const std::string& b);

// Marks a file whose name is taken: "<name> <why>".
void mark_taken(Outcome& file, const std::string& why);
// Applies the policy to the files so marked. `hint` is for a refusal.
void settle_taken(std::vector<Outcome>& files, OnExisting policy, const std::string& hint);
// For a package that is listed, but missing or there with other bytes. `way_out` is for a user who lacks the original.
Error damaged_package(const std::string& where, bool is_there, const std::string& way_out);
// Throws unless `faults` is empty: "<what>: <fault>", or a list of them.
void refuse_if_any(const std::string& what, const Strings& faults, const std::string& hint);

}  // namespace wheelyard::publish
