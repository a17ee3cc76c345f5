#pragma once

// Wheels and build machines whose binaries are only descriptions, for the tests of audit/, check/ and repair/. Those
// layers see a binary through binary::Binary alone, so no compiler is needed.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "audit/graph/build_machine.hpp"
#include "audit/platform_tags.hpp"
#include "base/text/posix_path.hpp"
#include "zip/writer.hpp"

namespace wheelyard::test {

inline const std::string linux_tag = "cp312-cp312-linux_x86_64";
inline const std::string windows_tag = "cp312-cp312-win_amd64";
inline const std::string macos_tag = "cp312-cp312-macosx_11_0_arm64";

// Every fake ELF file needs it, which marks it as built for glibc.
inline const std::string glibc_loader = "ld-linux-x86-64.so.2";

// A file named e.* or f.* is an extension module, and one whose name starts with "tool" is a program.
struct FakeFile {
  std::string path;
  Strings needs;
  std::string search_path;  // RPATH or LC_RPATH, with ":" between entries
  Strings imports;          // "symbol", "symbol@library" or "symbol@library@VERSION"
  Strings exports;          // "symbol" or "symbol@VERSION"
  std::function<void(binary::Binary&)> adjust;
  std::optional<std::string> text;  // for a file that is not a binary
};
using FakeFiles = std::vector<FakeFile>;

inline FakeFile text_file(const std::string& path, const std::string& text = "") {
  return {.path = path, .text = text};
}

inline void as_runpath(binary::Binary& binary) {
  binary.runpath = std::exchange(binary.rpath, std::nullopt);
}

inline binary::Binary fake_binary(const FakeFile& file, binary::Format format) {
  using binary::Format;
  const std::string name = posix::name_of(file.path);
  binary::Binary binary{.loadable = true, .dynamic = true, .needed = file.needs};
  binary.platform.format = format;
  binary.platform.arch = format == Format::elf ? "x86_64" : format == Format::pe ? "amd64" : "arm64";
  if (format == Format::elf) binary.needed.push_back(glibc_loader);
  if (format == Format::elf && !file.search_path.empty()) binary.rpath = file.search_path;
  if (format == Format::macho) binary.run_paths = split(file.search_path, ':');
  if (name.starts_with("e.") || name.starts_with("f.")) {
    binary.exports.push_back({"PyInit_" + name.substr(0, 1), -1, binary::Symbol::Kind::function});
  } else if (name.starts_with("tool")) {
    if (format == Format::elf) binary.interpreter = "/lib64/" + glibc_loader;
    binary.program = format != Format::elf;
  } else if (format != Format::pe) {
    binary.soname = format == Format::elf ? name : "@rpath/" + name;
  }
  const auto symbol = [&](const std::string& text, bool is_import) {
    const size_t at = std::min(text.find('@'), text.size());
    binary::Symbol parsed{text.substr(0, at), -1, binary::Symbol::Kind::function};
    if (at == text.size()) return parsed;
    const std::string rest = text.substr(at + 1);
    const size_t next = std::min(rest.find('@', 1), rest.size());  // a library's name may start with "@rpath"
    parsed.version = static_cast<int>(binary.versions.size());
    binary.versions.push_back(
        is_import ? binary::SymbolVersion{rest.substr(std::min(next + 1, rest.size())), rest.substr(0, next)}
                  : binary::SymbolVersion{rest});
    return parsed;
  };
  for (const std::string& text : file.imports) binary.imports.push_back(symbol(text, true));
  for (const std::string& text : file.exports) binary.exports.push_back(symbol(text, false));
  if (file.adjust) file.adjust(binary);
  return binary;
}

// Version 1.0 of a project, with no RECORD. The content of each binary is its path.
class FakeWheel {
 public:
  FakeWheel(const std::string& tag, FakeFiles files, const Strings& requirements = {},
            const std::string& project = "demo")
      : wheel(write(tag, files, requirements, project)), contents(wheel::scan(wheel, {.threads = 1})) {
    for (size_t i = 0; i < files.size(); ++i) {
      if (files[i].text) continue;
      contents.members[i].binary = std::make_shared<binary::Binary>(fake_binary(files[i], format()));
    }
    package = audit::package_of(contents);
  }

  binary::Format format() const { return wheel::format_of(wheel.name()); }

  TempDir folder;
  wheel::Wheel wheel;
  wheel::Contents contents;
  audit::Package package;

 private:
  fs::path write(const std::string& tag, FakeFiles files, const Strings& requirements,
                 const std::string& project) const {
    std::string metadata = "Metadata-Version: 2.1\nName: " + project + "\nVersion: 1.0\n";
    for (const std::string& requirement : requirements) metadata += "Requires-Dist: " + requirement + "\n";
    files.push_back(text_file(project + "-1.0.dist-info/METADATA", metadata));
    files.push_back(text_file(project + "-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: " + tag + "\n"));
    fs::path path = folder.path() / (project + "-1.0-" + tag + ".whl");
    AtomicFile out(path);
    zip::Writer writer(out, {.threads = 1});
    for (const FakeFile& file : files)
      writer.add({file.path}, std::make_shared<MemorySource>(file.text.value_or(file.path)), zip::Method::stored);
    writer.finish();
    out.commit();
    return path;
  }
};

// A sysroot. The content of each binary is its path.
class FakeMachine final : public audit::BuildMachine {
 public:
  explicit FakeMachine(const FakeFiles& files, const Strings& library_path = {},
                       const std::shared_ptr<TempDir>& root = std::make_shared<TempDir>())
      : BuildMachine({std::make_shared<RootedFileSystem>(root->path()), library_path}), root_(root) {
    for (const FakeFile& file : files) {
      const fs::path path = root->path() / file.path.substr(1);
      fs::create_directories(path.parent_path());
      write_file_atomic(path, MemorySource(file.text.value_or(file.path)));
      if (!file.text) binaries_[file.path] = file;
    }
  }

 private:
  std::optional<binary::Binary> read(const std::string& real_path, binary::Format format) const override {
    return binaries_.contains(real_path) ? std::optional(fake_binary(binaries_.at(real_path), format)) : std::nullopt;
  }

  std::shared_ptr<TempDir> root_;
  std::map<std::string, FakeFile> binaries_;
};

}  // namespace wheelyard::test
