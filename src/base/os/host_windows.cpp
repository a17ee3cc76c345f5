#include <fcntl.h>
#include <io.h>

#include <cstdio>
#include <cstdlib>
#include <span>

#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/os/windows.hpp"
// After windows.h, which it needs.
#include <shellapi.h>

namespace wheelyard {
namespace {

// Windows has no `env`, and what `set` prints cannot be parsed if a value has a line break. So wheelyard runs itself
// with this flag instead.
constexpr const char* dump_flag = "--internal-print-variables";

[[noreturn]] void dump_variables() {
  for (const auto& [name, value] : windows::all_variables()) {
    const std::string entry = name + "=" + value;
    std::fwrite(entry.c_str(), 1, entry.size() + 1, stdout);
  }
  std::exit(0);
}

void prepare_console() {
  for (std::FILE* stream : {stdout, stderr}) ::_setmode(::_fileno(stream), _O_BINARY);
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    DWORD mode = 0;
    if (::GetConsoleMode(::GetStdHandle(stream), &mode) == 0) continue;
    ::SetConsoleMode(::GetStdHandle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  // The code page belongs to the console, and outlives this program.
  static const UINT outer_page = ::GetConsoleOutputCP();
  if (::SetConsoleOutputCP(CP_UTF8) != 0) std::atexit([] { ::SetConsoleOutputCP(outer_page); });
}

}  // namespace

Strings start_program(int /*argc*/, char** /*argv*/) {
  prepare_console();
  // A program that lacks a DLL must fail rather than show a dialog. Children inherit this.
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  int count = 0;
  wchar_t** words = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  Strings arguments;
  for (const wchar_t* word : std::span(words, count)) arguments.push_back(windows::narrow(word));
  ::LocalFree(static_cast<void*>(words));
  if (count == 2 && arguments[1] == dump_flag) dump_variables();
  return arguments;
}

Strings variables_dump_command() {
  const auto own_path = [](wchar_t* buffer, DWORD size) { return ::GetModuleFileNameW(nullptr, buffer, size); };
  return {windows::narrow(windows::fetch_text(own_path)), dump_flag};
}

const Host& this_host() {
  static const Host host = [] {
    // The variable PROCESSOR_ARCHITECTURE, and GetNativeSystemInfo, give the emulated architecture, not the real one.
    wchar_t arch[16] = L"AMD64";  // NOLINT(modernize-avoid-c-arrays)
    DWORD size = sizeof arch;
    ::RegGetValueW(HKEY_LOCAL_MACHINE, LR"(SYSTEM\CurrentControlSet\Control\Session Manager\Environment)",
                   L"PROCESSOR_ARCHITECTURE", RRF_RT_REG_SZ, nullptr, arch, &size);
    return Host{.system = "win", .arch = to_lower(windows::narrow(arch)), .name = get_env("COMPUTERNAME").value_or("")};
  }();
  return host;
}

unsigned owning_group(const std::filesystem::path& /*path*/) {
  return 0;
}

Strings registered_pythons() {
  Strings folders;
  const auto subkeys = [](HKEY hive, const std::wstring& path) {
    std::vector<std::wstring> paths;
    HKEY key = nullptr;
    if (::RegOpenKeyExW(hive, path.c_str(), 0, KEY_READ, &key) != ERROR_SUCCESS) return paths;
    std::wstring name(256, L'\0');
    for (DWORD i = 0; ::RegEnumKeyW(key, i, name.data(), name.size()) == ERROR_SUCCESS; ++i) {
      paths.push_back(path + L"\\" + name.substr(0, name.find(L'\0')));
    }
    ::RegCloseKey(key);
    return paths;
  };
  for (const auto& [hive, top] : {std::pair(HKEY_CURRENT_USER, LR"(Software\Python)"),
                                  {HKEY_LOCAL_MACHINE, LR"(Software\Python)"},
                                  {HKEY_LOCAL_MACHINE, LR"(Software\WOW6432Node\Python)"}}) {
    for (const std::wstring& company : subkeys(hive, top)) {
      for (const std::wstring& tag : subkeys(hive, company)) {
        std::wstring folder(4096, L'\0');
        DWORD size = folder.size() * sizeof(wchar_t);
        if (::RegGetValueW(hive, (tag + L"\\InstallPath").c_str(), nullptr, RRF_RT_REG_SZ, nullptr, folder.data(),
                           &size) == ERROR_SUCCESS) {
          add_unique(folders, windows::narrow(folder.substr(0, folder.find(L'\0'))));
        }
      }
    }
  }
  return folders;
}

}  // namespace wheelyard
