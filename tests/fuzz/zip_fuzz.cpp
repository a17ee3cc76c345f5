// An archive either gives an Error or reads the same from start to end as it does at random, with either inflater.

#include <cstdlib>

#include "base/error.hpp"
#include "zip/archive.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wheelyard;
  try {
    const zip::Archive archive(std::make_shared<MemorySource>(std::string(data, data + size)));
    archive.framing_faults();
    for (const zip::Entry& entry : archive.entries()) {
      // Before any CRC is checked, so that damaged streams reach the inflaters.
      for (const zip::Engine engine : zip::engines()) {
        if (entry.method != zip::Method::deflated || entry.size > (4 << 20)) break;
        try {
          std::string content;
          const auto stream = zip::scan_stream(
              archive.raw(entry), entry.size, 2048, [&](std::string_view piece) { content += piece; }, engine);
          const size_t half = content.size() / 2;
          if (zip::open_stream(stream)->read(half, content.size() - half, "range") != content.substr(half))
            std::abort();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an Error is the right answer to bad input
        }
      }
      if (archive.read(entry).size() != entry.size) std::abort();
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
