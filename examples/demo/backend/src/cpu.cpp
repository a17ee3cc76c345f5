#include <Python.h>

#include "yard_runtime.h"

namespace {

yard::Vector scale_on_cpu(const yard::Vector& values, double factor) {
  yard::Vector result = values;
  for (double& value : result) value *= factor;
  return result;
}

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  yard::register_device("cpu", scale_on_cpu);
  return PyModule_Create(&definition);
}
