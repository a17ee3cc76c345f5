#pragma once

// The syntax of placeholders: "{name}" or "{name:argument}". "{{name}}" stands for the text "{name}". Any other braces
// are ordinary text, and so are "${NAME}" and "${{ ... }}".

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace wheelyard::script {

struct Placeholder {
  std::string_view name;     // "source:torch"
  std::string_view written;  // with its braces

  bool is_escaped() const { return written.starts_with("{{"); }
  // The text that an escaped placeholder stands for.
  std::string unescaped() const { return "{" + std::string(name) + "}"; }
};

// The placeholder, escaped or not, that starts at `offset`.
std::optional<Placeholder> placeholder_at(std::string_view text, size_t offset);

// The text with each placeholder, escaped or not, replaced by what `replace` returns for it.
std::string replace_placeholders(std::string_view text, const std::function<std::string(const Placeholder&)>& replace);

// Doubles the braces of each placeholder, so that filling in the result gives `text` back.
std::string escape_placeholders(std::string_view text);

}  // namespace wheelyard::script
