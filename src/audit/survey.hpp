#pragma once

// SHIM

#include "audit/binaries.hpp"
