#pragma once

// Keeps the variants files in a store in step with the index's state.
//
// Their format has no room for a serial, so a writer cannot tell from a file whether it is newer than its own. Instead
// it reads the file, then the latest state, and replaces the file if that is still the one that it read. It stops only
// once it has seen the two agree, which also undoes a write of its own that came late.

#include "publish/index/state.hpp"
#include "publish/index_file.hpp"
#include "store/store.hpp"

namespace wheelyard::publish {

// Writes those variants files of a project that the commit may have changed. `files` are the project's after it.
void write_variants_files(store::Store& store, const Files& files, const Commit& commit);
// Writes the variants file of this wheel's version. Once the version has no listed variant, the file stays as it is,
// for pages that are cached. It is removed when the last of those wheels has been deleted.
void update_variants_file(store::Store& store, const packaging::WheelName& wheel);

}  // namespace wheelyard::publish
