#pragma once

#include "run/step_environment.hpp"

namespace wheelyard::run {

void image_step(StepContext& step);
void build_step(StepContext& step);
void repair_step(StepContext& step);
void check_step(StepContext& step);
void test_step(StepContext& step);

// These stand in for a build: of a `wheel` source, and of a run that does not build.
void take_step(StepContext& step);
void handover_step(StepContext& step);

// How the environment of the step's unit is set up for its build, and for one of its tests.
StepEnvironment::Options build_site_options(StepContext& step);
StepEnvironment::Options test_site_options(StepContext& step, const stack::Test& test);

// A hint of the commands `repair` and `check`, with the keys of the stack file in place of their flags.
std::string in_stack_file_terms(std::string hint);

// Whether the unit's build folder still holds the build that made this wheel.
bool has_build_tree(const StepContext& step, const cache::CacheEntry& built);

}  // namespace wheelyard::run
