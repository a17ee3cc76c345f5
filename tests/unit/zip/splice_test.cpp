// Seeded property tests: whatever made the stream and whatever the edits, the spliced stream inflates to exactly the
// patched bytes. zlib's own inflate is the judge.

#include "zip/splice.hpp"

#include <gtest/gtest.h>
#include <libdeflate.h>
#include <zlib.h>

#include <cstdlib>
#include <random>
#include <set>

#include "base/io/file.hpp"
#include "base/text/text.hpp"
#include "support/errors.hpp"
#include "zip/deflate.hpp"
#include "zip/writer.hpp"

namespace wheelyard::zip {
namespace {

using Random = std::mt19937_64;

// Stretches of noise, zeros, text and repeats from afar, so that streams hold all three kinds of block.
std::string mixed_content(Random& random, size_t size) {
  std::string content;
  while (content.size() < size) {
    const size_t length = 1 + random() % 40'000;
    const auto kind = random() % 8;
    if (kind == 0) {
      content.append(length, '\0');
    } else if (kind < 3 && content.size() > window_size) {
      content += content.substr(content.size() - window_size + random() % 300, length);
    } else {
      for (size_t i = 0; i < length; ++i) content += static_cast<char>(kind < 5 ? random() : 'a' + random() % 24);
    }
  }
  return content.substr(0, size);
}

std::string by_zlib(std::string content, int level, int memory, int strategy = Z_DEFAULT_STRATEGY) {
  z_stream z{};
  deflateInit2(&z, level, Z_DEFLATED, -15, memory, strategy);
  std::string out(content.size() * 2 + 100, '\0');
  z.next_in = reinterpret_cast<Bytef*>(content.data());
  z.avail_in = content.size();
  z.next_out = reinterpret_cast<Bytef*>(out.data());
  z.avail_out = out.size();
  EXPECT_EQ(deflate(&z, Z_FINISH), Z_STREAM_END);
  out.resize(z.total_out);
  deflateEnd(&z);
  return out;
}

std::string by_libdeflate(const std::string& content, int level) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(level);
  std::string out(content.size() * 2 + 100, '\0');
  out.resize(libdeflate_deflate_compress(compressor, content.data(), content.size(), out.data(), out.size()));
  libdeflate_free_compressor(compressor);
  return out;
}

std::string by_7zip(const std::string& content) {
  const TempDir folder;
  write_file_atomic(folder.path() / "f", content);
  const std::string command = "cd " + shell_quote(folder.path().string()) +
                              " && \"$(command -v 7zz || command -v 7z)\" a -tzip -mm=Deflate -mx=5 f.zip f >/dev/null";
  EXPECT_EQ(std::system(command.c_str()), 0) << "7-Zip is needed";
  const Archive archive(std::make_shared<InputFile>(folder.path() / "f.zip"));
  const auto raw = archive.raw(archive.entries().at(0));
  return raw->read(0, raw->size(), "stream");
}

std::string inflate_with_zlib(std::string stream, size_t size) {
  z_stream z{};
  inflateInit2(&z, -15);
  std::string out(size + 1, '\0');
  z.next_in = reinterpret_cast<Bytef*>(stream.data());
  z.avail_in = stream.size();
  z.next_out = reinterpret_cast<Bytef*>(out.data());
  z.avail_out = out.size();
  EXPECT_EQ(inflate(&z, Z_FINISH), Z_STREAM_END);
  EXPECT_EQ(z.avail_in, 0U);
  out.resize(z.total_out);
  inflateEnd(&z);
  return out;
}

// Half of the edits fall where mistakes would: on a checkpoint, or one window before it, give or take a byte.
Patch random_patch(Random& random, const IndexedStream& stream) {
  std::set<uint64_t> offsets;
  for (auto count = random() % 4; count > 0; --count) {
    const uint64_t near = stream.checkpoints[random() % stream.checkpoints.size()].offset -
                          (random() % 2) * window_size + random() % 3 - 1;
    offsets.insert(random() % 2 == 0 && near <= stream.size ? near : random() % (stream.size + 1));
  }
  if (random() % 2 == 0) offsets.insert(stream.size);
  Patch patch;
  for (auto offset = offsets.begin(); offset != offsets.end(); ++offset) {
    const uint64_t room = (std::next(offset) == offsets.end() ? stream.size : *std::next(offset)) - *offset;
    const uint64_t length = std::min<uint64_t>(room, random() % 8 == 0 ? random() % 200'000 : random() % 3);
    const uint64_t copied = random() % 4 == 0 ? random() % (stream.size / 8 + 1) : 0;
    patch.push_back({*offset, length, mixed_content(random, random() % 3 * (random() % 50)), stream.size / 2, copied});
  }
  return patch;
}

std::string apply_naively(std::string content, const Patch& patch) {
  const std::string original = content;
  for (auto edit = patch.rbegin(); edit != patch.rend(); ++edit) {
    content.replace(edit->offset, edit->length, edit->bytes + original.substr(edit->copy_offset, edit->copy_length));
  }
  return content;
}

std::shared_ptr<const IndexedStream> index_of(const std::string& compressed, const std::string& content,
                                              Engine engine) {
  std::string seen;
  auto stream = scan_stream(
      std::make_shared<MemorySource>(compressed), content.size(), 16 << 10,
      [&](std::string_view piece) { seen += piece; }, engine);
  EXPECT_TRUE(seen == content);
  return stream;
}

std::string splice_through_writer(const std::shared_ptr<const IndexedStream>& stream, const Patch& patch) {
  const TempDir folder;
  AtomicFile file(folder.path() / "a.zip");
  Writer writer(file, {.level = 1, .threads = 3});
  writer.add_spliced({"member"}, stream, patch);
  writer.finish();
  file.commit();
  const Archive archive(std::make_shared<InputFile>(folder.path() / "a.zip"));
  archive.scan(archive.entries().at(0), [](std::string_view) {});  // checks the CRC, and that our reader agrees
  const auto raw = archive.raw(archive.entries().at(0));
  return raw->read(0, raw->size(), "stream");
}

// Returns the bit phases at which blocks were copied.
std::set<uint64_t> check_splices(Random& random, const std::string& content, const std::string& compressed) {
  std::set<uint64_t> phases;
  for (const Engine engine : engines()) {
    const auto stream = index_of(compressed, content, engine);
    for (int round = 0; round < 8; ++round) {
      const Patch patch = random_patch(random, *stream);
      const std::string expected = apply_naively(content, patch);
      EXPECT_TRUE(inflate_with_zlib(splice_through_writer(stream, patch), expected.size()) == expected);
      for (const Piece& piece : plan_splice(*stream, patch)) {
        if (piece.kind == Piece::Kind::copy) phases.insert(piece.first_bit % 8);
      }
    }
  }
  return phases;
}

}  // namespace

TEST(Splice, StreamsFromZlibAtEveryLevel) {
  Random random(1);
  std::set<uint64_t> phases;
  for (int level = 0; level <= 9; ++level) {
    const std::string content = mixed_content(random, 500'000);
    phases.merge(check_splices(random, content, by_zlib(content, level, 8)));
    phases.merge(check_splices(random, content, by_zlib(content, level, 1 + level % 5)));
  }
  EXPECT_EQ(phases.size(), 8U);
}

TEST(Splice, StreamsOfFixedBlocks) {
  Random random(2);
  const std::string content = mixed_content(random, 500'000);
  EXPECT_FALSE(check_splices(random, content, by_zlib(content, 6, 6, Z_FIXED)).empty());
}

TEST(Splice, StreamsFromLibdeflate) {
  Random random(3);
  for (const int level : {1, 6, 12}) {
    const std::string content = mixed_content(random, 600'000);
    EXPECT_FALSE(check_splices(random, content, by_libdeflate(content, level)).empty());
  }
}

TEST(Splice, StreamsFrom7Zip) {
  Random random(4);
  const std::string content = mixed_content(random, 700'000);
  EXPECT_FALSE(check_splices(random, content, by_7zip(content)).empty());
}

TEST(Splice, ItsOwnOutputAgain) {
  Random random(5);
  std::string content = mixed_content(random, 600'000);
  std::string compressed = by_zlib(content, 6, 7);
  for (int round = 0; round < 16; ++round) {
    const auto stream = index_of(compressed, content, engines()[round % engines().size()]);
    const Patch patch = random_patch(random, *stream);
    content = apply_naively(content, patch);
    compressed = splice_through_writer(stream, patch);
    ASSERT_TRUE(inflate_with_zlib(compressed, content.size()) == content);
  }
}

TEST(Splice, TinyStreamsAndStreamsOfOneBlock) {
  Random random(6);
  for (const size_t size : {0, 1, 300, 5'000'000}) {
    const std::string content(size, 'x');
    check_splices(random, content, by_zlib(content, 6, 9));
  }
}

TEST(Splice, CompressesOnlyAroundTheEdits) {
  Random random(7);
  const std::string content = mixed_content(random, 4'000'000);
  const auto stream = index_of(by_zlib(content, 1, 8), content, fastest_engine());
  uint64_t compressed = 0;
  for (const Piece& piece : plan_splice(*stream, {{64, 1, "x"}, {content.size(), 0, "tail"}})) {
    if (piece.kind == Piece::Kind::compress) compressed += piece.length;
  }
  EXPECT_GT(compressed, window_size);
  EXPECT_LT(compressed, content.size() / 8);
}

TEST(Deflate, PartsJoinAtEveryLevel) {
  Random random(8);
  for (int level = 0; level <= 9; ++level) {
    std::string content;
    std::string stream;
    for (const size_t size : {size_t{1}, size_t{70'000}, level % 3 == 0 ? size_t{900'000} : size_t{0}, size_t{10}}) {
      const std::string part = mixed_content(random, size);
      content += part;
      stream += deflate_part(part, level, size == 10);
    }
    EXPECT_TRUE(inflate_with_zlib(stream, content.size()) == content) << level;
  }
}

TEST(Deflate, StoresNoiseButCompressesRepeatsOfIt) {
  Random random(11);
  std::string noise(0xffff * 3, '\0');
  for (char& c : noise) c = static_cast<char>(random());
  std::string repeats;
  while (repeats.size() < noise.size()) repeats += noise.substr(0, 20'000);
  EXPECT_TRUE(is_incompressible(noise.substr(0, 0xffff)));
  EXPECT_LT(deflate_part(repeats, 5, true).size(), 25'000U);
  for (const std::string& content : {noise, noise + "tail", repeats + noise + repeats}) {
    const std::string stream = deflate_part(content, 5, false) + deflate_part(content, 5, true);
    EXPECT_TRUE(inflate_with_zlib(stream, 2 * content.size()) == content + content);
  }
}

TEST(Stream, ReadsAtRandom) {
  Random random(9);
  const std::string content = mixed_content(random, 900'000);
  const auto reader = open_stream(index_of(by_zlib(content, 6, 8), content, fastest_engine()));
  for (int round = 0; round < 200; ++round) {
    const size_t offset = random() % content.size();
    const size_t length = std::min<size_t>(random() % 100'000, content.size() - offset);
    ASSERT_TRUE(reader->read(offset, length, "range") == content.substr(offset, length));
  }
}

TEST(Stream, EveryCutIsAnError) {
  Random random(10);
  const std::string content = mixed_content(random, 600);
  const std::string compressed = by_zlib(content, 6, 1);
  for (const Engine engine : engines()) {
    for (size_t size = 0; size < compressed.size(); ++size) {
      EXPECT_NE(test::error_of([&] { index_of(compressed.substr(0, size), content, engine); }), "(no error)") << size;
    }
  }
}

}  // namespace wheelyard::zip
