find_package(GTest REQUIRED)

# One program per layer: tests/unit/<layer>/*.cpp becomes <layer>_tests.
add_custom_target(unit_tests)
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true ${CMAKE_CURRENT_SOURCE_DIR}/unit/*)
foreach(folder IN LISTS folders)
  get_filename_component(layer ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_include_directories(${layer}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${layer}_tests PRIVATE ${layer} GTest::gtest_main GTest::gmock)
    add_dependencies(unit_tests ${layer}_tests)
    add_test(NAME ${layer} COMMAND ${layer}_tests --gtest_brief=1)
  endif()
endforeach()

# The splice tests make and judge streams with the libraries themselves.
find_package(ZLIB REQUIRED)
target_link_libraries(zip_tests PRIVATE ZLIB::ZLIB PkgConfig::libdeflate)
