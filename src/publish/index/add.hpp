#pragma once

#include <functional>
#include <optional>

#include "publish/outcome.hpp"
#include "publish/store/store.hpp"
#include "publish/wheel_file.hpp"

namespace wheelyard::publish {

struct Incoming {
  IndexFile entry;
  // Called only if the bytes are needed. It may put them in the folder.
  std::function<WheelFile(const fs::path& scratch)> open;
};

// A stack's lock, as bytes, under the id that the stack gives it.
struct StoredLock {
  std::string id;
  std::string text;
};

struct AddOptions {
  OnExisting on_existing = OnExisting::refuse;
  bool dry_run = false;
  std::optional<StoredLock> lock;
  // A digest of all that the files were built from. A file that is there with the same one counts as published.
  std::string origin;
  std::string action = "publish";
};

// Uploads the wheels, then lists them all in one commit.
PublishResult add_to_index(Store& store, std::vector<Incoming> wheels, const AddOptions& options);

// Copies the selected wheels of one index, and all that they pin, into another.
PublishResult promote(Store& from, Store& to, const Strings& selectors, AddOptions options);

// The lock that was last published to the index, if any was.
std::optional<StoredLock> last_published_lock(Store& store);

}  // namespace wheelyard::publish
