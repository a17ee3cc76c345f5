#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/net/download.hpp"
#include "base/process/process.hpp"
#include "support/errors.hpp"

namespace wheelyard::source {

// A folder in which tests make real repositories with the shell.
class Repositories : public testing::Test {
 protected:
  // `commit FILE TEXT` writes a file and commits everything. Returns the output without its final newline.
  std::string sh(const std::string& script) const {
    const std::string prelude =
        R"sh(commit() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; git add -A; git commit -qm "$2"; }
repo() { git init -qb main "$1"; cd "$1"; }
)sh";
    const Variables variables = {{"GIT_AUTHOR_NAME", "Test"},      {"GIT_AUTHOR_EMAIL", "test@example.org"},
                                 {"GIT_COMMITTER_NAME", "Test"},   {"GIT_COMMITTER_EMAIL", "test@example.org"},
                                 {"GIT_CONFIG_COUNT", "1"},        {"GIT_CONFIG_KEY_0", "protocol.file.allow"},
                                 {"GIT_CONFIG_VALUE_0", "always"}, {"GIT_CONFIG_GLOBAL", "/dev/null"}};
    return std::string(trim(run_checked({.argv = {"sh", "-ec", prelude + script},
                                         .variables = overlay(current_variables(), variables),
                                         .folder = folder_.path()})));
  }
  fs::path at(const std::string& name) const { return folder_.path() / name; }
  FetchOptions options() const { return {.cache = at("cache"), .retries = 0}; }

 private:
  TempDir folder_;
};

}  // namespace wheelyard::source
