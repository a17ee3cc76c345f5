// An operator that uses only PyTorch's stable headers.

#include <Python.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::stable::Tensor;

Tensor running_sum(Tensor input) {
  STD_TORCH_CHECK(input.dim() == 1 && input.is_contiguous(), "running_sum takes a contiguous vector");
  Tensor output = torch::stable::empty_like(input);
  const float* from = input.const_data_ptr<float>();
  float* to = output.mutable_data_ptr<float>();
  float sum = 0;
  for (int64_t i = 0; i < input.numel(); ++i) to[i] = sum += from[i];
  return output;
}

STABLE_TORCH_LIBRARY(stable_ops, library) {
  library.def("running_sum(Tensor input) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(stable_ops, CPU, library) {
  library.impl("running_sum", TORCH_BOX(&running_sum));
}

// Importing this empty module registers the operator.
PyMODINIT_FUNC PyInit__ops() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ops", nullptr, -1};
  return PyModule_Create(&definition);
}
