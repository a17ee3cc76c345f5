#pragma once

// Reads all members of a wheel in one pass, on all cores: each is inflated once, hashed, checked against its CRC and,
// if it is a binary, parsed.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/binary.hpp"
#include "binary/device/coverage.hpp"
#include "wheel/wheel.hpp"

namespace wheelyard::wheel {

// What a scan does with a member that does not inflate, or is a malformed binary.
enum class OnDamage { fail, record };

struct ScanOptions {
  bool hashes = true;
  std::optional<binary::Exports> binaries;  // if unset, binaries are not parsed
  unsigned threads = 0;                     // 0 means one per core
  OnDamage on_damage = OnDamage::fail;
  bool device_code = false;
  bool inspects_code = false;  // see binary::Code
};

struct Member {
  struct Damage {
    std::string why;  // starts with the member's name
    std::string hint;
  };

  const zip::Entry* entry = nullptr;
  std::string sha256;                                // the 32 bytes, not hex
  std::shared_ptr<const zip::IndexedStream> stream;  // for a large deflated member, unless the cache knew it
  std::shared_ptr<const binary::Binary> binary;
  std::optional<Damage> damage;  // it then has no binary, and no hash if it does not inflate
  std::shared_ptr<const binary::device::DeviceCode> device_code;  // null if it has none, or the scan did not look

  const std::string& name() const { return entry->name; }
};

// The wheel must outlive this.
struct Contents {
  const Wheel* wheel;
  std::vector<Member> members;  // in the archive's order, without folders
  Strings warnings;

  // Random access to a member's content.
  std::shared_ptr<const ByteSource> open(const Member& member) const;
  // The members that have device code.
  std::vector<binary::device::File> device_files() const;
};

Contents scan(const Wheel& wheel, const ScanOptions& options);

// Scans one member. A malformed binary is an error if it is named like a library or is executable; otherwise it is
// taken for data, such as a test case, with a warning. The wheel's cache may spare it the reading.
Member scan_member(const Wheel& wheel, const zip::Entry& entry, const ScanOptions& options, std::string& warning,
                   const std::function<void(uint64_t)>& progress = {});

// Whether a file is named like a shared library: "libx.so", "libx.so.1.2" or "x.cpython-312-x86_64-linux-gnu.so";
// on macOS also "libx.dylib" or "X.framework/Versions/A/X"; on Windows "x.dll" or "x.pyd", in any case.
bool has_library_name(std::string_view path, binary::Format format = binary::Format::elf);

// The format of the binaries that the wheel's platform loads. Binaries of another format are treated as data.
binary::Format format_of(const packaging::WheelName& name);

}  // namespace wheelyard::wheel
