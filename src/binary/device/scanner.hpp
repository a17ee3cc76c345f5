#pragma once

// Reads the device code of an ELF or PE file while the file passes by once.
//
// An ELF file names its sections only at its end, after hundreds of megabytes that are slow to inflate again. So the
// scanner reads whatever looks like a fatbin or a bundle as it passes. The sections then decide what each one is, and
// anything in them that the pass missed is read from the file.

#include <map>

#include "binary/device/container_reader.hpp"

namespace wheelyard::binary::device {

class Scanner {
 public:
  explicit Scanner(uint64_t file_size) : file_size_(file_size), budget_(file_size) {}

  // The file's next bytes.
  void feed(std::string_view piece);
  // `path` is the file's name in the wheel. Damaged or unknown code is no error: it is listed as unread.
  DeviceCode finish(const ByteSource& source, std::string_view path);

 private:
  void search(std::string_view piece);
  void step(std::string_view bytes);

  uint64_t file_size_;
  Budget budget_;
  std::string head_;
  uint64_t position_ = 0;  // of the piece that is being fed
  // While no container is being read, this is the magic of the next possible one.
  ContainerReader::Range wanted_{0, container_magic_size};
  std::string held_;  // the start of the wanted bytes, if they span pieces
  std::unique_ptr<ContainerReader> reader_;
  std::map<uint64_t, Container> passed_;
};

// The same for a file that is not passing anyway.
DeviceCode read_device_code(const ByteSource& source, std::string_view path = {});

}  // namespace wheelyard::binary::device
