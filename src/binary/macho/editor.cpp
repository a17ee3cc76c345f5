#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/text/posix_path.hpp"
#include "binary/macho/image.hpp"
#include "binary/macho/macho.hpp"
#include "binary/macho/signature.hpp"
#include "binary/macho/verification.hpp"

namespace wheelyard::binary::macho {
namespace {

// The command's fields are kept, and its path is replaced.
Command with_path(Command command, const std::string& path, const Image& image) {
  command.bytes = command.bytes.substr(0, command.field(8)) + path;
  command.bytes.resize(align_up(command.bytes.size() + 1, image.word()));
  command.set(4, command.bytes.size());
  return command;
}

void set_run_paths(const Image& image, const Strings& paths, std::vector<Command>& commands) {
  const auto is_run_path = [](const Command& command) { return command.kind() == lc_rpath; };
  if (filtered(commands, is_run_path, &Command::path) == paths) return;
  std::erase_if(commands, is_run_path);
  const Command blank{encode_uint(lc_rpath, 4) + encode_uint(0, 4) + encode_uint(12, 4)};
  for (const std::string& path : paths) {
    commands.insert(std::ranges::find(commands, lc_code_signature, &Command::kind), with_path(blank, path, image));
  }
}

// Imports refer to libraries by their position, so their commands keep their order.
void set_names(const Image& image, const Changes& changes, std::vector<Command>& commands) {
  std::map<std::string, std::string> old_names;
  for (Command& command : commands) {
    if (command.kind() == lc_id_dylib && command.path() != changes.soname.value_or(command.path())) {
      command = with_path(command, *changes.soname, image);
    }
    if (!command.loads_library()) continue;
    const std::string old = command.path();
    const auto renamed = changes.renamed_needs.find(old);
    if (renamed != changes.renamed_needs.end()) command = with_path(command, renamed->second, image);
    const std::string& first_old_name = old_names.try_emplace(command.path(), old).first->second;
    if (first_old_name != old) {
      throw Error(
          fmt::format("it needs one library as both {} and {}, and macOS refuses a name twice", first_old_name, old),
          "link it to that library once");
    }
  }
}

// Updates the commands so that __LINKEDIT ends with a new signature. Returns the edit that replaces the old one; the
// caller appends the signature to its bytes.
Edit reserve_signature(const Image& image, const ByteSource& source, std::vector<Command>& commands, Signing& signing,
                       Strings& warnings) {
  const Segment* text = image.segment("__TEXT");
  const Segment* last = image.segment("__LINKEDIT");
  const auto follows = [&](const Segment& other) {
    // Go's __DWARF takes no memory, and may be given any address.
    return &other != last && ((other.memory_size > 0 && other.address >= last->address) ||
                              (other.file_size > 0 && other.offset + other.file_size > last->offset));
  };
  if (text == nullptr || last == nullptr || std::ranges::any_of(image.segments, follows)) {
    throw Error("it cannot be signed, because it has no __TEXT segment or does not end with __LINKEDIT");
  }
  const uint64_t end = last->offset + last->file_size;
  uint64_t start = end;
  if (const Command* old = image.find(lc_code_signature)) {
    start = old->field(8);
    if (start < last->offset || start > end || start + old->field(12) + 16 <= end) {
      throw Error(fmt::format("its signature, at offset {:#x}, is not the last thing in __LINKEDIT", start));
    }
    const OldSignature signature = read_signature(source.read(start, end - start, "the signature"));
    if (!signature.identifier.empty()) signing.identifier = signature.identifier;
    if (signature.has_certificate_or_entitlements) {
      add_unique(warnings, "its certificate or entitlements are lost, because the edit needs a new, ad-hoc signature");
    }
  } else {
    commands.push_back({encode_uint(lc_code_signature, 4) + encode_uint(16, 4) + std::string(8, '\0')});
  }
  signing.code_size = align_up(start, 16);
  signing.text_offset = text->offset;
  signing.text_size = text->file_size;
  signing.program = image.type == file_program;

  const uint64_t size = signature_size(signing);
  Command& command = *std::ranges::find(commands, lc_code_signature, &Command::kind);
  command.set(8, signing.code_size);
  command.set(12, size);
  const uint64_t file_size = signing.code_size + size - last->offset;
  Command& segment = commands[last->command];
  segment.set(24 + image.word(), std::max(last->memory_size, align_up(file_size, image.page_size())), image.word());
  segment.set(24 + 3 * image.word(), file_size, image.word());
  return {start, end - start, std::string(signing.code_size - start, '\0')};
}

std::string joined(const std::vector<Command>& commands) {
  std::string bytes;
  for (const Command& command : commands) bytes += command.bytes;
  return bytes;
}

Edit header_edit(const Image& image, const ByteSource& source, const std::vector<Command>& commands) {
  const std::string table = joined(commands);
  std::string bytes = image.header + table;
  bytes.replace(16, 8, encode_uint(commands.size(), 4) + encode_uint(table.size(), 4));
  const uint64_t wanted = std::max<uint64_t>(bytes.size(), image.commands_end);
  uint64_t room = std::min(wanted, image.content_start);
  if (room > image.commands_end) {
    const std::string padding = source.read(image.commands_end, room - image.commands_end, "the header's padding");
    room = image.commands_end + std::min(padding.size(), padding.find_first_not_of('\0'));
  }
  if (room < wanted) {
    throw Error(fmt::format("its header is {} too small for the new load commands", count_of(wanted - room, "byte")),
                "link it again with -Wl,-headerpad_max_install_names");
  }
  bytes.resize(wanted);
  return {0, wanted, bytes};
}

void change_commands(const Image& image, const Changes& changes, std::vector<Command>& commands) {
  set_names(image, changes, commands);
  if (changes.search_path) set_run_paths(image, *changes.search_path, commands);
}

Patch signed_patch(const Image& image, const std::shared_ptr<const ByteSource>& source, const Changes& changes,
                   Strings& warnings) {
  // A Segment holds the index of its command, so the signature is reserved before commands are added or removed.
  std::vector<Command> commands = image.commands;
  const Command* id = image.find(lc_id_dylib);
  Signing signing{id != nullptr && !posix::name_of(id->path()).empty() ? posix::name_of(id->path()) : "module"};
  Edit tail = reserve_signature(image, *source, commands, signing, warnings);
  change_commands(image, changes, commands);
  Patch patch = {header_edit(image, *source, commands), std::move(tail)};
  patch.back().bytes += sign(PatchedSource(source, patch), signing);
  return patch;
}

Patch patch_slice(const std::shared_ptr<const ByteSource>& source, const Changes& changes, Strings& warnings) {
  const std::optional<Image> image = Image::parse(*source);
  if (!image || !image->loadable() || !contains(std::array{cpu_x86, cpu_x86_64, cpu_arm64}, image->cpu)) return {};
  std::vector<Command> commands = image->commands;
  change_commands(*image, changes, commands);
  if (joined(commands) != joined(image->commands)) {
    if (image->find(lc_code_signature) == nullptr && image->cpu != cpu_arm64)
      return {header_edit(*image, *source, commands)};
    return signed_patch(*image, source, changes, warnings);
  }
  const std::string fault = changes.mend_signature ? signature_fault(*image, *source) : "";
  if (fault.empty()) return {};
  // The file may be one that nothing loads, so this does not stop a repair. `check` judges that.
  try {
    return signed_patch(*image, source, changes, warnings);
  } catch (const Error& error) {
    add_unique(warnings, fmt::format("it {}, and stays so: {}", fault, error.what()));
    return {};
  }
}

}  // namespace

Patched patch(const ByteSource& source, const Changes& changes) {
  if (!changes.removed_needs.empty()) throw Error("a Mach-O file's need of a library cannot be removed");
  Patched result;
  Patch table;
  bool changed = false;
  std::optional<std::pair<uint64_t, uint64_t>> previous_end;  // before and after
  for (const Slice& slice : slices_of(source)) {
    uint64_t offset = slice.offset;
    if (previous_end) {
      const auto [before, after] = *previous_end;
      // A slice can only be mapped from the start of a page, whatever alignment the header asks for.
      const uint64_t old_alignment = uint64_t{1} << std::min(std::countr_zero(slice.offset), 14);
      offset = align_up(after, std::max(slice.alignment, old_alignment));
      result.patch.push_back({before, slice.offset - before, std::string(offset - after, '\0')});
    }
    uint64_t size = slice.size;
    const auto view = std::make_shared<SliceSource>(source, slice.offset, slice.size);
    for (Edit& edit : patch_slice(view, changes, result.warnings)) {
      changed = true;
      size += edit.new_length() - edit.length;
      edit.offset += slice.offset;
      result.patch.push_back(std::move(edit));
    }
    previous_end = {slice.offset + slice.size, offset + size};
    if (slice.entry_offset == 0) continue;
    const size_t width = slice.field_width;
    table.push_back({slice.entry_offset, 2 * width,
                     encode_uint(offset, width, Endian::big) + encode_uint(size, width, Endian::big)});
  }
  if (!changed) return {{}, std::move(result.warnings)};
  std::ranges::sort(table, {}, &Edit::offset);
  result.patch.insert(result.patch.begin(), table.begin(), table.end());
  return result;
}

}  // namespace wheelyard::binary::macho
