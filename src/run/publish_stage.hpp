#pragma once

#include <optional>

#include "run/context.hpp"

namespace wheelyard::run {

// Publishes one cell to one destination, if that is due and the cell has passed.
void publish_step(StepContext& step);

// Adds a line for each destination with a `url` that the run has published to.
void add_published_install_lines(const RunContext& run, report::RunRecord& record);

// The latest lock that these cells have all published with, from the first destination that has one. With
// `only_folders`, nothing is asked of the network.
std::optional<std::string> published_lock(const stack::Stack& stack, const std::vector<stack::Cell>& cells,
                                          bool only_folders);

// On GitHub or GitLab. Such a run neither publishes nor writes the shared cache.
bool is_pull_request();

}  // namespace wheelyard::run
