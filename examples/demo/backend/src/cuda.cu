#include <Python.h>
#include <cuda.h>

#include <memory>
#include <stdexcept>

#include "yard_runtime.h"

namespace {

__global__ void scale_kernel(double* values, size_t count, double factor) {
  const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (i < count) values[i] *= factor;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

yard::Vector scale_on_gpu(const yard::Vector& values, double factor) {
  constexpr unsigned block = 256;
  const size_t bytes = values.size() * sizeof(double);
  double* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(memory, cudaFree);
  check(cudaMemcpy(memory, values.data(), bytes, cudaMemcpyHostToDevice));
  scale_kernel<<<values.size() / block + 1, block>>>(memory, values.size(), factor);
  check(cudaGetLastError());
  yard::Vector result(values.size());
  check(cudaMemcpy(result.data(), memory, bytes, cudaMemcpyDeviceToHost));
  return result;
}

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cuda", nullptr, -1};

}  // namespace

PyMODINIT_FUNC PyInit__cuda() {
  if (cuInit(0) != CUDA_SUCCESS) return PyErr_Format(PyExc_ImportError, "the CUDA driver found no device");
  yard::register_device("cuda", scale_on_gpu);
  return PyModule_Create(&definition);
}
