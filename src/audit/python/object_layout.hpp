#pragma once

// Evidence of the layout of objects that a module was compiled for: that of Pythons with the GIL, or that of
// free-threaded ones. Py_DECREF and PyObject_HEAD_INIT are macros, so both leave their marks in the binary.

#include "audit/python/extensions.hpp"

namespace wheelyard::audit {

// Whether it imports a function that only the headers of a free-threaded Python lead to.
bool uses_free_threading(const Extension& file);
// Whether it has the inline Py_DECREF of Pythons with the GIL.
bool counts_references_for_gil(const Extension& file);
// False proves that it has no static PyModuleDef for a free-threaded Python. True proves nothing, because other data
// may look like one. It reads the file again.
bool may_hold_free_threaded_object(const wheel::Contents& contents, const Extension& file);

}  // namespace wheelyard::audit
