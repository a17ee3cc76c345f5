#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::cache {

// All that a result depends on, each part under a name that a person understands. The names let `plan` say what
// changed; a bare hash could only say that something did.
class Inputs {
 public:
  struct Part {
    std::string name;
    std::string digest;  // empty while the value is not known
    Strings shown;       // the value, where it may be stored and printed

    bool operator==(const Part&) const = default;
  };

  Inputs() = default;
  explicit Inputs(std::vector<Part> parts);

  // An empty value adds nothing, so a setting that is introduced later leaves existing keys as they are.
  void add(std::string name, std::string_view value);
  void add_list(std::string name, Strings values);
  // Only the value's digest is kept: it may be long, or the caller's own business.
  void add_opaque(std::string name, std::string_view value);
  void add_unresolved(std::string name);

  const std::vector<Part>& parts() const { return parts_; }  // sorted by name
  Strings unresolved() const;
  // A SHA-256 in hex. Throws while a part is unresolved.
  std::string key() const;
  // Quick, and there even while parts are unresolved. It guides a plan; no result is ever taken on its word.
  uint64_t fingerprint() const;
  // One line for each resolved part that differs, as in "version changed: 1.0 -> 1.1".
  Strings changes_since(const Inputs& earlier) const;

 private:
  void insert(Part part);

  std::vector<Part> parts_;
};

}  // namespace wheelyard::cache
