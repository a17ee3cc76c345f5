# Linking for the release wheel, whose libraries come from the conda prefix WHEELYARD_BUNDLE.

# The C++ standard library is linked statically, so no dependency that is written in C++ can be a shared library.
target_link_libraries(formatting INTERFACE fmt::fmt-header-only)
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-static-libstdc++ -static-libgcc -L${WHEELYARD_BUNDLE}/lib
                 LINKER:--gc-sections,--as-needed,--disable-new-dtags,-rpath-link,${WHEELYARD_BUNDLE}/lib)

# The shared libarchive would bring LZO, which is under the GPL, for a format that is never read.
target_include_directories(archives SYSTEM INTERFACE ${LibArchive_INCLUDE_DIRS})
target_link_libraries(archives INTERFACE ${WHEELYARD_BUNDLE}/lib/libarchive.a bz2 lzma zstd z iconv OpenSSL::Crypto)

# auditwheel mistakes zlib-ng's symbol versions, ZLIB_NG_*, for unknown ones of zlib, and would reject the tag. So the
# program is linked against a stub that has the library's name and functions, and no versions.
function(wheelyard_link_zlib_ng_without_versions target)
  execute_process(COMMAND ${CMAKE_NM} -D --defined-only ${WHEELYARD_BUNDLE}/lib/libz-ng.so.2
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "zng_[A-Za-z0-9_]+" functions "${listing}")
  list(REMOVE_DUPLICATES functions)
  list(JOIN functions "() {}\nvoid " definitions)
  set(stub ${CMAKE_BINARY_DIR}/libzlib-ng-stub)
  file(WRITE ${stub}.cpp "extern \"C\" {\nvoid ${definitions}() {}\n}\n")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -shared -fPIC -nostdlib -Wl,-soname,libz-ng.so.2 ${stub}.cpp -o ${stub}.so
                  COMMAND_ERROR_IS_FATAL ANY)
  target_link_libraries(${target} INTERFACE ${stub}.so)
endfunction()

# The conda packages that end up inside the program, and whose licences go with it.
set(linked_in cli11 fmt howardhinnant_date libarchive nlohmann_json tomlplusplus utfcpp)
