#include "binary/device/drop_entries.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/error.hpp"
#include "base/io/hash.hpp"
#include "base/text/text.hpp"
#include "base/zero_edit.hpp"
#include "binary/device/container_reader.hpp"

namespace wheelyard::binary::device {
namespace {

// An entry's offsets count from its own start, so the kept ones slide up behind the header as they are.
Patch drop_from_fatbin(const Container& fatbin, const std::vector<bool>& kept) {
  const uint64_t start = fatbin.entries.front().offset;
  Patch patch{{fatbin.offset + container_magic_size, 8, ""}};
  uint64_t end = start;
  for (size_t i = 0; i < kept.size(); ++i) {
    if (!kept[i]) continue;
    const Entry& entry = fatbin.entries[i];
    if (entry.offset != end) patch.push_back({end, entry.size, "", entry.offset, entry.size});
    end += entry.size;
  }
  patch.front().bytes = encode_uint(end - start, 8);
  patch.push_back(zero_edit(end, fatbin.offset + fatbin.size - end));
  return patch;
}

// The table loses rows. The kept code objects stay where they are, and so keep their alignment.
Patch drop_from_plain_bundle(const ByteSource& file, uint64_t start, const std::vector<bool>& kept) {
  constexpr uint64_t fields_size = 24;
  constexpr std::string_view what = "a bundle's table";
  const uint64_t table_start = start + bundle_magic.size();
  uint64_t at = table_start + 8;
  std::string kept_rows;
  uint64_t kept_count = 0;
  std::vector<std::pair<Edit, bool>> objects;  // the edit that would clear each, and whether it stays
  size_t index = 0;
  for (uint64_t left = decode_uint(file.read(table_start, 8, what)); left > 0; --left) {
    const std::string row = file.read(at, fields_size, what);
    ByteCursor fields(row, what);
    const uint64_t offset = checked_add(start, fields.u64());
    const uint64_t size = fields.u64();
    const std::string id = file.read(at + fields_size, fields.u64(), what);
    at += fields_size + id.size();
    const bool stays = id.starts_with("host-") || kept.at(index++);
    if (size > 0) objects.emplace_back(zero_edit(offset, size), stays);
    if (!stays) continue;
    kept_rows += row + id;
    ++kept_count;
  }
  std::string table = encode_uint(kept_count, 8) + kept_rows;
  table.resize(at - table_start);
  Patch patch{{table_start, table.size(), table}};
  std::ranges::sort(objects, {}, [](const auto& object) { return object.first.offset; });
  for (const auto& [clearing, stays] : objects) {
    if (clearing.offset < at) throw Error("a bundle's code objects overlap");
    at = checked_add(clearing.offset, clearing.length);
    if (!stays) patch.push_back(clearing);
  }
  return patch;
}

std::string hash_of_bundle(std::string_view plain) {
  Hasher hasher(Hasher::Kind::md5);
  hasher.update(plain);
  return hasher.finish().substr(0, 8);
}

// Code objects for similar GPUs repeat each other from megabytes apart, so the window must reach that far.
std::string compress_bundle(std::string_view plain) {
  constexpr int level = 9;
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  std::string stream(ZSTD_compressBound(plain.size()), '\0');
  const size_t size = ZSTD_compress2(context.get(), stream.data(), stream.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error(fmt::format("zstd cannot compress a bundle: {}", ZSTD_getErrorName(size)));
  return stream.substr(0, size);
}

// One stream holds all targets, so it is expanded, pruned as a plain bundle and compressed again.
Patch drop_from_compressed_bundle(const ByteSource& file, const Container& bundle, const std::vector<bool>& kept,
                                  Budget& budget) {
  constexpr uint64_t max_plain_size = 1 << 30;
  const std::string stored = file.read(bundle.offset, bundle.size, "a bundle");
  ByteCursor fields(stored, "a bundle");
  const std::string_view magic = fields.take(container_magic_size);
  const size_t width = decode_uint(magic.substr(4, 2)) == 2 ? 4 : 8;
  fields.take(width);
  const uint64_t plain_size = fields.uint(width);
  const std::string_view hash = fields.take(8);
  const uint64_t header_size = fields.offset();
  if (plain_size > max_plain_size) throw Error(fmt::format("a bundle expands to over {}", human_size(max_plain_size)));
  budget.count_expanded(plain_size);

  std::string plain(plain_size, '\0');
  const std::string_view old_stream = fields.take(fields.remaining());
  if (ZSTD_decompress(plain.data(), plain.size(), old_stream.data(), old_stream.size()) != plain_size ||
      hash_of_bundle(plain) != hash) {
    throw Error("a compressed bundle does not match the size and the hash in its header");
  }
  const auto whole = std::make_shared<MemorySource>(std::move(plain));
  plain = PatchedSource(whole, drop_from_plain_bundle(*whole, 0, kept)).read(0, plain_size, "a bundle");

  const std::string stream = compress_bundle(plain);
  const uint64_t size = header_size + stream.size();
  if (size >= bundle.size) throw Error("a bundle is no smaller when it is compressed again");
  const std::string header =
      std::string(magic) + encode_uint(size, width) + encode_uint(plain_size, width) + hash_of_bundle(plain);
  return {{bundle.offset, size, header + stream}, zero_edit(bundle.offset + size, bundle.size - size)};
}

}  // namespace

Patch drop_entries(const ByteSource& file, const Container& container, const std::vector<bool>& kept, Budget& budget) {
  if (container.form == Form::fatbin) return drop_from_fatbin(container, kept);
  if (container.form == Form::bundle) return drop_from_plain_bundle(file, container.offset, kept);
  if (container.form == Form::compressed_bundle) return drop_from_compressed_bundle(file, container, kept, budget);
  throw Error("only the fatbins of CUDA and the bundles of HIP can be pruned");
}

}  // namespace wheelyard::binary::device
