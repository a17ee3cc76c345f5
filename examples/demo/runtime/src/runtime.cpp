#include <map>
#include <stdexcept>

#include "yard_runtime.h"

namespace yard {
namespace {

std::map<std::string, Kernel>& devices() {
  static std::map<std::string, Kernel> registered;
  return registered;
}

}  // namespace

void register_device(const std::string& name, Kernel scale) {
  devices()[name] = scale;
}

Vector scale(const std::string& device, const Vector& values, double factor) {
  const auto found = devices().find(device);
  if (found == devices().end()) throw std::invalid_argument("no back end has registered the device " + device);
  return found->second(values, factor);
}

}  // namespace yard
