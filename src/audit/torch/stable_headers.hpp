#pragma once

// PyTorch's stable ABI is the C functions that a few headers declare AOTI_TORCH_EXPORT. A guard such as
// `#if TORCH_FEATURE_VERSION >= TORCH_VERSION_2_13_0` says since when.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "audit/providers/package.hpp"

namespace wheelyard::audit {

using TorchRelease = std::pair<uint64_t, uint64_t>;  // major and minor
using StableFunctions = std::map<std::string, TorchRelease>;

constexpr TorchRelease first_stable_torch{2, 9};

TorchRelease release_of(const packaging::Version& version);
// As in "2.13".
std::string name_of_release(TorchRelease release);

void add_stable_functions(std::string_view header, StableFunctions& functions);

// Empty if it has none of the headers.
StableFunctions stable_functions_of(const wheel::Wheel& wheel);
StableFunctions stable_functions_of(const Package& torch);

}  // namespace wheelyard::audit
