#pragma once

// Why each wheel is in a wheelhouse: which package of which cell passed with it, and beside which other wheels. A
// version cannot tell that, since a rebuild keeps it.

#include <string>
#include <string_view>
#include <vector>

#include "publish/index_file.hpp"

namespace wheelyard::publish {

struct Claim {
  struct Need {
    std::string project;
    std::string identity;
    bool at_run_time = false;  // else only its build used it
  };

  std::string file;
  std::string owner;       // "CELL/PACKAGE"; the same from one run to the next
  std::string stack_file;  // its name; several stacks can share a wheelhouse
  std::string identity;    // of the wheel's content, whatever its build tag
  // The cell's. Both are empty for a wheel that wheelyard 0.1.0 listed, whose needs are not known.
  std::string python;
  std::string platform;
  std::vector<Need> needs;
};
using Claims = std::vector<Claim>;

// The wheels of a wheelhouse at one moment.
struct Shelf {
  Projects projects;
  Claims claims;

  const IndexFile* listed(const std::string& file_name) const;
  // The wheel of the need's project that an installer would put beside the claimed wheel, in the claim's cell.
  const IndexFile* choice_for(const Claim& claim, const Claim::Need& need) const;
  // Empty for null.
  std::string identity_of(const IndexFile* file) const;
};

// The manifest is a list of files, as in an index, with the claims as a further key. Its format is the same as before
// there were claims.
std::string format_manifest(const Shelf& shelf);
Shelf parse_manifest(std::string_view text, std::string_view what);

}  // namespace wheelyard::publish
