"""Appended to a conda Python's sysconfig data. Removes the flags that point an extension's build into its prefix."""


def _remove_prefix_flags(variables: "dict[str, str]") -> None:
    flags = ("-B ", "-isystem ", "-I", "-L", "-Wl,-rpath,", "-Wl,-rpath-link,")
    folders = ("compiler_compat", "share/python_compiler_compat", "include", "lib")
    for name in ("CC", "CXX", "CFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED", "LDCXXSHARED", "BLDSHARED"):
        if name not in variables:
            continue
        value = f" {variables[name]} "
        for words in (f" {flag}{variables['prefix']}/{folder} " for flag in flags for folder in folders):
            while words in value:
                value = value.replace(words, " ")
        variables[name] = value.strip()


_remove_prefix_flags(globals()["build_time_vars"])
