#pragma once

// Whether a wheel agrees with itself. Each fault is a sentence that does not name the wheel.

#include "wheel/contents.hpp"

namespace wheelyard::wheel {

// Where RECORD and the files differ. The contents must have been scanned with hashes.
Strings record_faults(const Contents& contents);
// Where the file name, the .dist-info folder, METADATA and WHEEL differ on the name, version, build tag or tags.
Strings naming_faults(const Wheel& wheel);
// Both of these. For whether the tags are true of the binaries, see "audit/tags.hpp".
Strings verify(const Contents& contents);
// The same, after reading every member; a damaged member throws.
Strings verify(const Wheel& wheel);

// RECORD, and the signatures of it, which it does not list.
bool is_record_file(const Wheel& wheel, std::string_view member);

}  // namespace wheelyard::wheel
