#include "zip/writer.hpp"

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "base/os/parallel.hpp"
#include "zip/deflate.hpp"
#include "zip/records.hpp"

namespace wheelyard::zip {
namespace {

// Each piece in flight holds its content and its compressed form: under 100 MB in all.
constexpr size_t max_pieces_in_flight = 20;

}  // namespace

uint32_t to_dos_time(int64_t seconds) {
  using namespace std::chrono;
  const sys_seconds first = sys_days(year(1980) / 1 / 1);
  const sys_seconds last = sys_days(year(2108) / 1 / 1) - std::chrono::seconds(1);
  const sys_seconds time = std::clamp(sys_seconds(std::chrono::seconds(seconds)), first, last);
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  return static_cast<uint32_t>(static_cast<int>(date.year()) - 1980) << 25 | static_cast<unsigned>(date.month()) << 21 |
         static_cast<unsigned>(date.day()) << 16 |
         static_cast<uint32_t>(clock.hours().count() << 11 | clock.minutes().count() << 5 |
                               clock.seconds().count() / 2);
}

Writer::Member& Writer::queue(const Header& header, Method method, uint64_t size) {
  return members_.emplace_back(
      Member{{.name = header.name, .method = method, .dos_time = header.dos_time, .mode = header.mode, .size = size}});
}

size_t Writer::add_folder(const Header& header) {
  queue(header, Method::stored, 0);
  return members_.size() - 1;
}

size_t Writer::add(const Header& header, std::shared_ptr<const ByteSource> content, Method method, ContentKey key) {
  Member& member = queue(header, method, content->size());
  member.pieces = plan_fresh(content->size());
  if (options_.cache != nullptr && !key.text.empty() && method == Method::deflated &&
      content->size() >= ContentCache::smallest_content) {
    member.kept = std::make_unique<KeptPieces>(*options_.cache, std::move(key), options_.level, member.pieces.size());
  }
  member.content = std::move(content);
  return members_.size() - 1;
}

size_t Writer::add_copy(const Header& header, const Archive& archive, const Entry& entry) {
  Member& member = queue(header, entry.method, entry.size);
  member.entry.crc = entry.crc;
  member.entry.compressed_size = entry.compressed_size;
  member.open_raw = [&archive, &entry] { return archive.raw(entry); };
  return members_.size() - 1;
}

size_t Writer::add_spliced(const Header& header, std::shared_ptr<const IndexedStream> stream, Patch patch) {
  auto content = std::make_shared<PatchedSource>(open_stream(stream), std::move(patch));
  Member& member = queue(header, Method::deflated, content->size());
  member.pieces = plan_splice(*stream, content->patch());
  member.content = std::move(content);
  member.stream = std::move(stream);
  return members_.size() - 1;
}

void Writer::write_copy(Member& member) {
  member.entry.header_offset = out_.size();
  out_.append(local_header(member.entry));
  if (member.open_raw) for_each_piece(*member.open_raw(), [&](std::string_view piece) { out_.append(piece); });
  if (options_.progress) options_.progress(member.entry.size);
}

// Does what can be done on any thread, and returns the rest.
std::function<void()> Writer::prepare_piece(Member& member, size_t index) {
  const Piece& piece = member.pieces[index];
  const auto read = [&] { return member.content->read(piece.offset, piece.length, member.entry.name); };
  std::string content;
  std::string compressed;
  if (member.kept && member.kept->summary() != nullptr) {
    compressed = member.kept->compressed(index, read);
  } else {
    content = read();
    if (member.kept) {
      compressed = member.kept->compress(index, content);
    } else if (piece.kind == Piece::Kind::compress && member.entry.method == Method::deflated) {
      compressed = deflate_part(content, options_.level, index + 1 == member.pieces.size());
    }
  }
  return [this, &member, index, content = std::move(content), compressed = std::move(compressed)] {
    write_piece(member, index, content, compressed);
  };
}

// `content` is empty if the cache has the member's CRC and digest.
void Writer::write_piece(Member& member, size_t index, std::string_view content, std::string_view compressed) {
  Entry& entry = member.entry;
  const Piece& piece = member.pieces[index];
  if (index == 0) {
    entry.header_offset = out_.size();
    out_.append(local_header(entry));
    data_offset_ = out_.size();
    hasher_ = Hasher();
  }
  entry.crc = update_crc(entry.crc, content);
  hasher_.update(content);
  if (piece.kind == Piece::Kind::copy) {
    copy_part(*member.stream->compressed, piece.first_bit, piece.end_bit,
              [&](std::string_view part) { out_.append(part); });
  } else {
    out_.append(entry.method == Method::stored ? content : compressed);
  }
  if (options_.progress) options_.progress(piece.length);
  if (index + 1 < member.pieces.size()) return;

  std::string sha256 = hasher_.finish();
  if (const KeptPieces::Summary* summary = member.kept ? member.kept->summary() : nullptr) {
    entry.crc = summary->crc;
    sha256 = summary->sha256;
  } else if (member.kept) {
    member.kept->finish(entry.crc, sha256);
  }
  entry.compressed_size = out_.size() - data_offset_;
  const std::string header = local_header(entry);
  if (header.size() != data_offset_ - entry.header_offset) throw Error(entry.name + " grew too much when compressed");
  out_.overwrite(entry.header_offset, header);
  member = {std::move(entry), std::move(sha256)};
}

void Writer::flush() {
  // A job is one piece of a member, or a run of members that have none.
  struct Job {
    size_t member;
    size_t piece;
    size_t copies;
  };
  std::vector<Job> jobs;
  for (; flushed_ < members_.size(); ++flushed_) {
    const size_t pieces = members_[flushed_].pieces.size();
    for (size_t piece = 0; piece < pieces; ++piece) jobs.push_back({flushed_, piece, 0});
    if (pieces > 0) continue;
    if (jobs.empty() || jobs.back().copies == 0) jobs.push_back({flushed_, 0, 0});
    ++jobs.back().copies;
  }

  const auto produce = [&](size_t i) -> std::function<void()> {
    const Job& job = jobs[i];
    if (job.copies > 0) {
      return [this, job] {
        for (size_t copy = 0; copy < job.copies; ++copy) write_copy(members_[job.member + copy]);
      };
    }
    return prepare_piece(members_[job.member], job.piece);
  };
  const unsigned threads = options_.threads == 0 ? core_count() : options_.threads;
  ordered_pipeline(jobs.size(), std::min<unsigned>(threads, max_pieces_in_flight), max_pieces_in_flight, produce);
}

void Writer::finish() {
  flush();
  const uint64_t directory_offset = out_.size();
  for (const Member& member : members_) out_.append(central_header(member.entry));
  out_.append(end_records(members_.size(), directory_offset, out_.size() - directory_offset));
}

}  // namespace wheelyard::zip
