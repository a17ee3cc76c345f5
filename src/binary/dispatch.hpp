#pragma once

// Reads or edits a binary of any format: its first bytes decide whether the ELF, PE or Mach-O code gets it.

#include "binary/binary.hpp"  // SHIM: renames-formats.sh moves the declarations here
