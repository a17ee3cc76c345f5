#include <string>

#include "base/os/own_program.hpp"
#include "base/os/windows.hpp"

namespace wheelyard::os {

std::filesystem::path own_program() {
  std::wstring path(32768, L'\0');
  path.resize(::GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return path;
}

}  // namespace wheelyard::os
