#include <Python.h>

#include <exception>

#include "yard_runtime.h"

namespace {

PyObject* scale(PyObject*, PyObject* arguments) {
  const char* device = nullptr;
  PyObject* list = nullptr;
  double factor = 0;
  if (!PyArg_ParseTuple(arguments, "sO!d", &device, &PyList_Type, &list, &factor)) return nullptr;
  yard::Vector values;
  for (Py_ssize_t i = 0; i < PyList_Size(list); ++i) values.push_back(PyFloat_AsDouble(PyList_GetItem(list, i)));
  if (PyErr_Occurred()) return nullptr;
  try {
    values = yard::scale(device, values, factor);
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
  PyObject* result = PyList_New(values.size());
  for (size_t i = 0; result && i < values.size(); ++i) PyList_SetItem(result, i, PyFloat_FromDouble(values[i]));
  return result;
}

PyMethodDef methods[] = {{"scale", scale, METH_VARARGS, "scale(device, values, factor)"}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC PyInit__core() {
  return PyModule_Create(&definition);
}
