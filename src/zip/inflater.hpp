#pragma once

// Inflates a deflate stream from the start of any block, with zlib or with the faster ISA-L.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace wheelyard::zip {

// How far back a deflate block can refer.
inline constexpr size_t window_size = 32 << 10;

// The start of a block in a deflate stream, with the state that is needed to inflate from there.
struct Checkpoint {
  uint64_t bit = 0;     // in the compressed stream
  uint64_t offset = 0;  // in the content
  std::string window;   // the content just before
};

// Inflates a raw deflate stream from a checkpoint on, in bounded memory.
class Inflater {
 public:
  virtual ~Inflater() = default;

  // Fills `out`, unless the inflater stops first. Throws on a damaged stream.
  virtual size_t read(std::span<char> out) = 0;
  // Makes it stop at the end of a block: the current one with zlib, one that comes soon with ISA-L.
  virtual void stop_at_block_end() = 0;

  // Once `read` has returned less than was asked for:
  virtual uint64_t end_bit() const = 0;
  virtual bool reached_final_block() const = 0;
};

enum class Engine { zlib, isal };

// The engines of this build; the fastest comes last.
std::vector<Engine> engines();
Engine fastest_engine();
// The stream must outlive the inflater.
std::unique_ptr<Inflater> make_inflater(const ByteSource& stream, const Checkpoint& from,
                                        Engine engine = fastest_engine());

}  // namespace wheelyard::zip
