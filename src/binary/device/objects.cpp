#include "binary/device/objects.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text/text.hpp"
#include "binary/elf/format.hpp"

namespace wheelyard::binary::device {
namespace {

// The architecture is a byte of e_flags, which moved in ABI version 8. Its suffix is not there.
Entry entry_of_cubin(std::string_view start) {
  const uint64_t abi = decode_uint(slice(start, 8, 1, "its ABI version"));
  if (abi != 7 && abi != 8) throw Error(fmt::format("it is a cubin of the unknown version {}", abi));
  const auto arch = static_cast<unsigned>(decode_uint(slice(start, abi == 7 ? 48 : 49, 1, "its flags")));
  return {.kind = Kind::cubin, .target = fmt::format("sm_{}", arch), .arch = arch};
}

Entry entry_of_hip_object(std::string_view start) {
  constexpr std::string_view system = "amdgcn-amd-amdhsa--";
  const size_t at = start.find(system);
  if (at == std::string_view::npos) throw Error("it is a HIP code object that does not name its target");
  return {.kind = Kind::hip, .target = name_at(start, at + system.size())};
}

Entry entry_of_ascend_object(std::string_view path) {
  for (const std::string& folder : split(path, '/')) {
    if (folder.size() > 6 && folder.starts_with("ascend") && is_digit(folder[6])) {
      return {.kind = Kind::ascend, .target = name_at(folder, 0)};
    }
  }
  throw Error("it is an Ascend kernel in no folder that names a chip");
}

}  // namespace

void read_ascend_section(const ByteSource& source, const NamedSection& section, std::vector<Container>& containers,
                         Budget& budget) {
  const auto number = [&](uint64_t at) {
    check_range(at, 4, section.size, "its table");
    return decode_uint(source.read(section.offset + at, 4, "its table"));
  };
  if (number(0) != 1) throw Error(fmt::format("it has the unknown version {}", number(0)));
  // Each kernel is a kind, its size twice, and an ELF file.
  uint64_t at = 8;
  for (uint64_t left = number(4); left > 0; --left) {
    budget.count_entry();
    check_range(at + 12, number(at + 4), section.size, "a kernel");
    at += 12 + number(at + 4);
  }
  const std::string rest = section.name.substr(ascend_section_prefix.size());
  const size_t dot = std::min(rest.find('.'), rest.size());
  const std::string library = rest.substr(std::min(dot + 1, rest.size()));
  Container* container = find_first(containers, [&](const Container& other) {
    return other.form == Form::ascend_section && other.kernel == library;
  });
  if (container == nullptr) {
    container = &containers.emplace_back(Container{
        Form::ascend_section, Vendor::ascend, Role::registered, section.offset, 0, {}, number(4) > 0, library});
  }
  container->size += section.size;
  container->entries.push_back({Kind::ascend, rest.substr(0, dot), section.offset, section.size});
}

std::optional<Vendor> vendor_of_object(std::string_view head) {
  if (head.size() < 20 || !head.starts_with(elf::magic)) return std::nullopt;
  const uint64_t machine = decode_uint(head.substr(18, 2));
  if (machine == 190) return Vendor::nvidia;
  if (machine == 224) return Vendor::amd;
  return machine == 0x1029 ? std::optional(Vendor::ascend) : std::nullopt;
}

Container read_device_object(const ByteSource& source, std::string_view path, Vendor vendor) {
  const auto start = [&](uint64_t size) { return source.read(0, std::min(source.size(), size), "its start"); };
  Entry entry;
  if (vendor == Vendor::nvidia) entry = entry_of_cubin(start(64));
  if (vendor == Vendor::amd) entry = entry_of_hip_object(start(max_stored_prefix));
  if (vendor == Vendor::ascend) entry = entry_of_ascend_object(path);
  entry.size = source.size();
  // Ascend's runtime finds its kernels by their folder. For the others, the program decides.
  const Role role = vendor == Vendor::ascend ? Role::registered : Role::loose;
  return {Form::object, vendor, role, 0, source.size(), {entry}, true};
}

}  // namespace wheelyard::binary::device
