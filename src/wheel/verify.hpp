#pragma once

// Checks that a wheel's name, metadata and RECORD agree with each other and with its files. Each fault is a sentence
// that does not name the wheel.

#include "wheel/contents.hpp"

namespace wheelyard::wheel {

// Where RECORD and the files differ. The contents must have been scanned with hashes.
Strings record_faults(const Contents& contents);
// Where the file name, the .dist-info folder, METADATA, WHEEL and variant.json differ on the name, version, build tag,
// tags or variant label.
Strings naming_faults(const Wheel& wheel);
// Both kinds of fault. Whether the binaries meet the tags is a question for audit/.
Strings verify(const Contents& contents);
// The same, after reading every member; a damaged member throws.
Strings verify(const Wheel& wheel);

// Whether the member is RECORD or a signature of it. RECORD has no hash for these.
bool is_record_file(const Wheel& wheel, std::string_view member);

}  // namespace wheelyard::wheel
