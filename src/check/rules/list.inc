// The rules, in the order of their findings: the function, and its public name, which must never change.

// The wheel's form and metadata.
WHEELYARD_RULE(archive_structure, "bad-archive")
WHEELYARD_RULE(malformed_member, "malformed-member")
WHEELYARD_RULE(consistent_names, "name-mismatch")
WHEELYARD_RULE(record_matches, "record-mismatch")
WHEELYARD_RULE(true_tags, "false-tag")

// What an installer makes of its files.
WHEELYARD_RULE(bad_metadata, "bad-metadata")
WHEELYARD_RULE(bad_script_entry, "bad-script-entry")
WHEELYARD_RULE(data_folder, "data-folder")
WHEELYARD_RULE(bad_file_name, "bad-file-name")
WHEELYARD_RULE(path_clash, "path-clash")
WHEELYARD_RULE(symbolic_link, "symbolic-link")
WHEELYARD_RULE(stray_file, "stray-file")
WHEELYARD_RULE(not_a_library, "not-a-library")
WHEELYARD_RULE(lfs_pointer, "lfs-pointer")
WHEELYARD_RULE(executable_bit, "executable-bit")
WHEELYARD_RULE(missing_interpreter, "missing-interpreter")

// The wheels of a set, and their requirements.
WHEELYARD_RULE(compatible_requirements, "conflicting-requirement")
WHEELYARD_RULE(unrequired_provider, "unrequired-provider")
WHEELYARD_RULE(provider_python, "provider-python")
WHEELYARD_RULE(release_metadata, "release-metadata")
WHEELYARD_RULE(loose_pin, "loose-pin")
WHEELYARD_RULE(torch_floor, "torch-floor")
WHEELYARD_RULE(changed_layout, "changed-layout")
WHEELYARD_RULE(numpy_abi, "numpy-abi")
WHEELYARD_RULE(binding_abi, "binding-abi")
WHEELYARD_RULE(runtime_versions, "runtime-versions")
WHEELYARD_RULE(file_collision, "file-collision")
WHEELYARD_RULE(soname_collision, "soname-collision")

// How each binary was built.
WHEELYARD_RULE(segment_alignment, "segment-alignment")
WHEELYARD_RULE(executable_stack, "executable-stack")
WHEELYARD_RULE(instruction_set, "instruction-set")
WHEELYARD_RULE(system_symbol_versions, "system-symbol-version")
WHEELYARD_RULE(libc_symbol, "libc-symbol")
WHEELYARD_RULE(not_loadable, "not-loadable")
WHEELYARD_RULE(bad_relocation, "bad-relocation")
WHEELYARD_RULE(text_relocation, "text-relocation")
WHEELYARD_RULE(static_tls, "static-tls")
WHEELYARD_RULE(page_size, "page-size")
WHEELYARD_RULE(kernel_version, "kernel-version")
WHEELYARD_RULE(cpu_features, "cpu-features")
WHEELYARD_RULE(fast_math, "fast-math")
WHEELYARD_RULE(static_cxx_runtime, "static-cxx-runtime")
WHEELYARD_RULE(sanitizer_build, "sanitizer-build")

// Python's ABI.
WHEELYARD_RULE(python_tag, "python-tag")
WHEELYARD_RULE(requires_python, "requires-python")
WHEELYARD_RULE(missing_module, "missing-module")
WHEELYARD_RULE(module_suffix, "module-suffix")
WHEELYARD_RULE(module_entry_point, "module-entry-point")
WHEELYARD_RULE(python_dll, "python-dll")
WHEELYARD_RULE(python_symbol, "python-symbol")
WHEELYARD_RULE(stable_abi, "stable-abi")
WHEELYARD_RULE(free_threading, "free-threading")
WHEELYARD_RULE(untagged_abi, "untagged-abi")
WHEELYARD_RULE(python_bytecode, "python-bytecode")
WHEELYARD_RULE(libpython_link, "libpython-link")

// Windows and macOS.
WHEELYARD_RULE(module_architecture, "module-architecture")
WHEELYARD_RULE(library_architecture, "library-architecture")
WHEELYARD_RULE(refused_header, "refused-header")
WHEELYARD_RULE(old_msvc_runtime, "old-msvc-runtime")
WHEELYARD_RULE(debug_msvc_runtime, "debug-msvc-runtime")
WHEELYARD_RULE(confined_dll_search, "confined-dll-search")
WHEELYARD_RULE(repeated_rpath, "repeated-rpath")
WHEELYARD_RULE(invalid_signature, "invalid-signature")
WHEELYARD_RULE(other_apple_system, "other-apple-system")
WHEELYARD_RULE(old_dylib, "old-dylib")

// Device code, and size.
WHEELYARD_RULE(no_device_code, "no-device-code")
WHEELYARD_RULE(missing_target, "missing-target")
WHEELYARD_RULE(partial_target, "partial-target")
WHEELYARD_RULE(unverified_target, "unverified-target")
WHEELYARD_RULE(size_budget, "max-size")

// The libraries that the binaries need.
WHEELYARD_RULE(missing_library, "missing-library")
WHEELYARD_RULE(unreachable_library, "unreachable-library")
WHEELYARD_RULE(renamed_companion, "renamed-companion")

// The symbols that they take from those.
WHEELYARD_RULE(library_symbol_versions, "library-symbol-version")
WHEELYARD_RULE(undefined_symbol, "undefined-symbol")
