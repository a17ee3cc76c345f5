cmake_minimum_required(VERSION 3.25)
project(wheelyard LANGUAGES CXX)

# pyproject.toml is the one place that states the version.
file(STRINGS pyproject.toml WHEELYARD_VERSION REGEX "^version = " LIMIT_COUNT 1)
string(REGEX REPLACE "^version = \"(.+)\".*" "\\1" WHEELYARD_VERSION "${WHEELYARD_VERSION}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)

option(WHEELYARD_TESTS "Build the unit tests" OFF)
option(WHEELYARD_FUZZ "Link the fuzz targets with libFuzzer (needs Clang)" OFF)
option(WHEELYARD_WERROR "Treat warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile each layer as one file" ON)
set(WHEELYARD_BUNDLE "" CACHE PATH "A conda prefix whose libraries go into the wheel")
if(NOT CMAKE_BUILD_TYPE AND NOT WHEELYARD_TESTS)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
# A unity build compiles each layer as one file, so heavy headers are parsed once per layer.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${WHEELYARD_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 to 14 raise these falsely inside the standard library when optimising, or on every unity file.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage -Wno-stringop-overflow
                      -Wno-stringop-overread -Wno-array-bounds $<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Clang 19 raises this inside libstdc++ 12's std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
endif()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)
if(WIN32 AND CMAKE_CROSSCOMPILING)
  include(WindowsLibraries)
else()
  include(Dependencies)
endif()
if(WIN32)
  enable_language(RC)
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX NOGDI)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wa,-mbig-obj>)
endif()
include(Layer)

# Bottom row first: a layer links only to layers above it in this list.
wheelyard_layer(base PUBLIC formatting nlohmann_json::nlohmann_json Threads::Threads PRIVATE OpenSSL::Crypto CURL::libcurl archives)
wheelyard_layer(packaging PUBLIC base PRIVATE tomlplusplus::tomlplusplus)
wheelyard_layer(zip PUBLIC base PRIVATE PkgConfig::libdeflate inflaters)
wheelyard_layer(binary PUBLIC base)
wheelyard_layer(wheel PUBLIC zip binary packaging)
wheelyard_layer(audit PUBLIC wheel)
wheelyard_layer(repair PUBLIC audit)
wheelyard_layer(stack PUBLIC base packaging PRIVATE tomlplusplus::tomlplusplus)
wheelyard_layer(source PUBLIC wheel)
wheelyard_layer(environment PUBLIC wheel)
wheelyard_layer(publish PUBLIC audit PRIVATE archives PkgConfig::libzstd)
wheelyard_layer(report PUBLIC audit stack)
wheelyard_layer(ci PUBLIC report stack)
wheelyard_layer(run PUBLIC report stack source environment publish repair)
include(Program)
include(Install)

# These layers spend their time waiting for other programs, and compile a third quicker with less optimisation.
foreach(target IN ITEMS source environment publish report ci wheelyard)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

if(WHEELYARD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
