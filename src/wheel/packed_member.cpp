#include "wheel/packed_member.hpp"

#include <memory>
#include <utility>

#include "base/packed.hpp"
#include "binary/making.hpp"

namespace wheelyard {
namespace wheel {

struct LearntOfMember {
  std::string sha256;
  std::shared_ptr<const binary::Binary> binary;
  std::shared_ptr<const binary::device::DeviceCode> device_code;
};

}  // namespace wheel

WHEELYARD_FIELDS(wheel::LearntOfMember, sha256, described, device_code);

WHEELYARD_FIELDS(binary::Platform, bits, endian, machine, os_abi, arch, arch_fault, isa_level, format, min_macos);
WHEELYARD_FIELDS(binary::SymbolVersion, name, library, weak);
WHEELYARD_FIELDS(binary::Symbol, name, version, kind, weak, hidden_version);
WHEELYARD_FIELDS(binary::SkewedSegment, offset, address, page, is_empty);
WHEELYARD_FIELDS(binary::HeaderFault, text, refused);
WHEELYARD_FIELDS(binary::LoadTerms, header_faults, linker_version, file_version, search_flags, managed,
                 demands_signature, other_system, compatibility_version, needed_versions, signature_fault);
WHEELYARD_FIELDS(binary::CodeSurvey, extension, is_complete, throughout, asks_cpu);
WHEELYARD_FIELDS(binary::Making, code, changes_arithmetic, has_static_tls, static_tls_imports, has_ifunc_relocations,
                 unknown_relocation, header_fault, min_kernel, is_executable, forbids_dlopen, has_text_relocations,
                 has_relr, has_android_relocations, tls_size, tls_alignment, alignment);
WHEELYARD_FIELDS(binary::Binary, platform, loadable, dynamic, interpreter, soname, needed, filtees, rpath, runpath,
                 executable_stack, has_trailer, versions, imports, exports, skewed_segments, making, program,
                 optional_needs, reexported, ordinals, confined_search, coff_symbols, run_paths, terms, slices);

WHEELYARD_FIELDS(binary::device::Entry, kind, target, offset, size, compression, lacks_kernels, arch, suffix, min_cuda);
WHEELYARD_FIELDS(binary::device::Container, form, vendor, role, offset, size, entries, has_kernels, kernel);
WHEELYARD_FIELDS(binary::device::Unread, vendor, why);
WHEELYARD_FIELDS(binary::device::DeviceCode, containers, unread, kpack);

std::string wheel::pack_member(const Member& member) {
  return packed(LearntOfMember{member.sha256, member.binary, member.device_code});
}

std::optional<wheel::Member> wheel::unpack_member(const zip::Entry& entry, const std::optional<std::string>& bytes) {
  auto learnt = unpacked<LearntOfMember>(bytes);
  if (!learnt) return std::nullopt;
  return Member{&entry, std::move(learnt->sha256), nullptr, learnt->binary, std::nullopt, learnt->device_code};
}

}  // namespace wheelyard
