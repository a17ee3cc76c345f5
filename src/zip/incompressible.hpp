#pragma once

// Recognises data that is already compressed, such as the GPU code that fills most of a CUDA library.

#include <string_view>

namespace wheelyard::zip {

// Whether deflate would gain under 1% on these bytes. This test takes a twentieth of the time of compressing them.
bool is_incompressible(std::string_view bytes);

}  // namespace wheelyard::zip
