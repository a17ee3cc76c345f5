#pragma once

// Text with placeholders, such as "pytest {source}/test". Braces are left alone unless they hold just a name, or a
// name, a colon and an argument; so are "${NAME}" and "${{ ... }}". "{{name}}" stands for the text "{name}".

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/text/text.hpp"
#include "script/script.hpp"

namespace wheelyard::stack {

// Values by the text between the braces.
//
// The stack supplies cell, variant, arch, platform, python, abi, channel and package. The step supplies root, source,
// source:NAME, commit, version, date, wheel, out, sdk and installer, with paths as its environment sees them.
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
  // A complete script for a POSIX shell, in which the values are data whatever quotes surround them.
  std::string script(const Placeholders& values) const;
  // The same for any shell.
  Script script(Shell shell, const Placeholders& values) const;

  // Fills in what has a value and leaves the rest as written: for showing, and for cache keys.
  std::string partial(const Placeholders& values) const;

  bool operator==(const Template&) const = default;

 private:
  std::string written_;
};

using Templates = std::vector<Template>;

// What to write in a Template for it to give this very text.
std::string escape_placeholders(std::string_view text);

// The text, or the path, of each.
Strings texts(const Templates& templates, const Placeholders& values);
Strings paths(const Templates& templates, const Placeholders& values);

}  // namespace wheelyard::stack
