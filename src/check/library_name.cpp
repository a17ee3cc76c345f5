#include "check/library_name.hpp"

#include <string_view>

#include "base/text/text.hpp"

namespace wheelyard::check {

std::string without_hash(std::string file_name) {
  const size_t digits = to_lower(file_name).ends_with(".dll") ? 32 : 8;
  // From the end, because a library that was bundled twice has two.
  for (size_t end = file_name.rfind('.'); end != std::string::npos && end > digits + 1;) {
    const size_t mark = end - digits - 1;
    if ((file_name[mark] == '-' || file_name[mark] == '.') && is_hex(file_name.substr(mark + 1, digits))) {
      file_name.erase(mark, digits + 1);
      end = mark;
    } else {
      end = file_name.rfind('.', end - 1);
    }
  }
  return file_name;
}

std::optional<NumberedName> numbered_name(const std::string& file_name) {
  std::string name = to_lower(without_hash(file_name));
  if (name.starts_with("lib")) name.erase(0, 3);
  const Strings parts = split(name, '.');
  if (parts.size() < 2) return std::nullopt;
  NumberedName numbered{parts[0]};
  if (parts.back() == "dll") {
    const size_t start = numbered.stem.find_last_not_of("0123456789") + 1;
    numbered.major = numbered.stem.substr(start);
    numbered.stem.erase(start);
    if (numbered.stem.ends_with("64_")) {
      numbered.stem.erase(numbered.stem.size() - 3);
      // Before CUDA 12 the minor version follows.
      if (numbered.major.size() == 3) numbered.major.pop_back();
    } else if (numbered.major == "64" || numbered.major == "32") {
      return std::nullopt;
    }
  } else if (parts.size() > 2) {
    numbered.major = parts[parts[1] == "so" ? 2 : 1];
  }
  return parse_unsigned(numbered.major) ? std::optional(numbered) : std::nullopt;
}

}  // namespace wheelyard::check
