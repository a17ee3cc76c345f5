#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "audit/linux/skewed_segments.hpp"
#include "base/io/hash.hpp"
#include "base/os/parallel.hpp"
#include "base/os/system.hpp"
#include "base/process/process.hpp"
#include "base/text/json.hpp"
#include "binary/dispatch.hpp"
#include "binary/elf/elf.hpp"
#include "repair/plan.hpp"
#include "repair/sbom.hpp"
#include "wheel/rewrite.hpp"

namespace wheelyard::repair {
namespace {

// A repair has no use for the other exports.
binary::Binary read_linkage(const ByteSource& bytes) {
  return binary::read_binary(bytes, binary::Exports::python_entry_points);
}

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

// Whether that strip program was built for the architecture. A script, such as a wrapper, is assumed to be.
bool strips_arch(const fs::path& program, const std::string& arch) {
  const InputFile file(program);
  return !binary::has_binary_magic(file) || read_linkage(file).platform.arch == arch;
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
  throw SettingError({Setting::strip, " found no strip program for " + arch},
                     "install binutils for it or llvm-strip, or name one in STRIP");
}

// Runs `strip -s` on temporary copies, which last as long as it does. Safe to share among threads.
class Stripper {
 public:
  explicit Stripper(const std::string& arch) : program_(find_strip(arch)) {}

  std::shared_ptr<const ByteSource> strip(const ByteSource& binary) {
    const fs::path path = folder_.path() / std::to_string(count_++);
    write_file_atomic(path, binary);
    try {
      run_checked({.argv = {program_, "-s", path.string()}}, "");
    } catch (const Error& error) {
      throw SettingError(error.what(), {"repair without ", Setting::strip, ", or name another program in STRIP"});
    }
    return std::make_shared<ReopenedFile>(path);
  }

 private:
  std::string program_;
  TempDir folder_;
  std::atomic<unsigned> count_ = 0;
};

// One binary that is stripped, patched or bundled.
struct BinaryJob {
  std::string member;
  const binary::Changes* changes = nullptr;
  const wheel::Member* original = nullptr;  // null for a graft
  const Graft* graft = nullptr;

