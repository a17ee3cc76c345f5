#include "binary/binding_marks.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "base/text/text.hpp"

namespace wheelyard::binary {
namespace {

// No mark is longer.
constexpr size_t longest_mark = 160;
constexpr size_t max_binding_abis = 16;

class MarkCollector {
 public:
  // Takes the marks that are anchored in [from, to). The bytes around those are context.
  void feed(std::string_view bytes, size_t from, size_t to) {
    const auto each = [&](std::string_view anchor, const std::function<void(size_t)>& found) {
      for (size_t at = bytes.find(anchor, from); at < to; at = bytes.find(anchor, at + 1)) found(at);
    };
    each("ARRAY_API", [&](size_t) { takes_array_api_ = true; });
    each("y.core.", [&](size_t at) { note_numpy_module(around(bytes, at, 4), "numpy.core", old_package_); });
    each("y._core", [&](size_t at) { note_numpy_module(around(bytes, at, 4), "numpy._core", new_package_); });
    each("Py C-API version 0x%x (NumPy ", [&](size_t at) {
      const std::string_view rest = around(bytes, bytes.find('(', at) + std::string_view("(NumPy ").size(), 0);
      const size_t end = rest.find_first_not_of("0123456789.");
      if (end != std::string_view::npos && rest[end] == ')') marks_.oldest_numpy = rest.substr(0, end);
    });
    each("bind11_internals_v", [&](size_t at) { note_abi(identifier_at(bytes, at), marks_.pybind11_abis); });
    each("b_internals_%s", [&](size_t) { has_nanobind_ = true; });
    // nanobind's tag is a string of its own, as in "v16_system_libstdcpp_gxx_abi_1xxx_use_cxx11_abi_1".
    for (const std::string_view library : {"_libstdcpp", "_libcpp", "_msvc"}) {
      each(library, [&](size_t at) {
        const std::string_view tag = identifier_at(bytes, at);
        if (glob_match("v[0-9]*", tag)) note_abi(tag, marks_.nanobind_abis);
      });
    }
  }

  BindingMarks finish() {
    // NumPy's own headers name the inner module; pybind11 and rust-numpy name the outer one.
    marks_.needs_numpy_1 =
        takes_array_api_ && ((old_package_.inner && !new_package_.inner) || (old_package_.outer && !new_package_.any));
    if (!has_nanobind_) marks_.nanobind_abis.clear();
    return std::move(marks_);
  }

 private:
  struct NumpyPackage {
    bool any = false;
    bool outer = false;  // multiarray
    bool inner = false;  // _multiarray_umath
  };

  static std::string_view around(std::string_view bytes, size_t at, size_t before) {
    return bytes.substr(at - std::min(at, before), longest_mark);
  }

  static std::string_view identifier_at(std::string_view bytes, size_t at) {
    const auto belongs = [](char c) { return is_letter_or_digit(c) || c == '_'; };
    size_t start = at;
    size_t end = at;
    while (start > 0 && at - start < longest_mark && belongs(bytes[start - 1])) --start;
    while (end < bytes.size() && end - at < longest_mark && belongs(bytes[end])) ++end;
    return bytes.substr(start, end - start);
  }

  static void note_numpy_module(std::string_view text, std::string_view name, NumpyPackage& package) {
    if (!text.starts_with(name)) return;
    text.remove_prefix(name.size());
    package.any = true;
    package.outer |= text.starts_with(".multiarray");
    package.inner |= text.starts_with("._multiarray_umath");
  }

  static void note_abi(std::string_view name, std::set<std::string>& abis) {
    // Other data may run into the start of a string.
    const size_t start = name.find("__pybind11");
    if (abis.size() < max_binding_abis) abis.emplace(name.substr(start == std::string_view::npos ? 0 : start));
  }

  BindingMarks marks_;
  bool takes_array_api_ = false;
  bool has_nanobind_ = false;
  NumpyPackage old_package_;
  NumpyPackage new_package_;
};

}  // namespace

BindingMarks read_binding_marks(const ByteSource& source) {
  constexpr uint64_t piece_size = 1 << 20;
  constexpr uint64_t context = 2 * longest_mark;
  MarkCollector collector;
  // The source is read forwards only, because going back in a compressed member is slow.
  std::string bytes;
  size_t from = 0;
  for (uint64_t offset = 0; offset < source.size(); offset += piece_size) {
    bytes += source.read(offset, std::min(piece_size, source.size() - offset), "the strings");
    const bool is_last = offset + piece_size >= source.size();
    collector.feed(bytes, from, is_last ? bytes.size() : bytes.size() - context);
    if (!is_last) bytes.erase(0, bytes.size() - 2 * context);
    from = context;
  }
  return collector.finish();
}

}  // namespace wheelyard::binary
