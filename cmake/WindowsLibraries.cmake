# Dependencies.cmake's targets, for a cross-build to Windows. The C libraries are conda-forge's DLLs, in the environment
# that WHEELYARD_WINDOWS_LIBRARIES names. MinGW cannot link its C++ libraries, so those are the host's, as headers.
set(WHEELYARD_WINDOWS_LIBRARIES "$ENV{WHEELYARD_WINDOWS_LIBRARIES}" CACHE PATH "A conda environment for win-64")
find_package(Threads REQUIRED)

function(wheelyard_windows_library target file)
  if(NOT EXISTS "${WHEELYARD_WINDOWS_LIBRARIES}/Library/lib/${file}")
    message(FATAL_ERROR "WHEELYARD_WINDOWS_LIBRARIES names no environment with ${file}; `./dev build windows` makes one")
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${WHEELYARD_WINDOWS_LIBRARIES}/Library/include")
  target_link_libraries(${target} INTERFACE "${WHEELYARD_WINDOWS_LIBRARIES}/Library/lib/${file}")
endfunction()

# Uses a folder of the host's headers through a link, because the host's include folder also holds glibc's headers.
function(wheelyard_header_library target folder)
  find_path(${folder}_parent ${folder} PATHS /usr/local/include /usr/include NO_DEFAULT_PATH REQUIRED)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/headers)
  file(CREATE_LINK ${${folder}_parent}/${folder} ${CMAKE_BINARY_DIR}/headers/${folder} SYMBOLIC)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${CMAKE_BINARY_DIR}/headers)
  target_compile_definitions(${target} INTERFACE ${ARGN})
endfunction()

wheelyard_windows_library(OpenSSL::Crypto libcrypto.lib)
wheelyard_windows_library(CURL::libcurl libcurl.lib)
wheelyard_windows_library(archives archive.lib)
wheelyard_windows_library(PkgConfig::libdeflate deflate.lib)
wheelyard_windows_library(PkgConfig::liblz4 lz4.lib)
wheelyard_windows_library(PkgConfig::libyaml yaml.lib)
wheelyard_windows_library(PkgConfig::libzstd zstd.lib)
wheelyard_windows_library(inflaters zlib.lib)
wheelyard_header_library(formatting fmt FMT_HEADER_ONLY)
wheelyard_header_library(nlohmann_json::nlohmann_json nlohmann)
wheelyard_header_library(tomlplusplus::tomlplusplus toml++ TOML_ENABLE_WINDOWS_COMPAT=0)
wheelyard_header_library(CLI11::CLI11 CLI)
wheelyard_header_library(dates date)
wheelyard_header_library(unicode utf8cpp)
target_include_directories(unicode INTERFACE ${CMAKE_BINARY_DIR}/headers/utf8cpp)

# libxml2's DLL comes with libarchive, but without headers or an import library. The host's headers describe the same
# functions and structures, and MinGW can link to a DLL directly.
wheelyard_header_library(LibXml2::LibXml2 libxml2)
target_include_directories(LibXml2::LibXml2 INTERFACE ${CMAKE_BINARY_DIR}/headers/libxml2)
target_link_libraries(LibXml2::LibXml2 INTERFACE "${WHEELYARD_WINDOWS_LIBRARIES}/Library/bin/libxml2.dll")

# Windows looks for DLLs beside the program. The universal C run-time library is part of the system.
file(GLOB windows_dlls "${WHEELYARD_WINDOWS_LIBRARIES}/Library/bin/*.dll")
list(FILTER windows_dlls EXCLUDE REGEX "/(api-ms-win-[^/]*|ucrtbase\\.dll)$")
file(COPY ${windows_dlls} DESTINATION ${CMAKE_BINARY_DIR})
