#pragma once

// What the fill functions of all shells share: copying a script piece by piece, and giving each placeholder a variable.

#include <algorithm>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "script/fill.hpp"
#include "script/placeholder.hpp"

namespace wheelyard::script {

class Writer {
 public:
  Writer(std::string_view text, const ValueLookup& lookup) : text_(text), lookup_(lookup) {}

 protected:
  bool at_end() const { return at_ >= text_.size(); }
  bool next_is(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }

  void copy(size_t count) {
    script_.text += text_.substr(at_, count);
    at_ = std::min(at_ + count, text_.size());
  }

  // Consumes the placeholder that comes next, if one does. `write` is called with its name, unless it is escaped.
  template <class Write>
  bool take_placeholder(Write&& write) {
    const auto placeholder = placeholder_at(text_, at_);
    if (!placeholder) return false;
    at_ += placeholder->written.size();
    if (placeholder->is_escaped()) {
      script_.text += placeholder->unescaped();
    } else {
      write(placeholder->name);
    }
    return true;
  }

  // Adds the placeholder's value to the script's variables, and returns the variable's name. An argument may hold
  // characters that a name cannot, so a number takes its place.
  std::string variable_for(std::string_view name) {
    add_unique(names_, name);
    std::string variable = "wheelyard_" + replace_all(name.substr(0, name.find(':')), "-", "_");
    if (contains(name, ':')) variable += "_" + std::to_string(std::ranges::find(names_, name) - names_.begin());
    script_.data[variable] = lookup_(name);
    return variable;
  }

  [[noreturn]] static void refuse_value(std::string_view name, const std::string& why) {
    throw UsageError("the value of {" + std::string(name) + "} " + why, "pass it in a variable of `env` instead");
  }

  std::string_view text_;
  const ValueLookup& lookup_;
  size_t at_ = 0;
  Script script_;

 private:
  Strings names_;
};

}  // namespace wheelyard::script
