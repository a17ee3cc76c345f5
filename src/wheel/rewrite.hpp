#pragma once

// Writing a changed wheel. What does not change is copied compressed, what is patched is spliced, and only what is new
// is compressed. RECORD is written anew.

#include <map>

#include "wheel/contents.hpp"

namespace wheelyard::wheel {

struct NewFile {
  std::shared_ptr<const ByteSource> content;
  std::optional<unsigned> mode;  // by default that of the member it replaces, or 0644
};

struct Rewrite {
  std::string file_name;
  std::map<std::string, Patch> patches;        // by the member's old name
  std::map<std::string, std::string> renamed;  // old name to new
  std::map<std::string, NewFile> files;        // added, or replacing the member that would have had the name

  void set_text(const std::string& name, std::string text) {
    files[name] = {std::make_shared<MemorySource>(std::move(text))};
  }
};

struct WriteOptions {
  std::optional<int> level;  // compresses every member again, at this level
  unsigned threads = 0;      // one per core
};

// Writes the wheel into `folder`, atomically, and returns its absolute path. The contents must have been scanned with
// hashes. Timestamps are SOURCE_DATE_EPOCH if it is set; otherwise members keep theirs, and new ones get the input's
// latest.
fs::path write_wheel(const Contents& contents, const Rewrite& rewrite, const fs::path& folder,
                     const WriteOptions& options = {});

}  // namespace wheelyard::wheel
