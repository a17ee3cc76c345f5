#pragma once

// The MD5 of several streams at once.
//
// Content-MD5 is the one checksum that every S3 server compares, and the slowest: each step of MD5 waits for the one
// before, so a stream leaves most of the processor idle. The parts of an upload are separate streams, and eight of
// them side by side in vector registers, or sixteen with AVX2, take about as long as three in turn. OpenSSL has no such
// function.

#include <vector>

#include "base/patch.hpp"

namespace wheelyard::store {

constexpr size_t md5_lane_count = 16;

// The raw digest of each of at most `md5_lane_count` sources.
std::vector<std::string> md5_side_by_side(const std::vector<SliceSource>& sources);

}  // namespace wheelyard::store
