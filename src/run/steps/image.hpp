#pragma once

// The image stage: builds a container image from its recipe in the stack file, and may push it.

#include "run/steps/step.hpp"

namespace wheelyard::run {

struct ImageArgs {
  const StepArgs& step;
  const stack::Step& user;  // a build or test that names the image
  bool may_push;
};

struct ImageResult {
  report::ImageRecord image;
  bool was_there = false;
  Strings pushed;  // the name with its digest
};

ImageResult run_image(const ImageArgs& args);

}  // namespace wheelyard::run
