#include "packaging/metadata.hpp"

#include <algorithm>
#include <utility>

#include "packaging/scanner.hpp"

namespace wheelyard::packaging {
namespace {

bool is_field_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return c > ' ' && c < 0x7f && c != ':'; });
}

// Includes the line ending. Python's parser also takes a lone CR as one.
std::string_view first_line(std::string_view text) {
  const size_t end = text.find_first_of("\r\n");
  if (end == std::string_view::npos) return text;
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

}  // namespace

Metadata Metadata::parse(std::string_view text) {
  constexpr size_t max_fields = 100'000;
  Metadata metadata;
  if (first_line(text).ends_with("\r\n")) metadata.newline_ = "\r\n";
  while (!text.empty()) {
    const std::string_view line = first_line(text);
    const size_t colon = line.find(':');
    if (line[0] == ' ' || line[0] == '\t') {
      if (metadata.fields_.empty()) throw Error("the first line " + in_quotes(trim(line)) + " is indented");
      metadata.fields_.back().lines += line;
    } else if (colon != std::string_view::npos && is_field_name(line.substr(0, colon))) {
      if (metadata.fields_.size() == max_fields)
        throw Error("it has more than " + std::to_string(max_fields) + " fields, which is the limit");
      metadata.fields_.push_back({to_lower(line.substr(0, colon)), std::string(line)});
    } else {
      break;
    }
    text.remove_prefix(line.size());
  }
  metadata.tail_ = text;
  return metadata;
}

std::string Metadata::to_string() const {
  std::string text;
  for (const Field& field : fields_) {
    if (!text.empty() && !text.ends_with('\n') && !text.ends_with('\r')) text += newline_;
    text += field.lines;
  }
  return text + tail_;
}

std::string Metadata::Field::value() const {
  std::string unfolded = lines.substr(key.size() + 1);
  std::erase_if(unfolded, [](char c) { return c == '\r' || c == '\n'; });
  return std::string(trim(unfolded));
}

std::optional<std::string> Metadata::get(std::string_view name) const {
  const Field* found = find_by(fields_, &Field::key, to_lower(name));
  return found == nullptr ? std::nullopt : std::optional(found->value());
}

Strings Metadata::get_all(std::string_view name) const {
  const std::string key = to_lower(name);
  return filtered(fields_, [&](const Field& field) { return field.key == key; }, &Field::value);
}

Strings Metadata::get_all_multiline(std::string_view name) const {
  const std::string key = to_lower(name);
  Strings values;
  for (const Field& field : fields_) {
    if (field.key != key) continue;
    Strings lines = split_lines(trim(std::string_view(field.lines).substr(key.size() + 1)));
    for (std::string& line : lines) {
      // Writers indent by eight spaces, or by seven and a bar.
      line.erase(0, line.starts_with("       |") ? 8 : std::min<size_t>(8, line.find_first_not_of(" \t")));
    }
    values.push_back(join(lines, "\n"));
  }
  return values;
}

std::string_view Metadata::body() const {
  const std::string_view tail = tail_;
  return tail.starts_with('\n') || tail.starts_with('\r') ? tail.substr(first_line(tail).size()) : tail;
}

Metadata::Field Metadata::make_field(std::string_view name, std::string_view value) const {
  if (!is_field_name(name)) throw Error("invalid metadata field name " + in_quotes(name));
  if (value.find_first_of("\r\n") != std::string_view::npos) {
    throw Error("the value " + in_quotes(value) + " for the metadata field " + std::string(name) + " has a line break");
  }
  return {to_lower(name), std::string(name) + ": " + std::string(value) + newline_};
}

void Metadata::set(std::string_view name, std::string_view value) {
  bool found = false;
  rewrite(name, [&](const std::string&) {
    return std::exchange(found, true) ? std::nullopt : std::optional(std::string(value));
  });
  if (!found) add(name, value);
}

void Metadata::add(std::string_view name, std::string_view value) {
  Field field = make_field(name, value);
  const auto last = std::ranges::find(fields_.rbegin(), fields_.rend(), field.key, &Field::key);
  fields_.insert(last == fields_.rend() ? fields_.end() : last.base(), std::move(field));
}

void Metadata::remove(std::string_view name) {
  rewrite(name, [](const std::string&) { return std::nullopt; });
}

void Metadata::rewrite(std::string_view name,
                       const std::function<std::optional<std::string>(const std::string&)>& change) {
  const std::string key = to_lower(name);
  std::vector<Field> kept;
  for (const Field& field : fields_) {
    if (field.key != key) {
      kept.push_back(field);
    } else if (const auto value = change(field.value())) {
      kept.push_back(*value == field.value() ? field : make_field(field.lines.substr(0, key.size()), *value));
    }
  }
  fields_ = std::move(kept);
}

}  // namespace wheelyard::packaging
