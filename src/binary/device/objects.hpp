#pragma once

// Reads device code that comes as bare ELF files: Ascend's kernels, and cubins and HIP code objects that are files of
// their own.

#include "binary/device/expand.hpp"
#include "binary/device/sections.hpp"

namespace wheelyard::binary::device {

// A section is named this, then a chip, a dot and the name of a library of kernels.
inline constexpr std::string_view ascend_section_prefix = ".ascend.kernel.";

// Adds such a section to the container for its library. Throws if it is damaged or of an unknown version.
void read_ascend_section(const ByteSource& source, const NamedSection& section, std::vector<Container>& containers,
                         Budget& budget);

// The vendor whose accelerators an ELF file with this start is for.
std::optional<Vendor> vendor_of_object(std::string_view head);
// Such a file, whose path in the wheel may be all that names its chip. Throws if its target cannot be told.
Container read_device_object(const ByteSource& source, std::string_view path, Vendor vendor);

}  // namespace wheelyard::binary::device
