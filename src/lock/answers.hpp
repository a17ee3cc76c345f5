#pragma once

// Small answers about remote files, kept in the cache so that planning and reruns need not fetch or open them.

#include <optional>
#include <string>

#include "base/io/file.hpp"

namespace wheelyard::lock {

// The outer value is whether the question has been answered, the inner whether there was anything to find.
std::optional<std::optional<std::string>> remembered_answer(const fs::path& cache, const std::string& question);
void remember_answer(const fs::path& cache, const std::string& question, const std::optional<std::string>& answer);

}  // namespace wheelyard::lock
