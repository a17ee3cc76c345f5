#include "audit/linux/library_names.hpp"

#include <algorithm>
#include <string_view>

namespace wheelyard::audit {

std::string name_without_hash(const std::string& file_name) {
  constexpr size_t mark_size = 9;
  const size_t dot = std::min(file_name.find('.'), file_name.size());
  size_t end = dot;
  // A library that was bundled twice has two.
  while (end > mark_size && file_name[end - mark_size] == '-' &&
         is_hex(std::string_view(file_name).substr(end - mark_size + 1, mark_size - 1))) {
    end -= mark_size;
  }
  return file_name.substr(0, end) + file_name.substr(dot);
}

bool is_renamed_copy(const std::string& file_name, const std::string& name) {
  const std::string plain = name_without_hash(file_name);
  return plain != file_name && (plain + ".").starts_with(name.ends_with('.') ? name : name + ".");
}

bool is_named_after(const std::string& name, const std::string& library) {
  const std::string plain = name_without_hash(library);
  const std::string stem = plain.substr(0, plain.find('.'));
  return name.starts_with(stem) && !name.starts_with(stem + ".");
}

bool calls_dlopen(const binary::Binary& binary) {
  return std::ranges::any_of(
      binary.imports, [](const binary::Symbol& symbol) { return symbol.name == "dlopen" || symbol.name == "dlmopen"; });
}

}  // namespace wheelyard::audit
