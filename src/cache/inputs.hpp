#pragma once

// All that a result depends on, each part under a name that a person understands. With the names `plan` can say what
// changed, where a bare hash could only say that something did.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.hpp"

namespace wheelyard::cache {

class Inputs {
 public:
  struct Part {
    std::string name;
    std::string digest;  // empty while the value is not known
    Strings shown;       // the value, where it may be stored and printed
  };

  // These replace a part of the same name.
  void insert(Part part);
  // An empty value adds nothing, so a setting that is introduced later leaves existing keys as they are.
  void add(std::string name, std::string_view value);
  void add_list(std::string name, Strings values);
  // Keeps only the value's digest, for a value that is long or private.
  void add_opaque(std::string name, std::string_view value);
  void merge(const Inputs& more) {
    for (const Part& part : more.parts_) insert(part);
  }
  void add_unresolved(std::string name);
  void add_if_resolved(std::string name, const std::optional<std::string>& value);

  const std::vector<Part>& parts() const { return parts_; }  // sorted by name
  Strings unresolved() const;
  bool has(std::string_view name) const { return find_by(parts_, &Part::name, name) != nullptr; }
  // The value of one part; empty if there is no such part.
  std::string shown(std::string_view name) const;
  // A SHA-256 in hex. Throws while a part is unresolved.
  std::string key() const;
  // The text that the key is the digest of. It also exists while parts are unresolved.
  std::string serialized() const;
  // One line for each resolved part that differs, as in "version changed: 1.0 -> 1.1".
  Strings changes_since(const Inputs& earlier) const;

 private:
  std::vector<Part> parts_;
};

}  // namespace wheelyard::cache
