# What `cmake --install` and a wheel hold. A wheel's scripts go to PREFIX/bin and its data to PREFIX, so the layouts match.
if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(shared_data ${SKBUILD_DATA_DIR}/share)
else()
  include(GNUInstallDirs)
  set(programs ${CMAKE_INSTALL_BINDIR})
  set(shared_data ${CMAKE_INSTALL_DATADIR})
endif()
install(TARGETS wheelyard DESTINATION ${programs})
install(FILES src/cli/data/completion.bash DESTINATION ${shared_data}/bash-completion/completions RENAME wheelyard)
install(FILES src/cli/data/completion.zsh DESTINATION ${shared_data}/zsh/site-functions RENAME _wheelyard)

if(NOT WHEELYARD_BUNDLE)
  # Libraries from conda or Homebrew are in no folder that the loader searches.
  set_target_properties(wheelyard PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  return()
endif()
if(NOT SKBUILD)
  message(FATAL_ERROR "WHEELYARD_BUNDLE is for building a wheel: run `wheelyard run`")
endif()

# Libraries that a repair bundles land in site-packages, which a command reaches only through a launcher in Python.
# These go beside bin/ instead, so the program starts by itself. The second entry is the same folder inside the wheel,
# where auditwheel looks.
set_target_properties(wheelyard PROPERTIES INSTALL_RPATH "$ORIGIN/../libexec/wheelyard;$ORIGIN/../data/libexec/wheelyard")
find_package(Python REQUIRED COMPONENTS Interpreter)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  [[${Python_EXECUTABLE}]] [[${CMAKE_SOURCE_DIR}/tools/release/bundle.py]] [[$<TARGET_FILE:wheelyard>]]
  --prefix [[${WHEELYARD_BUNDLE}]] --strip [[${CMAKE_STRIP}]] --libraries [[${SKBUILD_DATA_DIR}/libexec/wheelyard]]
  --licences [[${SKBUILD_METADATA_DIR}/licenses/bundled]] --linked-in ${linked_in})")
