#pragma once

// Sums up a wheel that has been scanned with its device code and all its symbols.

#include "audit/providers/package.hpp"
#include "audit/torch/torch_floor.hpp"
#include "report/inspection.hpp"

namespace wheelyard::report {

// `providers` are searched for PyTorch.
Inspection inspect(const wheel::Contents& contents, const audit::Packages& providers);

// With only as many files as a report shows, so that the record of a large matrix stays small.
Inspection abridged(Inspection inspection);

// Each fatbin or bundle of a file, with its entries and their places.
Json containers_json(const binary::device::DeviceCode& code);

std::vector<UnstableTorchFile> unstable_torch_files(const audit::TorchFloor& floor);

}  // namespace wheelyard::report
