#include "init/notes.hpp"

#include <algorithm>

#include "init/toml_text.hpp"

namespace wheelyard::init {

void Notes::add(const stack::Origin& origin, std::string_view option, std::string_view text) {
  Note note{one_line(origin.to_string()), one_line(option), one_line(text)};
  if (std::ranges::none_of(notes_, [&](const auto& known) { return known.second == note; })) {
    notes_.emplace_back(origin, std::move(note));
  }
}

std::vector<Note> Notes::sorted() const {
  const auto place = [](const auto& note) {
    return std::pair(stack::Origin{note.first.name}.to_string(), note.first.line);
  };
  auto placed = notes_;
  std::ranges::stable_sort(placed, {}, place);
  std::vector<Note> notes;
  notes.reserve(placed.size());
  for (auto& [origin, note] : placed) notes.push_back(std::move(note));
  return notes;
}

stack::Origin origin_named(std::string name) {
  return {std::make_shared<const std::string>(std::move(name))};
}

}  // namespace wheelyard::init
