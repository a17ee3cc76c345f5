#pragma once

// A thread-safe cache of computed values, by key.

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/error.hpp"

namespace wheelyard {

// Computes each key's value once, even if several threads ask at the same time. A failure is remembered too.
template <class Value>
class Memo {
 public:
  template <class Compute>
  const Value& get(const std::string& key, Compute&& compute) {
    Slot& slot = slot_for(key);
    const std::scoped_lock lock(slot.mutex);
    if (!slot.value && !slot.failure) {
      try {
        slot.value.emplace(compute());
      } catch (const Error& error) {
        slot.failure = error;
      }
    }
    // Throws a copy, because callers add context to an Error that they catch.
    if (slot.failure) throw Error(*slot.failure);
    return *slot.value;
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<Value> value;
    std::optional<Error> failure;
  };

  Slot& slot_for(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    return slots_[key];
  }

  std::mutex mutex_;
  std::unordered_map<std::string, Slot> slots_;
};

}  // namespace wheelyard
