#pragma once

// Attestations (PEP 740): signed statements that a file comes from a trusted publisher. PyPI's own tool makes them.
// wheelyard verifies no signature. It only checks that a statement is about the file that it is sent with.

#include <string>
#include <vector>

#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

inline const std::string signer_requirement = "pypi-attestations==0.0.31";

bool is_attestation_file(const fs::path& path);

// Those of one file.
class Attestations {
 public:
  Attestations() = default;
  // Reads FILE.*.attestation from beside the file, and from among `named`.
  Attestations(const WheelFile& file, const std::vector<fs::path>& named);

  bool empty() const { return texts_.empty(); }
  // Whether one is of the kind that `sign_files` makes.
  bool is_signed() const;
  // Why PyPI would refuse them.
  const Strings& faults() const { return faults_; }
  void add_signature(std::string text);
  // The value of the form's field: a JSON array.
  std::string form_value() const;

 private:
  void read(const fs::path& path, const WheelFile& file);

  Strings texts_;
  Strings kinds_;
  Strings faults_;
};

// Returns the text of a publish attestation for each file. It works in `folder`, and reuses what it has left there.
Strings sign_files(const std::vector<const WheelFile*>& files, const fs::path& folder, Strings& warnings);

// Whether PyPI gave this token in exchange for an identity token, and not to a user.
bool is_minted_token(const std::string& token);

}  // namespace wheelyard::publish
