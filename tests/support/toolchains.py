"""Projects and caches for tests of `build.toolchain` and `build.python-from`."""

import re
import zipfile

from support.programs import DEV_CACHE, run
from support.stacks import Stack, write

X86, ARM = "manylinux_x86_64", "manylinux_aarch64"

# Each part needs a libstdc++ newer than GCC 8's when it is linked in the usual way. The locale's facets and the error
# categories are state that the module must share with the system's runtime.
MODERN_CPP = r"""
#include <Python.h>

#include <charconv>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <locale>
#include <mutex>
#include <sstream>
#include <thread>

struct Grouped : std::numpunct<char> {
  char do_thousands_sep() const override { return '_'; }
  std::string do_grouping() const override { return "\3"; }
};

static std::string describe() {
  std::mutex mutex;
  std::condition_variable changed;
  std::exception_ptr thrown;
  std::jthread worker([&] {
    try {
      static_cast<void>(std::filesystem::file_size("/no/such/file"));
    } catch (...) {
      std::scoped_lock lock(mutex);
      thrown = std::current_exception();
      changed.notify_one();
    }
  });
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return bool(thrown); });
  std::stringstream text;
  text.imbue(std::locale(std::locale::classic(), new Grouped));
  try {
    std::rethrow_exception(thrown);
  } catch (const std::filesystem::filesystem_error& error) {
    text << error.path1().filename() << " " << (error.code() == std::errc::no_such_file_or_directory);
  }
  text << " " << 1234567 << " " << std::use_facet<std::numpunct<char>>(text.getloc()).thousands_sep();
  char digits[32];
  text << " " << std::string(digits, std::to_chars(digits, digits + sizeof digits, 0.25).ptr);
  std::cout << "from " << __FILE__ << std::endl;
  return text.str();
}

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "modern"};

PyMODINIT_FUNC PyInit_modern() {
  PyObject* module = PyModule_Create(&definition);
  const std::string text = describe();
  if (text == "\"file\" 1 1_234_567 _ 0.25") return module;
  return PyErr_Format(PyExc_ImportError, "wrong result: %s", text.c_str());
}
"""

BACK_ENDS = {
    "setuptools": (
        '["setuptools"]',
        "setuptools.build_meta",
        "setup.py",
        """
        from setuptools import Extension, setup
        flags = ["-std=c++20", "-g", "-O0"]
        setup(packages=[], ext_modules=[Extension("modern", ["modern.cpp"], extra_compile_args=flags)])
        """,
    ),
    "scikit-build-core": (
        '["scikit-build-core"]',
        "scikit_build_core.build",
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.21)
        project(modern CXX)
        set(CMAKE_CXX_STANDARD 20)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        find_package(Threads REQUIRED)
        include(CheckCXXSourceRuns)
        check_cxx_source_runs("int main() {}" PROGRAMS_RUN)
        find_library(YAML yaml)
        if(NOT PROGRAMS_RUN OR YAML)
          message(FATAL_ERROR "programs run: ${PROGRAMS_RUN}; the host's libyaml: ${YAML}")
        endif()
        python_add_library(modern MODULE modern.cpp WITH_SOABI)
        target_compile_options(modern PRIVATE -O0)
        target_link_libraries(modern PRIVATE Threads::Threads)
        install(TARGETS modern DESTINATION .)
        """,
    ),
    # With ninja among the requirements, an emulated environment has a program of its own architecture.
    "meson-python": (
        '["meson-python", "ninja"]',
        "mesonpy",
        "meson.build",
        """
        project('modern', 'cpp', default_options: ['cpp_std=c++20'])
        assert(meson.get_compiler('cpp').run('int main() {}').returncode() == 0)
        python = import('python').find_installation(pure: false)
        python.extension_module(
          'modern', 'modern.cpp', cpp_args: ['-O0', '-g'], dependencies: dependency('threads'), install: true)
        """,
    ),
}


def cache_with_downloads(folder):
    """An empty cache but for the downloads, which stay in the development cache."""
    downloads = DEV_CACHE / "toolchain-downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "downloads").symlink_to(downloads)
    return folder


def modern_stack(folder, cache, back_end="setuptools", platform=X86, toolchain="manylinux_2_28", more=""):
    """A stack of one C++20 module, which checks its own results when it is imported."""
    requires, name, build_file, text = BACK_ENDS[back_end]
    project = folder / "modern"
    write(
        project / "pyproject.toml",
        f'[build-system]\nrequires = {requires}\nbuild-backend = "{name}"\n[project]\nname = "modern"\nversion = "1"\n',
    )
    write(project / build_file, text)
    write(project / "modern.cpp", MODERN_CPP)
    stack = Stack(folder).file(f"""
        matrix = {{ python = ["3.12"], platform = ["{platform}"] }}
        build = {{ toolchain = "{toolchain}", python-from = "conda-forge" }}
        [package.modern]
        path = "modern"
        test.imports = ["modern"]
        {more}
        """)
    stack.env["WHEELYARD_CACHE_DIR"] = cache
    return stack


def glibc_by_auditwheel(wheel):
    """The minor version of the oldest glibc that auditwheel finds the wheel fit for."""
    shown = " ".join(run("auditwheel", "show", wheel).stdout.split())
    return int(re.search(r'platform tag: "manylinux_2_(\d+)_', shown)[1])


def members_that_name(wheel, *folders):
    with zipfile.ZipFile(wheel) as archive:
        return [name for name in archive.namelist() if any(bytes(each) in archive.read(name) for each in folders)]
