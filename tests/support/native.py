"""Compiling tiny native fixtures, and reading binaries with binutils, independently of wheelyard."""

import hashlib
import re
import sys
import sysconfig
from pathlib import Path

from support.programs import run, wheelyard
from support.wheels import make_wheel, only_wheel

PYTHON_TAG = "cp{0}{1}-cp{0}{1}".format(*sys.version_info)
LINUX_TAG = f"{PYTHON_TAG}-linux_x86_64"

A = "int a(void) { return 42; }"
MODULE = """
#include <Python.h>
{declarations}
static PyObject* value(PyObject* self, PyObject* args) {{ return PyLong_FromLong({expression}); }}
static PyMethodDef methods[] = {{{{"value", value, METH_NOARGS, NULL}}, {{NULL}}}};
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}", NULL, -1, methods}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&module); }}
"""


def compile_source(path, source, *flags, compiler="gcc", language="c"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-x", language, "-", "-x", "none", "-o", path, "-Wl,--no-as-needed", *flags, input=source)
    return path


def library(path, source, *flags, soname=None, **options):
    """A shared library whose SONAME is its file name, unless given; False means none."""
    naming = [] if soname is False else [f"-Wl,-soname,{soname or Path(path).name}"]
    return compile_source(path, source, "-shared", "-fPIC", *naming, *flags, **options)


def extension(path, declarations, expression, *flags, **options):
    """A real extension module whose value() returns the expression."""
    source = MODULE.format(name=Path(path).name.split(".")[0], declarations=declarations, expression=expression)
    return library(path, source, "-I", sysconfig.get_paths()["include"], *flags, soname=False, **options)


def chain(folder):
    """e -> liba.so.5 -> libb.so.2, with the libraries in folder/lib. e.value() is 42."""
    b = library(folder / "lib/libb.so.2.1", "int b(void) { return 40; }", soname="libb.so.2")
    (folder / "lib/libb.so.2").symlink_to(b.name)
    a = library(folder / "lib/liba.so.5", "int b(void); int a(void) { return b() + 2; }", b)
    return extension(folder / "e.so", "int a(void);", "a()", a)


def binary_wheel(folder, files, tag=LINUX_TAG, **options):
    return make_wheel(folder, files, tag=tag, **options)


def repair(wheel, *flags, libraries=None, env=None):
    """Repairs into a new folder beside the wheel, and returns the result and the messages."""
    out = wheel.parent / f"out{len(list(wheel.parent.glob('out*')))}"
    result = wheelyard("repair", wheel, "-w", out, *flags, env={"LD_LIBRARY_PATH": libraries, **(env or {})})
    return only_wheel(out), result.stderr


def value_of(site, module="demo.e"):
    """Imports the module in a new interpreter, with the real loader."""
    return int(run(sys.executable, "-c", f"import {module} as m; print(m.value())", cwd=site).stdout)


def dynamic_section(path):
    """The named entries, as {"NEEDED": [...], "RPATH": [...]}."""
    entries = {}
    for tag, value in re.findall(r"\((\w+)\) +[\w ]+: \[(.*)\]", run("readelf", "-dW", path).stdout):
        entries.setdefault(tag, []).append(value)
    return entries


def graft_name(path):
    stem, rest = path.name.split(".", 1)
    return f"{stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}.{rest}"


def install(folder, *wheels):
    run("uv", "venv", "-q", "--python", sys.executable, folder)
    run("uv", "pip", "install", "-q", "--python", folder / "bin/python", "--no-index", *wheels)
    return next(folder.glob("lib/python*/site-packages"))


def uses_a(folder, *flags, name="e"):
    """A module whose value() is that of the function in A."""
    return extension(folder / f"{name}.so", "int a(void);", "a()", *flags)
