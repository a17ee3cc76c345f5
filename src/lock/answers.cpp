#include "lock/answers.hpp"

#include "base/error.hpp"
#include "base/io/hash.hpp"

namespace wheelyard::lock {

// The file holds a checksum, then "+" and the answer, or "-" if there is none.
std::optional<std::optional<std::string>> remembered_answer(const fs::path& cache, const std::string& question) {
  const std::string stored = try_read_file(cache / "source-files" / sha256_hex(question)).value_or("");
  const auto text = without_checksum(stored);
  if (!text || text->empty()) return std::nullopt;
  return text->starts_with('+') ? std::optional(std::string(text->substr(1))) : std::nullopt;
}

void remember_answer(const fs::path& cache, const std::string& question, const std::optional<std::string>& answer) {
  try {
    write_file_atomic(cache / "source-files" / sha256_hex(question), with_checksum(answer ? "+" + *answer : "-"));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only cache only costs time
  }
}

}  // namespace wheelyard::lock
