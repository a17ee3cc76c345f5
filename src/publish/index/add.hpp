#pragma once

#include <functional>
#include <optional>

#include "publish/add_options.hpp"
#include "publish/wheel_file.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

// Beyond this size, it is worth saving a pass over a wheel.
constexpr uint64_t large_wheel = 32 << 20;

struct Incoming {
  IndexFile entry;  // without a SHA-256, the wheel is hashed while it is sent
  // Called only if the bytes are needed. It may put them in the folder.
  std::function<WheelFile(const fs::path& scratch)> open;
};

// Uploads the wheels, then lists them all in one commit.
PublishResult add_to_index(store::Store& store, std::vector<Incoming> wheels, const AddOptions& options);

// Copies the selected wheels of one index, and all that they pin, into another.
PublishResult promote(store::Store& from, store::Store& to, const Strings& selectors, AddOptions options);

struct GreenLock {
  std::string text;
  int64_t time = 0;  // when it was published
};
// See State::last_green.
std::optional<GreenLock> last_published_lock(store::Store& store, const Strings& cells);

}  // namespace wheelyard::publish
