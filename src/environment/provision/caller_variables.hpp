#pragma once

// What a step needs of the caller's variables in order to work at all. None of it is in a cache key.

#include <string>

#include "environment/machine/container.hpp"

namespace wheelyard::environment {

// The caller's proxy settings, where they can work in the container. Docker passes on only those of its config.json.
Variables proxies_for(const ContainerSpec& container);

// The entry of the caller's LD_LIBRARY_PATH that is the `lib` folder of the host's Python at this path, if that Python
// needs it; otherwise empty. The builds of actions/setup-python do, anywhere but in /opt/hostedtoolcache.
std::string library_folder_of_python(const std::string& python);

}  // namespace wheelyard::environment
