// Before GCC 12.3, fs::path writes narrow text as UTF-8 but reads it with mbrtowc, in a locale that MinGW's C library
// cannot set to UTF-8 (GCC bug 95048). The linker sends those calls here.

#include <cwchar>
#include <string_view>
#include <utility>

#include "base/os/windows.hpp"

// A four-byte character needs two UTF-16 units, but a call returns only one. So the first call consumes three bytes and
// saves the second unit in `state`, and the next call consumes the last byte.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" size_t __wrap_mbrtowc(wchar_t* out, const char* text, size_t size, std::mbstate_t* state) {
  if (size == 0) return static_cast<size_t>(-2);
  const auto lead = static_cast<unsigned char>(text[0]);
  if (*state != 0 || lead < 0x80) {
    *out = static_cast<wchar_t>(*state != 0 ? std::exchange(*state, 0) : lead);
    return lead == 0 ? 0 : 1;
  }
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  const std::wstring units = wheelyard::windows::wide(std::string_view(text, size).substr(0, length));
  const bool is_pair = units.size() == 2 && IS_HIGH_SURROGATE(units[0]);
  if (length > size || (units.size() != 1 && !is_pair)) return static_cast<size_t>(-1);
  *out = units[0];
  if (is_pair) *state = units[1];
  return is_pair ? 3 : length;
}