  std::shared_ptr<const ByteSource> content;  // set if it is not the original member's
  binary::Patched patched;
  std::string strip_damage;  // why it is left unstripped
};

// MSVC keeps symbols outside its binaries, and strip programs are known to damage them.
bool is_worth_stripping(const binary::Binary& binary) {
  return binary.platform.format != binary::Format::pe || binary.coff_symbols;
}

bool reads_as_intended(const binary::Binary& before, const binary::Binary& after, const binary::Changes& changes) {
  if (!before.loadable && before.platform.format == binary::Format::macho) return !after.loadable;
  const auto same_names = [](const auto& a, const auto& b) {
    return std::ranges::equal(a, b, {}, &binary::Symbol::name, &binary::Symbol::name);
  };
  const auto names_a_need = [&](const binary::SymbolVersion& version) {
    return !changes.renamed_needs.contains(version.library) || contains(after.needed, version.library);
  };
  Strings needs;
  for (const std::string& old_name : before.needed) {
    const std::string name = value_or(changes.renamed_needs, old_name, old_name);
    // Two spellings of one DLL's name become one.
    const bool merges = before.platform.format == binary::Format::pe && contains(needs, name);
    if (!merges && !contains(changes.removed_needs, old_name)) needs.push_back(name);
  }
  return after.needed == needs && after.soname == (changes.soname ? changes.soname : before.soname) &&
         after.search_path() == changes.search_path.value_or(before.search_path()) &&
         after.interpreter == before.interpreter && after.platform.isa_level == before.platform.isa_level &&
         after.platform.arch == before.platform.arch &&
         after.confined_search == (before.confined_search && !changes.widen_search) &&
         same_names(after.imports, before.imports) && same_names(after.exports, before.exports) &&
         std::ranges::all_of(after.versions, names_a_need);
}

// The first segment that `after` could not be loaded with, or that only `before` had right.
const binary::SkewedSegment* harmful_skew(const binary::Binary& before, const binary::Binary& after,
                                          const std::string& name) {
  return find_first(after.skewed_segments, [&](const binary::SkewedSegment& segment) {
    return audit::cannot_be_mapped(segment, after, name) ||
           find_by(before.skewed_segments, &binary::SkewedSegment::address, segment.address) == nullptr;
  });
}

// Reads the patched binary as a loader would, so that a fault in the patcher cannot reach a user's wheel.
void confirm_patch(const std::shared_ptr<const ByteSource>& source, const Patch& patch, const binary::Binary& before,
                   const binary::Changes& changes, const std::string& name) {
  const binary::Binary after = read_linkage(PatchedSource(source, patch));
  const binary::SkewedSegment* skew = harmful_skew(before, after, name);
  if (skew != nullptr && !before.skewed_segments.empty())
    throw Error("it " + audit::describe_skew(*skew) + ", so it does not load", audit::skew_hint);
  const auto as_intended = [&](const auto& old, const auto& now) { return reads_as_intended(old, now, changes); };
  if (skew != nullptr || !std::ranges::equal(before.per_arch(), after.per_arch(), as_intended)) {
    throw Error("the patched binary does not read back as intended",
                "nothing was written; please report this with the file");
  }
}

binary::Patched patch_with_hint(const ByteSource& source, const binary::Changes& changes) {
  try {
    return binary::patch_binary(source, changes);
  } catch (const Error& error) {
    // A repair can do without renaming the DLLs that a PE file imports.
    if (!binary::has_binary_magic(source, binary::Format::pe) || changes.renamed_needs.empty()) throw;
    throw SettingError(error.what(), {"keep the names of the DLLs that it imports, with ", Setting::no_mangle});
  }
}

// Empty if the stripped ELF file is as good as the original.
std::string elf_strip_damage(const ByteSource& original, const binary::Binary& before, const ByteSource& stripped,
                             const std::string& name) {
  try {
    const binary::Binary after = read_linkage(stripped);
    if (const binary::SkewedSegment* skew = harmful_skew(before, after, name))
      return "the result " + audit::describe_skew(*skew);
    if (before.has_trailer && !after.has_trailer) return "the data after its ELF content is lost";
    if (!reads_as_intended(before, after, {})) return "its names or its symbols change";
    return binary::elf::strip_damage(original, stripped);
  } catch (const Error& error) {
    return fmt::format("the result is malformed: {}", error.what());
  }
}

// Sets the job's content, unless the strip program damages it. That program exits with 0 even then.
void strip_unless_damaged(BinaryJob& job, std::shared_ptr<const ByteSource> source, const binary::Binary& before,
                          Stripper& stripper) {
  const bool is_elf = before.platform.format == binary::Format::elf;
  if (is_elf && before.dynamic) {
    // A patch without changes puts right the segments that strip would trip over.
    Patch tidying = binary::patch_binary(*source, {}).patch;
    if (!tidying.empty()) source = std::make_shared<PatchedSource>(source, std::move(tidying));
  }
  std::shared_ptr<const ByteSource> stripped = stripper.strip(*source);
  if (is_elf) job.strip_damage = elf_strip_damage(*source, before, *stripped, job.member);
  if (job.strip_damage.empty()) job.content = std::move(stripped);
}

void strip_and_patch(BinaryJob& job, const wheel::Contents& contents, const FileSystem& files, Stripper* stripper) {
  if (job.graft != nullptr) job.content = files.open(job.graft->real_path);
  if (job.graft != nullptr && job.graft->is_companion) return;
  std::shared_ptr<const ByteSource> source = job.content ? job.content : contents.open(*job.original);
  const auto describe = [&] { return job.content ? read_linkage(*source) : *job.original->binary; };
  if (stripper != nullptr) {
    if (const binary::Binary before = describe(); is_worth_stripping(before))
      strip_unless_damaged(job, source, before, *stripper);
    if (job.content) source = job.content;
  }
  if (job.changes == nullptr) return;
  job.patched = patch_with_hint(*source, *job.changes);
  confirm_patch(source, job.patched.patch, describe(), *job.changes, job.member);
}

std::vector<BinaryJob> list_jobs(const wheel::Contents& contents, const std::string& arch, const Plan& plan,
                                 bool strip) {
  std::vector<BinaryJob> jobs;
  for (const wheel::Member& member : contents.members) {
    if (!member.binary || !member.binary->loadable) continue;
    if (const BinaryEdit* edit = find_by(plan.edits, &BinaryEdit::member, member.name())) {
      jobs.push_back({edit->moved_to.value_or(member.name()), &edit->changes, &member});
    } else if (strip && member.binary->platform.arch == arch && is_worth_stripping(*member.binary)) {
      jobs.push_back({member.name(), nullptr, &member});
    }
  }
  for (const Graft& graft : plan.grafts) jobs.push_back({graft.member, &graft.changes, nullptr, &graft});
  return jobs;
}

// Installers point "#!python" at the environment's interpreter. A JSON string is also a Python string.
std::string launcher_for(const std::string& program) {
  return fmt::format(R"(#!python
"""Starts the real program, which is installed beside its libraries."""

import os
import sys
import sysconfig

os.execv(os.path.join(sysconfig.get_path("platlib"), {}), sys.argv)
)",
                     dump_json(program, -1));
}

// The job's content and its patch. A graft that is not stripped has been hashed already.
zip::ContentKey content_key(const BinaryJob& job, const Options& options) {
  if (!options.cache || job.content->size() < zip::ContentCache::smallest_content) return {};
  const auto digest = [cache = options.cache, content = job.content] { return to_hex(cache->digest(*content)); };
  const std::string source = job.graft != nullptr && !options.strip ? job.graft->sha256 : digest();
  Hasher patch;
  for (const Edit& edit : job.patched.patch) {
    const auto& [offset, length, bytes, copy_offset, copy_length] = edit;
    patch.update(fmt::format("{} {} {} {} {} ", offset, length, copy_offset, copy_length, bytes.size()));
    patch.update(bytes);
  }
  return {source + " with the patch " + to_hex(patch.finish()),
          [digest, source](const std::string& /*sha256*/) { return digest() == source; }};
}

void add_binary(BinaryJob& job, const FileSystem& files, const Options& options, wheel::Rewrite& rewrite) {
  if (job.original != nullptr && job.member != job.original->name()) {
    rewrite.renamed[job.original->name()] = job.member;
    rewrite.files[job.original->name()] = {std::make_shared<MemorySource>(launcher_for(job.member)),
                                           job.original->entry->mode};
  }
  if (!job.content) {
    if (job.changes != nullptr) rewrite.patches[job.original->name()] = std::move(job.patched.patch);
    return;
  }
  const unsigned mode = job.graft != nullptr ? files.node(job.graft->real_path).mode | 0200 : job.original->entry->mode;
  zip::ContentKey key = content_key(job, options);
  rewrite.files[job.member] = {std::make_shared<PatchedSource>(job.content, std::move(job.patched.patch)), mode,
                               std::move(key)};
}

}  // namespace

