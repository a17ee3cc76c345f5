// The inspection of a wheel in words.

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include "check/cxx_names.hpp"
#include "report/inspection.hpp"
#include "report/terminal.hpp"

namespace wheelyard::report {
namespace {

constexpr size_t inspection_width = 100;
constexpr size_t inspection_indent = 13;
// Stands for a space until the lines are broken.
constexpr std::string_view unbroken_space = "\xc2\xa0";

// Keeps both ends of a long name. A wheel's names must not reach the terminal as control codes.
std::string fitted(std::string text, size_t width) {
  std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }, '?');
  if (text.size() <= width) return text;
  const auto start_of_letter = [&](size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) --at;
    return at;
  };
  const size_t head = width / 3;
  return text.substr(0, start_of_letter(head)) + "..." + text.substr(start_of_letter(text.size() - (width - head - 3)));
}

class InspectionText {
 public:
  InspectionText(const Inspection& inspection, bool is_verbose) : wheel_(inspection), is_verbose_(is_verbose) {}

  std::string write() {
    text_ = fmt::format("{}\n{} to download, {} installed, {}\n\n", wheel_.wheel, human_size(wheel_.size),
                        human_size(wheel_.installed_size), count_of(wheel_.file_count, "file"));
    add_files();
    add_targets();
    add_gpus("Runs on", [](const GpuSupport& gpu) { return gpu.status == "covered" && !gpu.needs_jit; });
    add_gpus("Through JIT", [](const GpuSupport& gpu) { return gpu.status == "covered" && gpu.needs_jit; });
    add_with_reasons("In part", "partial");
    add_with_reasons("Unverified", "unverified");
    add_gpus("Not on", [](const GpuSupport& gpu) { return gpu.status == "none"; });
    add_unread();
    for (const auto& [term, phrase] : floors_of(wheel_)) add_paragraphs(term, {phrase});
    add_paragraphs("Not stable", mapped(wheel_.unstable_torch_files, describe_unstable), 3);
    return text_;
  }

 private:
  size_t at_most(size_t count, size_t limit) const { return is_verbose_ ? count : std::min(count, limit); }

  void add_paragraphs(std::string term, const Strings& paragraphs, size_t limit = 4) {
    Strings shown(paragraphs.begin(), paragraphs.begin() + static_cast<ptrdiff_t>(at_most(paragraphs.size(), limit)));
    if (shown.size() < paragraphs.size()) {
      shown.push_back(fmt::format("and {} more, which -v lists", paragraphs.size() - shown.size()));
    }
    for (const std::string& paragraph : shown) {
      for (const std::string& line :
           split_lines(wrapped(fitted(paragraph, paragraph.size()), inspection_width - inspection_indent))) {
        text_ += fmt::format("{:<{}}{}\n", std::exchange(term, ""), inspection_indent,
                             replace_all(line, unbroken_space, " "));
      }
    }
  }

  void add_files() {
    std::vector<Strings> rows{{"File", "  Download", " Installed", wheel_.device_code.empty() ? "" : "Device code"}};
    const auto add = [&](const std::string& name, uint64_t compressed, uint64_t size, uint64_t code) {
      rows.push_back({fitted(name, is_verbose_ ? name.size() : 60), fmt::format("{:>10}", human_size(compressed)),
                      fmt::format("{:>10}", human_size(size)),
                      code == 0 ? "" : fmt::format("{:>11}", human_size(code))});
    };
    const std::span files(wheel_.files);
    const size_t shown = files.size() == 7 ? 7 : at_most(files.size(), 6);
    for (const InspectedFile& file : files.first(shown)) {
      add(file.file, file.compressed, file.size, device_bytes(file.device_code));
    }
    InspectedFile rest;
    uint64_t code = 0;
    for (const InspectedFile& file : files.subspan(shown)) {
      rest.compressed += file.compressed;
      rest.size += file.size;
      code += device_bytes(file.device_code);
    }
    if (shown < files.size()) add(count_of(files.size() - shown, "other file"), rest.compressed, rest.size, code);
    text_ += format_table(rows) + "\n";
  }

  // The largest targets of each kind, in the order of their architectures.
  void add_targets() {
    Strings kinds;
    for (const TargetSize& share : wheel_.device_code) add_unique(kinds, share.kind);
    const Strings lines = mapped(kinds, [&](const std::string& kind) {
      const auto all = filtered(wheel_.device_code, [&](const TargetSize& share) { return share.kind == kind; });
      std::vector<uint64_t> sizes = mapped(all, &TargetSize::bytes);
      std::ranges::sort(sizes, std::greater());
      const uint64_t least = sizes[(sizes.size() == 9 ? 9 : at_most(sizes.size(), 8)) - 1];
      Strings parts;
      uint64_t rest = 0;
      for (const TargetSize& share : all) {
        if (share.bytes >= least) parts.push_back(share.target + " " + human_size(share.bytes));
        if (share.bytes < least) rest += share.bytes;
      }
      if (parts.size() < all.size())
        parts.push_back(count_of(all.size() - parts.size(), "other") + " " + human_size(rest));
      for (std::string& part : parts) part = replace_all(part, " ", unbroken_space);
      return kind + ": " + join(parts, ", ");
    });
    add_paragraphs("Device code", lines.empty() ? Strings{"none found"} : lines, lines.size() + 1);
  }

