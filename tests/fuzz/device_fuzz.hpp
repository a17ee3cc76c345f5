#pragma once

// What the fuzz targets for device code share. Any file gives an answer, never an Error; all that the answer names lies
// in the file; and it does not depend on the pieces in which the file passes by. Pruning it keeps its size.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "binary/device/coverage.hpp"
#include "binary/device/prune.hpp"
#include "binary/device/scanner.hpp"

namespace wheelyard::binary::device {

inline std::string places_in(const DeviceCode& code, uint64_t file_size) {
  std::string places = std::to_string(code.unread.size());
  for (const Container& container : code.containers) {
    places += " " + std::to_string(container.offset) + container.kernel;
    for (const Entry& entry : container.entries) {
      if (entry.offset > file_size || entry.size > file_size - entry.offset) std::abort();
      places += " " + entry.target + std::to_string(entry.size);
    }
  }
  return places;
}

// For one GPU at a time, which drops the most. No container may lose all its entries.
inline void fuzz_pruning(const std::string& file, const DeviceCode& code) try {
  const auto source = std::make_shared<MemorySource>(file);
  for (const char* name : {"sm_80", "sm_90", "gfx908", "gfx90a"}) {
    const Pruned pruned = prune(source, code, std::vector{parse_gpu(name)});
    if (PatchedSource(source, pruned.patch).size() != file.size()) std::abort();
    for (size_t i = 0; i < code.containers.size(); ++i) {
      if (pruned.code.containers[i].entries.empty() != code.containers[i].entries.empty()) std::abort();
    }
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): pruning may refuse
}

inline int fuzz_file(const std::string& file) {
  constexpr size_t odd_piece_size = 61;
  const MemorySource source(file);
  const std::string path = "kernel/ascend910b/a.o";
  const DeviceCode code = read_device_code(source, path);
  Scanner scanner(file.size());
  for (size_t at = 0; at < file.size(); at += odd_piece_size) {
    scanner.feed(std::string_view(file).substr(at, odd_piece_size));
  }
  if (places_in(code, file.size()) != places_in(scanner.finish(source, path), file.size())) std::abort();

  const std::vector<File> files{{path, &code}};
  for (const Gpu& gpu : candidate_gpus(files)) coverage(files, gpu);
  shares_of(code);
  fuzz_pruning(file, code);
  return 0;
}

// Puts the input into the one section of an ELF file, so that the fuzzer spends its time on the content.
inline int fuzz_section(const std::string& name, const uint8_t* data, size_t size) {
  constexpr uint64_t header_size = 64;
  constexpr uint64_t names_at = 4 * header_size;
  constexpr uint64_t content_at = 4096;
  std::string file("\177ELF\2\1\1");
  file.resize(content_at);
  const auto put = [&](uint64_t at, uint64_t value, size_t width) {
    file.replace(at, width, encode_uint(value, width));
  };
  const auto put_section = [&](uint64_t index, uint64_t offset, uint64_t length) {
    const uint64_t at = (1 + index) * header_size;
    put(at, index - 1, 4);  // its name
    put(at + 4, 1, 4);      // it has content
    put(at + 24, offset, 8);
    put(at + 32, length, 8);
  };
  put(16, 3, 2);            // a library
  put(18, 62, 2);           // for x86-64
  put(20, 1, 4);            // the version
  put(40, header_size, 8);  // where its sections are listed
  put(52, header_size, 2);
  put(58, header_size, 2);
  put(60, 3, 2);  // how many there are
  put(62, 1, 2);  // which has their names
  put_section(1, names_at, name.size() + 2);
  put_section(2, content_at, size);
  file.replace(names_at + 1, name.size(), name);
  file.append(data, data + size);
  // Else the target would pass without reaching the reader.
  const bool has_content = std::any_of(data, data + size, [](uint8_t byte) { return byte != 0; });
  if (has_content && name.ends_with("_fatbin") && read_device_code(MemorySource(file)).empty()) std::abort();
  return fuzz_file(file);
}

}  // namespace wheelyard::binary::device
