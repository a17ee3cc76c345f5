# Makes src/<name> a library; the other arguments go to target_link_libraries.
#
# Each file under src/<name>/data/ is compiled in: data/a-b.json is declared in the generated header
# "<name>/data/a-b.json.hpp" as the std::string_view wheelyard::<name>::data::a_b_json.
function(wheelyard_layer name)
  set(folder ${CMAKE_SOURCE_DIR}/src/${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    set(sources ${CMAKE_BINARY_DIR}/empty.cpp)
    file(CONFIGURE OUTPUT ${sources} CONTENT "")
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_SOURCE_DIR}/src ${CMAKE_BINARY_DIR}/generated)
  target_link_libraries(${name} ${ARGN})

  file(GLOB data_files CONFIGURE_DEPENDS LIST_DIRECTORIES false ${folder}/data/*)
  foreach(path IN LISTS data_files)
    get_filename_component(file_name ${path} NAME)
    string(MAKE_C_IDENTIFIER ${file_name} identifier)
    file(READ ${path} content)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    configure_file(${CMAKE_SOURCE_DIR}/cmake/data.hpp.in generated/${name}/data/${file_name}.hpp @ONLY)
  endforeach()
endfunction()
