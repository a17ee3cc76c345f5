#include "environment/machine/saved_image.hpp"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/error.hpp"
#include "base/io/console.hpp"
#include "base/io/hash.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"

namespace wheelyard::environment {
namespace {

constexpr const char* saved_image_prefix = "localhost/wheelyard-after-setup:";

void remove_saved_image(const Engine& engine, const std::string& name) noexcept {
  try {
    run_process({.argv = engine.command({"rmi", name}), .time_limit = std::chrono::minutes(5), .is_cleanup = true});
  } catch (const std::exception& error) {
    console::warning(error.what());
  }
}

}  // namespace

std::string container_name_for(const fs::path& scratch) {
  return "wheelyard-" + sha256_hex(this_host().name + "\n" + scratch.string()).substr(0, 16);
}

// Each run has names of its own, so that the exit handler of one cannot remove the image of the next.
SavedImage::SavedImage(Engine engine, const fs::path& scratch, Log& log)
    : engine_(std::move(engine)),
      name_(saved_image_prefix + sha256_hex(container_name_for(scratch) + std::to_string(unix_now_ms())).substr(0, 16)),
      trace_({saved_image_trace, engine_.name + " " + name_}),
      // Exit handlers run side by side, and this one succeeds only after those that remove the containers.
      removal_if_killed_(fmt::format("for wait in 1 1 2 4 8 0; do {} && break; sleep $wait; done",
                                     command_line(engine_.command({"rmi", name_})))) {
  // Nothing runs in the container now, and a rootless engine may be unable to pause it.
  const Strings argv = engine_.command({"commit", "--pause=false", container_name_for(scratch), name_});
  log.line("$ " + command_line(argv));
  try {
    run_checked({.argv = argv});
  } catch (...) {
    remove_saved_image(engine_, name_);
    throw;
  }
}

SavedImage::~SavedImage() {
  remove_saved_image(engine_, name_);
}

void remove_left_image(const std::string& trace) {
  const Strings words = split(trace, ' ');
  if (words.size() != 2 || !glob_match(saved_image_prefix + std::string(16, '?'), words[1])) return;
  try {
    remove_saved_image(find_engine(words[0]), words[1]);
  } catch (const Error& error) {
    console::warning(fmt::format("cannot remove the image {}: {}", words[1], error.what()));
  }
}

}  // namespace wheelyard::environment
