#pragma once

// Text from the stack file whose placeholders are filled in later, such as "pytest {source}/test".
// script/placeholder.hpp has the syntax.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/text/text.hpp"
#include "script/script.hpp"

namespace wheelyard::stack {

// The values of placeholders, by the text between the braces.
//
// The stack supplies cell, variant, arch, platform, python, abi, channel and package. A step supplies root, source,
// source:NAME, commit, version, version:NAME, date, wheel, out, sdk and installer, with paths as its environment sees
// them.
using Placeholders = std::map<std::string, std::string, std::less<>>;

class Template {
 public:
  Template() = default;
  explicit Template(std::string written) : written_(std::move(written)) {}

  const std::string& written() const { return written_; }
  bool empty() const { return written_.empty(); }
  // The placeholders that it uses, each once, as in {"python", "source:torch"}.
  Strings names() const;

  // These throw a UsageError if a placeholder has no value.
  std::string text(const Placeholders& values) const;
  // The text as a path; a relative one is put under the value of "root".
  std::string path(const Placeholders& values) const;
  // A script in which the shell takes the values as data, whatever quotes surround them.
  script::Script script(script::Shell shell, const Placeholders& values) const;

  // Fills in the placeholders that have a value, and leaves the others as written. For messages and cache keys.
  std::string partial(const Placeholders& values) const;

  bool operator==(const Template&) const = default;

 private:
  std::string written_;
};

using Templates = std::vector<Template>;

// Template::text or Template::path of each.
Strings texts(const Templates& templates, const Placeholders& values);
Strings paths(const Templates& templates, const Placeholders& values);

}  // namespace wheelyard::stack
