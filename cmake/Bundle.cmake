# Linking for the release wheel, whose libraries come from the conda prefix WHEELYARD_BUNDLE.

# The C++ library is linked in, so nothing that is written in C++ can be a shared library.
target_link_libraries(formatting INTERFACE fmt::fmt-header-only)
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-static-libstdc++ -static-libgcc -L${WHEELYARD_BUNDLE}/lib
                 LINKER:--gc-sections,--as-needed,--disable-new-dtags,-rpath-link,${WHEELYARD_BUNDLE}/lib)

# The shared libarchive would bring libxml2, ICU and LZO, for formats that are never read.
target_include_directories(archives SYSTEM INTERFACE ${LibArchive_INCLUDE_DIRS})
target_link_libraries(archives INTERFACE ${WHEELYARD_BUNDLE}/lib/libarchive.a bz2 lzma zstd z iconv OpenSSL::Crypto)

# The conda packages that end up inside the program, and whose licences go with it.
set(linked_in cli11 fmt libarchive nlohmann_json tomlplusplus)
