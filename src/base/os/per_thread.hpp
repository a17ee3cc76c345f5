#pragma once

// Objects of which each thread has a separate instance.

#include <pthread.h>

namespace wheelyard {

// The calling thread's Value, made on first use and destroyed when the thread ends. There is one for each type, so each
// use needs a distinct type. `thread_local` is not used, because MinGW frees its storage before it runs the
// destructors.
template <class Value>
Value& of_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    ::pthread_key_create(&made, [](void* value) { delete static_cast<Value*>(value); });
    return made;
  }();
  if (::pthread_getspecific(key) == nullptr) ::pthread_setspecific(key, new Value());
  return *static_cast<Value*>(::pthread_getspecific(key));
}

}  // namespace wheelyard
