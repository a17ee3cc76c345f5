#pragma once

// Writes small wheels, and reads wheels back with Python's zipfile.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "base/io/hash.hpp"
#include "base/process/process.hpp"
#include "support/errors.hpp"
#include "wheel/wheel.hpp"
#include "zip/writer.hpp"

namespace wheelyard::wheel {

using testing::ElementsAre;
using testing::HasSubstr;
using Files = std::map<std::string, std::string>;

inline const std::string demo_name = "demo-1.0-py3-none-any.whl";
inline const std::string metadata_path = "demo-1.0.dist-info/METADATA";
inline const std::string wheel_file_path = "demo-1.0.dist-info/WHEEL";
inline const std::string record_path = "demo-1.0.dist-info/RECORD";

inline std::string record_row(const std::string& name, const std::string& content) {
  return name + ",sha256=" + to_base64url(sha256(content)) + "," + std::to_string(content.size()) + "\n";
}

// The members of a sound wheel, with `more` added or replacing them.
inline Files demo_files(Files more = {}) {
  more.emplace("demo/a.py", "a = 1\n");
  more.emplace(metadata_path, "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n");
  more.emplace(wheel_file_path, "Wheel-Version: 1.0\nTag: py3-none-any\n");
  std::string record = record_path + ",,\n";
  for (const auto& [name, content] : more) record += record_row(name, content);
  more.emplace(record_path, record);
  return more;
}

class WheelTest : public testing::Test {
 protected:
  // Members in a scripts folder are executable. All are dated 2020-01-01.
  fs::path write(const Files& files, const std::string& name = demo_name,
                 zip::Method method = zip::Method::deflated) const {
    fs::path path = folder_.path() / "in" / name;
    AtomicFile file(path);
    zip::Writer writer(file, {.threads = 1});
    for (const auto& [member, content] : files) {
      const unsigned mode = mentions_any(member, {"/scripts/"}) ? 0755 : 0644;
      writer.add({member, mode, zip::to_dos_time(1'577'836'800)}, std::make_shared<MemorySource>(content), method);
    }
    writer.finish();
    file.commit();
    return path;
  }

  fs::path output_folder() const { return folder_.path() / "out"; }

  // "NAME MODE YEAR" for each entry, in order. Throws unless every CRC is right and RECORD describes just the files.
  static Strings listed_by_python(const fs::path& wheel) {
    const std::string script = R"(
import base64, csv, hashlib, sys, zipfile
archive = zipfile.ZipFile(sys.argv[1])
*members, record = (entry.filename for entry in archive.infolist() if not entry.is_dir())
rows = [[record, "", ""]]
for name in members:
    content = archive.read(name)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    rows.append([name, "sha256=" + digest, str(len(content))])
assert sorted(csv.reader(archive.read(record).decode().splitlines())) == sorted(rows)
for entry in archive.infolist():
    print(entry.filename, f"{entry.external_attr >> 16 & 0o777:o}", entry.date_time[0])
)";
    return split_lines(run_checked({.argv = {"python3", "-IS", "-c", script, wheel.string()}}));
  }

 private:
  TempDir folder_;
};

}  // namespace wheelyard::wheel
