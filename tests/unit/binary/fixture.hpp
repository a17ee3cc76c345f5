#pragma once

// Makes binaries with real compilers and linkers, and the checks that the tests of all three formats share.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <set>

#include "base/process/process.hpp"
#include "binary/dispatch.hpp"
#include "support/errors.hpp"

namespace wheelyard::binary {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class BuildFolder {
 public:
  // Runs a script in the folder, with all of LLVM's programs on PATH. Returns both its outputs; throws if it fails.
  std::string sh(const std::string& script) const {
    static const std::string llvm(trim(run_checked({.argv = {"llvm-config", "--bindir"}})));
    const std::string prelude = "PATH=" + shell_quote(llvm) + ":$PATH; export LC_ALL=C; exec 2>&1\n";
    const ProcessResult result = run_process({.argv = {"sh", "-ec", prelude + script}, .folder = folder_.path()});
    if (!result.ok()) throw Error(script + "\n" + result.out);
    return result.out;
  }
  std::string read(const std::string& name) const { return read_file(folder_.path() / name); }
  void write(const std::string& name, std::string_view bytes) const {
    write_file_atomic(folder_.path() / name, bytes, 0755);
  }

 private:
  TempDir folder_;
};

inline Binary parse(const std::string& bytes, Exports exports = Exports::all) {
  return read_binary(MemorySource(bytes), exports);
}

inline std::string edited(const std::string& bytes, const Changes& changes) {
  const auto original = std::make_shared<MemorySource>(bytes);
  const PatchedSource result(original, patch_binary(*original, changes).patch);
  return result.read(0, result.size(), "the result");
}

// Each as "NAME[@LIBRARY][:VERSION][ function| data][ weak][ old]".
inline Strings describe(const Binary& binary, const std::vector<Symbol>& symbols) {
  Strings lines;
  for (const Symbol& symbol : symbols) {
    std::string& line = lines.emplace_back(symbol.name);
    const SymbolVersion* version = binary.version_of(symbol);
    if (version != nullptr && !version->library.empty()) line += "@" + version->library;
    if (version != nullptr && !version->name.empty()) line += ":" + version->name;
    if (symbol.kind != Symbol::Kind::unknown) line += symbol.kind == Symbol::Kind::function ? " function" : " data";
    if (symbol.weak) line += " weak";
    if (symbol.hidden_version) line += " old";
  }
  return lines;
}

// What stands between `before` and `after` on each line of a tool's output that has `before`.
inline Strings values_in(const std::string& output, const std::string& before, const std::string& after = "\n") {
  Strings values;
  for (const std::string& line : split_lines(output)) {
    const size_t found = line.find(before);
    if (found == std::string::npos) continue;
    const size_t start = found + before.size();
    values.push_back(line.substr(start, line.find(after, start) - start));
  }
  return values;
}

// A little-endian field.
inline uint64_t field_at(std::string_view bytes, uint64_t offset, size_t width) {
  return decode_uint(bytes.substr(offset, width));
}

inline std::string with_field(std::string bytes, uint64_t offset, size_t width, uint64_t value) {
  return bytes.replace(offset, width, encode_uint(value, width));
}

// One field with a wrong value, and a part of the error that it must cause.
struct Damage {
  const char* field;
  uint64_t offset;
  size_t width;
  uint64_t value;
  const char* message;
};

inline void expect_each_is_refused(const std::string& bytes, const std::vector<Damage>& table) {
  for (const Damage& row : table) {
    const std::string damaged = with_field(bytes, row.offset, row.width, row.value);
    EXPECT_THAT(test::error_of([&] { parse(damaged); }), HasSubstr(row.message)) << row.field;
  }
}

// The fields that the errors name when the file is cut short: at each of its first 1024 bytes, and then at intervals.
inline std::set<std::string> fields_missed_when_cut(const std::string& bytes) {
  const MemorySource whole(bytes);
  std::set<std::string> fields;
  for (size_t size = magic_size; size < bytes.size(); size += size < 1024 ? 1 : 61) {
    const std::string error = test::error_of([&] { read_binary(SliceSource(whole, 0, size), Exports::all); });
    fields.insert(error.substr(0, error.find(" is out of bounds")));
  }
  return fields;
}

}  // namespace wheelyard::binary
