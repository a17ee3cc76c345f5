#pragma once

// Writes a changed copy of a wheel. Unchanged members are copied without inflating them, patched ones are spliced (see
// "zip/splice.hpp"), and only new ones are compressed. RECORD is regenerated.

#include <map>
#include <set>

#include "wheel/contents.hpp"
#include "zip/kept_pieces.hpp"

namespace wheelyard::wheel {

struct NewFile {
  std::shared_ptr<const ByteSource> content;
  std::optional<unsigned> mode;  // by default that of the member it replaces, or 0644
  zip::ContentKey key = {};
};

struct Rewrite {
  std::string file_name;
  std::map<std::string, Patch> patches;        // by the member's old name
  std::map<std::string, std::string> renamed;  // old name to new
  std::map<std::string, NewFile> files;        // by the new name; added, or replacing the member of that name
  std::set<std::string> removed;               // by the old name

  std::string new_name(const std::string& name) const { return renamed.contains(name) ? renamed.at(name) : name; }
  void set_text(const std::string& name, std::string text) {
    files[name] = {std::make_shared<MemorySource>(std::move(text))};
  }
};

struct WriteOptions {
  std::optional<int> level;                  // compresses every member again, at this level
  unsigned threads = 0;                      // 0 means one per core
  const zip::ContentCache* cache = nullptr;  // for what is compressed
};

// Writes the wheel into `folder`, atomically, and returns its absolute path. The contents must have been scanned with
// hashes. Timestamps are SOURCE_DATE_EPOCH if it is set; otherwise members keep theirs, and new ones get the input's
// latest.
fs::path write_wheel(const Contents& contents, const Rewrite& rewrite, const fs::path& folder,
                     const WriteOptions& options = {});

}  // namespace wheelyard::wheel
