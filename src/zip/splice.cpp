#include "zip/splice.hpp"

#include <algorithm>

namespace wheelyard::zip {
namespace {

void add_pieces(std::vector<Piece>& pieces, Piece::Kind kind, uint64_t offset, uint64_t end) {
  for (; offset < end; offset += max_piece_size)
    pieces.push_back({kind, offset, std::min(max_piece_size, end - offset)});
}

// Compresses from where the pieces end up to `end`.
void compress_up_to(std::vector<Piece>& pieces, uint64_t end) {
  add_pieces(pieces, Piece::Kind::compress, pieces.empty() ? 0 : pieces.back().offset + pieces.back().length, end);
}

}  // namespace

std::vector<Piece> plan_fresh(uint64_t size) {
  std::vector<Piece> pieces;
  compress_up_to(pieces, size);
  if (pieces.empty()) pieces.emplace_back();
  return pieces;
}

std::vector<Piece> plan_splice(const IndexedStream& stream, const Patch& patch) {
  std::vector<Piece> pieces;
  std::optional<size_t> open_copy;  // the piece that copies the stretch before this one
  auto edit = patch.begin();
  uint64_t shift = 0;       // new offset minus old, modulo 2^64, after the edits passed so far
  uint64_t clean_from = 0;  // blocks that start here or later cannot refer back to those edits
  const auto pass_edit = [&] {
    shift += edit->new_length() - edit->length;
    clean_from = edit->offset + edit->length + window_size;
    ++edit;
  };
  bool ended = false;
  for (size_t i = 0; i < stream.checkpoints.size(); ++i) {
    const Checkpoint& start = stream.checkpoints[i];
    const bool last = i + 1 == stream.checkpoints.size();
    const uint64_t end = last ? stream.size : stream.checkpoints[i + 1].offset;
    // The last stretch holds the final block, so nothing can follow a copy of it.
    while (edit != patch.end() && (last || edit->offset < end)) pass_edit();
    if (start.offset < clean_from || start.offset == end) {
      open_copy.reset();
      continue;
    }
    compress_up_to(pieces, start.offset + shift);
    const size_t first = pieces.size();
    add_pieces(pieces, Piece::Kind::covered, start.offset + shift, end + shift);
    if (!open_copy) {
      open_copy = first;
      pieces[first].kind = Piece::Kind::copy;
      pieces[first].first_bit = start.bit;
    }
    pieces[*open_copy].end_bit = last ? std::nullopt : std::optional(stream.checkpoints[i + 1].bit);
    ended = last;
  }
  const uint64_t new_size = stream.size + shift;
  compress_up_to(pieces, new_size);
  if (!ended && (pieces.empty() || pieces.back().kind != Piece::Kind::compress)) {
    pieces.push_back({Piece::Kind::compress, new_size, 0});  // only to carry the final block
  }
  return pieces;
}

}  // namespace wheelyard::zip
