# The program. Each src/cli/<name>_command.cpp defines add_<name>_command, and is listed in "cli/commands.inc".
file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/src/cli/*.cpp)
set(commands "")
foreach(path IN LISTS cli_sources)
  if(path MATCHES "/([a-z_]+)_command\\.cpp$")
    string(APPEND commands "WHEELYARD_COMMAND(add_${CMAKE_MATCH_1}_command)\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT generated/cli/commands.inc CONTENT "${commands}")

wheelyard_layer(cli PUBLIC CLI11::CLI11)
add_executable(wheelyard ${CMAKE_SOURCE_DIR}/src/main.cpp)
target_link_libraries(wheelyard PRIVATE cli)
if(WIN32)
  target_sources(wheelyard PRIVATE ${CMAKE_SOURCE_DIR}/cmake/windows.rc)
  # MinGW's run-time libraries are linked in, and threads get the stack that they have on Linux.
  target_link_options(wheelyard PRIVATE -static -Wl,--stack,8388608)
  # See src/base/os/utf8_windows.cpp.
  target_link_options(wheelyard PRIVATE -Wl,--wrap=mbrtowc,--undefined=__wrap_mbrtowc)
endif()
set_source_files_properties(src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS WHEELYARD_VERSION="${WHEELYARD_VERSION}")
