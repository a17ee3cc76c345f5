#pragma once

// Which wheels a prune leaves in an index.

#include <cstdint>
#include <vector>

#include "base/text/text.hpp"
#include "publish/index_file.hpp"

namespace wheelyard::publish {

// The listed files that are the newest version for one of their tags on at least one Python. Pythons count separately
// because a pure or stable-ABI wheel can drop one through Requires-Python. A yanked file does not displace an older
// one. A variant displaces only those of its label, and a plain wheel displaces all.
std::vector<const IndexFile*> newest_per_tag(const Files& files);

// The files to unlist so that each project keeps its newest `keep` versions. Local labels do not make a version, unless
// they name a commit, and a yanked version does not count. The newest version of each tag stays too, and so does all
// that pip and uv need to install each project, and each wheel that stays, wherever they can now.
Strings plan_prune(const Projects& projects, uint64_t keep);

}  // namespace wheelyard::publish
