#include "publish/build_note.hpp"

#include "base/io/hash.hpp"
#include "base/io/log.hpp"

namespace wheelyard::publish {
namespace {

constexpr size_t noted_digits = 4;

std::map<std::string, std::string> noted_inputs(const std::string& note) {
  std::map<std::string, std::string> inputs;
  for (const std::string& line : split_lines(note)) {
    if (line.find(' ') == noted_digits) inputs[line.substr(noted_digits + 1)] = line.substr(0, noted_digits);
  }
  return inputs;
}

}  // namespace

std::string make_build_note(const std::string& recipe, const std::map<std::string, std::string>& inputs) {
  std::string note = recipe;
  for (const auto& [name, digest] : inputs)
    note += "\n" + sha256_hex(name + digest).substr(0, noted_digits) + " " + replace_all(mask_secrets(name), "\n", " ");
  return note;
}

std::string recipe_in(const std::string& note) {
  return note.substr(0, note.find('\n'));
}

Strings changed_inputs(const std::string& earlier_note, const std::string& note) {
  const auto before = noted_inputs(earlier_note);
  const auto now = noted_inputs(note);
  Strings changes;
  if (before.empty() || now.empty()) return changes;
  for (const auto& [name, digits] : now) {
    if (value_or(before, name) != digits) changes.push_back(name + (before.contains(name) ? " changed" : " added"));
  }
  for (const auto& [name, digits] : before) {
    if (!now.contains(name)) changes.push_back(name + " removed");
  }
  return changes;
}

}  // namespace wheelyard::publish
