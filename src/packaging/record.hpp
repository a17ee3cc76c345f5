#pragma once

// Reading and writing RECORD, the list of a wheel's files and their hashes.

#include <string>
#include <string_view>
#include <vector>

namespace wheelyard::packaging {

// A row of a wheel's RECORD. The hash and size stay text, so that a wrong one can be reported rather than refused.
struct RecordRow {
  std::string path;
  std::string hash;  // as in "sha256=..."; empty for RECORD itself
  std::string size;

  bool operator==(const RecordRow&) const = default;
};

// Reads CSV as Python's csv module does. Blank lines are skipped; a row must have one to three fields.
std::vector<RecordRow> parse_record(std::string_view text);
// Lines end in CRLF.
std::string write_record(const std::vector<RecordRow>& rows);
// RECORD's spelling of a raw SHA-256 digest.
std::string record_hash(std::string_view sha256_digest);

}  // namespace wheelyard::packaging
