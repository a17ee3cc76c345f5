#include "init/notes.hpp"

#include <algorithm>

#include "init/toml_text.hpp"

namespace wheelyard::init {

void Notes::add(const stack::Origin& origin, std::string_view option, std::string_view text) {
  Note note{one_line(origin.to_string()), one_line(option), one_line(text)};
  if (std::ranges::none_of(notes_, [&](const auto& known) { return known.second == note; })) {
    notes_.emplace(std::pair(origin.name, origin.line), std::move(note));
  }
}

std::vector<Note> Notes::sorted() const {
  std::vector<Note> notes;
  notes.reserve(notes_.size());
  for (const auto& [place, note] : notes_) notes.push_back(note);
  return notes;
}

}  // namespace wheelyard::init
