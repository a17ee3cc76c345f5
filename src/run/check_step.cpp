#include "run/steps.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::run {

void check_step(StepContext& step) {
  step.announce({});
  const wheel::Wheel wheel(step.run.products.find(step.unit.id()).value().path);
  for (const std::string& fault : wheel::verify(wheel)) step.record.findings.push_back({"error", fault});
  if (!step.record.findings.empty()) throw Error(wheel.file_name() + " is malformed");
}

}  // namespace wheelyard::run