fs::path apply_plan(const wheel::Contents& contents, const std::string& arch, const FileSystem& files, Plan& plan,
                    const Options& options) {
  std::optional<Stripper> stripper;
  if (options.strip) stripper.emplace(arch);
  std::vector<BinaryJob> jobs = list_jobs(contents, arch, plan, options.strip);
  parallel_for(jobs.size(), options.threads, [&](size_t i) {
    const std::string& label = jobs[i].graft != nullptr ? jobs[i].graft->source : jobs[i].original->name();
    with_context(fmt::format("{}: cannot patch {}", contents.wheel->file_name(), label),
                 [&] { strip_and_patch(jobs[i], contents, files, stripper ? &*stripper : nullptr); });
  });

  wheel::Rewrite rewrite{plan.file_name};
  for (BinaryJob& job : jobs) {
    for (const std::string& warning : job.patched.warnings) plan.warnings.push_back(job.member + ": " + warning);
    if (!job.strip_damage.empty())
      plan.warnings.emplace_back(job.member + " is not stripped, because strip damages it: " + job.strip_damage);
    add_binary(job, files, options, rewrite);
  }
  for (const PythonEdit& edit : plan.python_edits) rewrite.set_text(edit.member, edit.text);
  const std::string info = contents.wheel->dist_info() + "/";
  if (plan.metadata) rewrite.set_text(info + "METADATA", *plan.metadata);
  if (plan.wheel_file) rewrite.set_text(info + "WHEEL", *plan.wheel_file);
  const Query query = options.query || options.system.files ? options.query : query_host;
  if (const auto sbom = make_sbom(plan, files, query)) rewrite.set_text(info + std::string(sbom_path), *sbom);
  return wheel::write_wheel(contents, rewrite, options.output_folder,
                            {options.level, options.threads, options.cache.get()});
}

}  // namespace wheelyard::repair
