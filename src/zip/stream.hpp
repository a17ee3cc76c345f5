#pragma once

// Reading a deflate stream whose content need not fit in memory: once from start to end, then at random.

#include <functional>
#include <memory>
#include <vector>

#include "zip/inflater.hpp"

namespace wheelyard::zip {

struct IndexedStream {
  std::shared_ptr<const ByteSource> compressed;
  uint64_t size = 0;                    // of the content
  std::vector<Checkpoint> checkpoints;  // ascending; the first is the stream's start
};

using Consumer = std::function<void(std::string_view)>;

// Passes the content to `consume` and notes a checkpoint about every `spacing` bytes. Throws unless the stream holds
// exactly `size` bytes and fills `compressed`.
std::shared_ptr<const IndexedStream> scan_stream(std::shared_ptr<const ByteSource> compressed, uint64_t size,
                                                 uint64_t spacing, const Consumer& consume,
                                                 Engine engine = fastest_engine());

// The content. Threads that read it at once inflate in parallel.
std::shared_ptr<const ByteSource> open_stream(std::shared_ptr<const IndexedStream> stream);

}  // namespace wheelyard::zip
