#include "audit/message.hpp"

#include <algorithm>
#include <ranges>

namespace wheelyard::audit {

Message Message::if_available(Message advice, Message otherwise) {
  Message choice{std::move(advice), std::move(otherwise)};
  choice.is_choice_ = true;
  return choice;
}

Message Message::lines(const Messages& messages) {
  Message joined;
  for (const Message& line : messages) joined.parts_.push_back({joined.parts_.empty() ? "" : "\n", line});
  return joined;
}

bool Message::is_available(const SettingNames& names) const {
  if (setting_) return names.contains(*setting_);
  return is_choice_ || std::ranges::all_of(parts_, [&](const Message& part) { return part.is_available(names); });
}

std::string Message::spell(const SettingNames& names) const {
  if (setting_) return is_available(names) ? names.at(*setting_) : "a setting";
  if (is_choice_) return parts_[parts_[0].is_available(names) ? 0 : 1].spell(names);
  std::string text = text_;
  for (const Message& part : parts_) text += part.spell(names);
  return text;
}

bool Message::operator==(const Message& other) const = default;

void add_once(Messages& messages, Message message) {
  if (std::ranges::find(messages, message) == messages.end()) messages.push_back(std::move(message));
}

SettingError::SettingError(Message message, Message hint, int exit_code)
    : Error(message.spell({}), hint.spell({}), exit_code),
      unspelled_message_(std::move(message)),
      unspelled_hint_(std::move(hint)) {}

Error SettingError::spell(const SettingNames& names) const {
  Error spelled(unspelled_message_.spell(names), unspelled_hint_.spell(names), exit_code());
  for (const std::string& context : contexts() | std::views::reverse) spelled.add_context(context);
  return spelled;
}

}  // namespace wheelyard::audit
