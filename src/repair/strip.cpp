#include "repair/strip.hpp"

#include <span>
#include <utility>

#include "audit/message.hpp"
#include "base/os/system.hpp"
#include "base/process/process.hpp"
#include "binary/dispatch.hpp"

namespace wheelyard::repair {
namespace {

// A wheel can have more binaries than a process may have open files.
class ReopenedFile final : public ByteSource {
 public:
  explicit ReopenedFile(fs::path path) : path_(std::move(path)), size_(InputFile(path_).size()) {}
  uint64_t size() const override { return size_; }
  void read_into(uint64_t offset, std::span<char> out) const override { InputFile(path_).read_into(offset, out); }

 private:
  fs::path path_;
  uint64_t size_;
};

// A script, such as a wrapper, is assumed to do so.
bool strips_arch(const fs::path& program, const std::string& arch) {
  const InputFile file(program);
  return !binary::has_binary_magic(file) ||
         binary::read_binary(file, binary::Exports::python_entry_points).platform.arch == arch;
}

// GNU strip knows only the architecture that it was built for.
std::string find_strip(const std::string& arch) {
  if (const auto chosen = get_env("STRIP")) return *chosen;
  if (const auto native = find_program("strip"); native && strips_arch(*native, arch)) return native->string();
  const std::string triplet =
      arch == "armv7l" ? "arm-linux-gnueabihf" : replace_all(arch, "ppc", "powerpc") + "-linux-gnu";
  for (const std::string& name : {triplet + "-strip", std::string("llvm-strip")}) {
    if (const auto program = find_program(name)) return program->string();
  }
  throw audit::SettingError({audit::Setting::strip, " found no strip program for " + arch},
                            "install binutils for it or llvm-strip, or name one in STRIP");
}

}  // namespace

Stripper::Stripper(const std::string& arch) : program_(find_strip(arch)) {}

std::shared_ptr<const ByteSource> Stripper::strip(const ByteSource& binary) {
  const fs::path path = folder_.path() / std::to_string(count_++);
  write_file_atomic(path, binary);
  try {
    run_checked({.argv = {program_, "-s", path.string()}}, "");
  } catch (const Error& error) {
    throw audit::SettingError(error.what(),
                              {"repair without ", audit::Setting::strip, ", or name another program in STRIP"});
  }
  return std::make_shared<ReopenedFile>(path);
}

}  // namespace wheelyard::repair
