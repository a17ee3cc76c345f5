#pragma once

// Adds wheels to an index, either from this machine or from another index.

#include <functional>
#include <optional>

#include "publish/options.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

// Above this size, publishing avoids reading a wheel more often than it must.
constexpr uint64_t large_wheel_size = 32 << 20;

struct IncomingWheel {
  IndexFile entry;  // without a SHA-256, the wheel is hashed while it is sent
  // Called only if the bytes are needed. It may download the wheel into `scratch`.
  std::function<WheelFile(const fs::path& scratch)> open;
};

// Uploads the wheels, then lists them all in one commit.
PublishResult add_to_index(store::Store& store, std::vector<IncomingWheel> wheels, const AddOptions& options);

// Copies the selected wheels of one index, and all that they pin, into another.
PublishResult promote(store::Store& from, store::Store& to, const Strings& selectors, AddOptions options);

struct GreenLock {
  std::string text;
  int64_t time = 0;  // when it was published
};
// The lock that `--lock last-green` means. See IndexState::last_green.
std::optional<GreenLock> last_published_lock(store::Store& store, const Strings& cells);

}  // namespace wheelyard::publish
