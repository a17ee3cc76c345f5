#pragma once

#include <string_view>

namespace wheelyard::zip {

// Whether deflate would gain under 1% on these bytes, as on the compressed GPU code that fills most of a CUDA library.
// Telling takes a twentieth of the time that trying does.
bool is_noise(std::string_view bytes);

}  // namespace wheelyard::zip
