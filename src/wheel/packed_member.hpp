#pragma once

// What a scan learnt of an undamaged member, in the form that a cache keeps.

#include <optional>
#include <string>

#include "wheel/contents.hpp"

namespace wheelyard::wheel {

std::string pack_member(const Member& member);
// The result has no stream.
std::optional<Member> unpack_member(const zip::Entry& entry, const std::optional<std::string>& bytes);

}  // namespace wheelyard::wheel