  template <class Matches>
  void add_gpus(const std::string& term, const Matches& matches) {
    const Strings names = filtered(wheel_.gpus, matches, &GpuSupport::gpu);
    if (!names.empty()) add_paragraphs(term, {join(names, " ")});
  }

  // GPUs with the same reason share a line. The file that lacks most speaks first.
  void add_with_reasons(const std::string& term, std::string_view status) {
    std::vector<std::pair<std::string, Strings>> reasons;
    for (const GpuSupport& gpu : wheel_.gpus) {
      if (gpu.status != status) continue;
      auto files =
          filtered(gpu.files, [](const FileSupport& file) { return file.decides && file.status != "covered"; });
      std::ranges::stable_sort(files, std::greater(), [](const FileSupport& file) {
        return std::pair(file.status != "unverified", file.total - file.fitting);
      });
      const size_t shown = at_most(files.size(), 1);
      Strings parts;
      for (FileSupport& file : std::span(files).first(shown)) {
        if (!is_verbose_) file.kernel = fitted(file.kernel, 60);
        parts.push_back(replace_all(support_words(file), gpu.gpu + " is ", "it is "));
      }
      if (shown < files.size()) parts.push_back("and " + count_of(files.size() - shown, "other file"));
      const std::string reason = join(parts, "; ");
      auto* same = find_by(reasons, &std::pair<std::string, Strings>::first, reason);
      (same != nullptr ? *same : reasons.emplace_back(reason, Strings{})).second.push_back(gpu.gpu);
    }
    add_paragraphs(term, mapped(reasons, [](const auto& of) { return join(of.second, " ") + ": " + of.first; }), 3);
  }

  void add_unread() {
    Strings lines;
    for (const InspectedFile& file : wheel_.files) {
      for (const std::string& why : file.unread) lines.push_back(file.file + ": " + why);
    }
    add_paragraphs("Not read", lines, 2);
  }

  const Inspection& wheel_;
  bool is_verbose_;
  std::string text_;
};

}  // namespace

uint64_t device_bytes(const std::vector<TargetSize>& code) {
  uint64_t bytes = 0;
  for (const TargetSize& share : code) bytes += share.bytes;
  return bytes;
}

std::string support_words(const FileSupport& file) {
  if (file.status == "unverified") return fmt::format("in {}, {}", file.file, file.why);
  std::string words = fmt::format("{} has code in {} of {}", file.file, file.fitting, count_of(file.total, "unit"));
  if (file.status == "partial" && file.picks_at_run_time) return words + ", but chooses among them at run time";
  return file.kernel.empty() ? words : words + ", and none for " + file.kernel;
}

std::string describe_unstable(const UnstableTorchFile& file) {
  // The parameters of PyTorch's functions would fill a screen.
  const Strings names = mapped(file.symbols, [](const std::string& symbol) {
    constexpr size_t longest = 60;
    return symbol.size() > longest ? check::qualified_name(symbol) : symbol;
  });
  const bool has_more = file.count > names.size();
  return file.file + ": " + join(names, ", ") +
         (has_more ? fmt::format(" and {} more", file.count - names.size()) : "");
}

std::vector<std::pair<std::string, std::string>> floors_of(const Inspection& inspection) {
  std::vector<std::pair<std::string, std::string>> floors;
  if (!inspection.min_driver.empty()) {
    std::string phrase = inspection.min_driver + " or newer";
    if (!phrase.starts_with("CUDA")) phrase += " (CUDA " + inspection.min_cuda + ")";
    Strings newer;
    const auto asks_more = [&](const GpuSupport& gpu) {
      return gpu.status == "covered" && !gpu.min_driver.empty() && gpu.min_driver != inspection.min_driver;
    };
    for (const std::string& driver : filtered(inspection.gpus, asks_more, &GpuSupport::min_driver)) {
      add_unique(newer, driver);
    }
    for (const std::string& driver : newer) {
      const auto needs_it = [&](const GpuSupport& gpu) { return asks_more(gpu) && gpu.min_driver == driver; };
      phrase += fmt::format("; the code for {} asks for {}",
                            join(filtered(inspection.gpus, needs_it, &GpuSupport::gpu), " "), driver);
    }
    floors.emplace_back("Driver", phrase);
  }
  const std::string by_symbols = "its imports fit the stable ABI of ";
  if (!inspection.python_floor.empty()) floors.emplace_back("Python", by_symbols + inspection.python_floor);
  if (const std::string& exporter = inspection.torch_floor_confirmed_by; !inspection.torch_floor.empty()) {
    floors.emplace_back("PyTorch", by_symbols + inspection.torch_floor +
                                       (exporter.empty() ? "" : ", and " + exporter + " exports them"));
  }
  if (!inspection.why_no_torch_floor.empty())
    floors.emplace_back("PyTorch", "no floor: " + inspection.why_no_torch_floor);
  return floors;
}

std::string inspection_text(const Inspection& inspection, bool is_verbose) {
  return InspectionText(inspection, is_verbose).write();
}

}  // namespace wheelyard::report
