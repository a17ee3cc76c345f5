#include "check/elf_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/verdict.hpp"
#include "audit/warnings.hpp"
#include "base/text/posix_path.hpp"
#include "check/elf_symbols.hpp"
#include "check/link_rules.hpp"
#include "wheel/layout.hpp"

namespace wheelyard::check {
using namespace audit;  // SHIM
namespace {

struct Promise {
  Libc libc = Libc::glibc;
  std::string arch;
  Policy policy;
  bool from_tag = false;
};

// What the most portable of the wheel's tags lets it take from the system. Nothing if it has no binary to judge.
std::optional<Promise> promise_of(const packaging::WheelName& name, const std::vector<InstalledFile*>& files) {
  NamedPlatform platform = named_platform(name);
  for (InstalledFile* file : files) {
    const binary::Binary& binary = *file->binary();
    if (!binary.dynamic) continue;
    if (!platform.arch) platform.arch = binary.platform.arch;
    if (!platform.libc && binary.platform.arch == platform.arch) platform.libc = libc_of(binary, file->file.name);
  }
  if (!platform.arch) return std::nullopt;
  const Libc libc = platform.libc.value_or(Libc::glibc);
  PlatformTag strictest{.arch = *platform.arch};
  for (const std::string& text : name.platforms) {
    const auto tag = PlatformTag::parse(text);
    if (tag && tag->libc == libc && tag->arch == platform.arch && (!strictest.libc || tag->level < strictest.level))
      strictest = *tag;
  }
  const auto policy = policy_for_tag(strictest, libc);
  return policy ? std::optional(Promise{libc, *platform.arch, *policy, strictest.libc.has_value()}) : std::nullopt;
}

bool is_entry_point(InstalledFile& file) {
  return file.binary()->interpreter || extension_generation(*file.binary(), file.file.name) != 0;
}

class ElfChecker {
 public:
  ElfChecker(const wheel::Contents& contents, const Installation& installation, Promise promise, HostSymbols& host,
             CheckResult& result)
      : contents_(contents),
        installation_(installation),
        promise_(std::move(promise)),
        binder_(installation, host, promise_.libc),
        result_(result) {}

  void run(std::vector<InstalledFile*> files, const Strings& provided) {
    std::erase_if(files, [&](InstalledFile* file) {
      const auto libc = promise_.libc == Libc::android ? std::nullopt : libc_of(*file->binary(), file->file.name);
      return !file->binary()->dynamic || file->binary()->platform.arch != promise_.arch ||
             libc.value_or(promise_.libc) != promise_.libc;
    });
    load_all(files, provided);
    for (InstalledFile* file : files) check_alone(*file);
    for (const Load& load : loads_) {
      for (const LoadedName& name : load.names) check_name(name, load);
      for (InstalledFile* file : load.files()) {
        if (&file->package == &installation_.wheel()) check_imports(*file, load);
      }
    }
    for (auto& [file, entry] : unverified_) result_.unverified.push_back(std::move(entry));
  }

 private:
  // A library is judged as part of whatever loads it, and on its own only if nothing in the wheel does.
  void load_all(const std::vector<InstalledFile*>& files, const Strings& provided) {
    std::set<std::string> needed;
    for (InstalledFile* file : files) needed.insert(file->binary()->needed.begin(), file->binary()->needed.end());
    std::set<const InstalledFile*> reached;
    for (const bool roots_only : {true, false}) {
      for (InstalledFile* file : files) {
        const bool is_root = is_entry_point(*file) || !needed.contains(posix::name_of(file->file.name));
        if (roots_only ? !is_root : reached.contains(file)) continue;
        for (const LoadedName& name :
             loads_.emplace_back(load_binary(*file, installation_, promise_.policy, provided)).names) {
          reached.insert(name.file);
          if (name.parent != nullptr && name.how == LoadedName::How::search_path) loaded_by_path_.insert(name.file);
        }
      }
    }
  }

  void report(bool is_error, Kind kind, const InstalledFile& file, const std::string& message, const Message& hint,
              std::optional<Diagnosis> diagnosis = {}) {
    if (!reported_.emplace(&file, message, is_error).second) return;
    result_.findings.push_back(
        {is_error, kind, contents_.wheel->file_name(), file.file.name, message, hint, std::move(diagnosis)});
  }

  void check_alone(InstalledFile& file) {
    const binary::Binary& binary = *file.binary();
    ++result_.binaries;
    result_.symbols += std::ranges::count(binary.imports, false, &binary::Symbol::weak);
    if (const auto warning = stack_warning("", binary)) report(false, Kind::library, file, warning->substr(1), "");
    if (binary.platform.isa_level > 1 && promise_.from_tag) {
      report(false, Kind::tag, file,
             fmt::format("needs the x86_64_v{} instruction set, which the tag does not promise",
                         binary.platform.isa_level),
             "");
    }
    // A tag's own promise has been checked with the tags.
    if (promise_.from_tag) return;
    for (const Blocker& blocker : too_recent_versions(file.file.name, binary, promise_.policy)) {
      if (!promise_.policy.allows_library(blocker.library) || !installation_.named(blocker.library).empty()) continue;
      report(true, Kind::version, file,
             fmt::format("needs {} from {}, which not even {} has", blocker.version, blocker.library,
                         promise_.policy.name),
             "build with an older toolchain");
    }
  }

  void check_name(const LoadedName& name, const Load& load) {
    if (name.parent == nullptr || &name.parent->file->package != &installation_.wheel()) return;
    InstalledFile& requester = *name.parent->file;
    if (name.how == LoadedName::How::missing) {
      report(true, Kind::library, requester, "needs " + name.name + ", which nothing provides",
             missing_library_hint(installation_));
    } else if (name.how == LoadedName::How::python && promise_.libc != Libc::android) {
      report(!requester.binary()->interpreter && is_entry_point(*load.names.front().file), Kind::library, requester,
             "needs " + name.name + ", which many Pythons do not have",
             {Setting::repair, " removes a module's link to libpython"});
    } else if (name.file != nullptr && name.how != LoadedName::How::search_path && !name.file->file.installed.empty() &&
               load.names.front().file->binary()->interpreter && wheel::is_script(load.names.front().file->file.name)) {
      // No import comes before a command.
      report(true, Kind::library, requester,
             fmt::format("needs {}, but its search path does not lead to {}", name.name, name.file->label()),
             {Setting::repair, " adds the search path"});
    } else if (name.how == LoadedName::How::stray) {
      const bool may_be_loaded =
          loaded_by_path_.contains(name.file) || python_.mentions(name.name.substr(0, name.name.find('.')));
      const bool must_work = is_entry_point(*load.names.front().file) && !may_be_loaded;
      report(must_work, Kind::library, requester,
             fmt::format("needs {}, but its search path does not lead to {}{}", name.name, name.file->file.name,
                         must_work ? "" : "; it works only if that is loaded first"),
             {Setting::repair, " adds the search path"});
    } else if (name.file != nullptr && !name.file->package.project.empty() &&
               used_packages_.insert(&name.file->package).second) {
      check_provider(requester, name.name, name.file->package);
    }
  }

  void check_provider(const InstalledFile& requester, const std::string& library, const Package& package) {
    const std::string start = fmt::format("needs {} from {}", library, package.label);
    if (!installation_.is_required(package)) {
      report(false, Kind::requirement, requester, start + ", which the wheel does not require", unrequired_hint());
    }
    if (!installation_.fits_python(package)) {
      report(false, Kind::requirement, requester,
             start + ", of which only a wheel for another Python was given: " + package.wheel_name->tag_set(), "");
    }
  }

  void check_versions(InstalledFile& file, const Load& load) {
    for (const binary::SymbolVersion& version : file.binary()->versions) {
      const LoadedName* source = version.library.empty() || version.weak ? nullptr : load.find(version.library);
      if (source == nullptr || source->file == nullptr) continue;
      Strings defined;
      for (const binary::SymbolVersion& other : source->file->binary()->versions) {
        if (other.library.empty()) defined.push_back(other.name);
      }
      // The loader lets a library without any versions pass.
      if (defined.empty() || contains(defined, version.name)) continue;
      report(true, Kind::version, file,
             fmt::format("needs version {}, but {} ends at {}", version.name, source->file->label(), defined.back()),
             rebuild_hint);
    }
  }

  void check_imports(InstalledFile& file, const Load& load) {
    check_versions(file, load);
    const std::vector<InstalledFile*> scope = load.files();
    for (const binary::Symbol& symbol : file.binary()->imports) {
      if (symbol.weak) continue;
      const Binding binding = binder_.bind(symbol, file, load, scope);
      if (binding.state == Binding::State::undefined) report_undefined(symbol, file, load);
      if (binding.state != Binding::State::unverified) continue;
      Unverified& entry =
          unverified_.try_emplace(file.file.name, Unverified{contents_.wheel->file_name(), file.file.name})
              .first->second;
      entry.symbols.insert(symbol.name);
      entry.libraries.insert(binding.absent.begin(), binding.absent.end());
    }
  }

  void report_undefined(const binary::Symbol& symbol, InstalledFile& file, const Load& load) {
    Diagnosis diagnosis = binder_.diagnose(symbol, file, load);
    // A plug-in gets symbols from the binary that opens it, and RTLD_GLOBAL offers them to every later module.
    const auto is_home = [&](const Package* package) {
      return diagnosis.cause == Diagnosis::Cause::moved && diagnosis.provider.ends_with("(" + package->label + ")");
    };
    const auto home = std::ranges::find_if(installation_.packages(), is_home);
    bool may_work = false;
    if (is_home(&installation_.wheel())) {
      may_work = !is_entry_point(*load.names.front().file) || python_.mentions("RTLD_GLOBAL");
    } else if (home != installation_.packages().end()) {
      // A binary that links to none of a package's libraries must have been meant to get the symbol that way.
      may_work = std::ranges::none_of(load.files(), [&](InstalledFile* loaded) { return &loaded->package == *home; });
    }
    const binary::SymbolVersion* version = file.binary()->version_of(symbol);
    const std::string message = "needs " + diagnosis.readable + (version != nullptr ? "@" + version->name : "");
    report(!may_work, Kind::symbol, file, message, may_work ? "" : rebuild_hint, std::move(diagnosis));
  }

  const wheel::Contents& contents_;
  const Installation& installation_;
  Promise promise_;
  SymbolBinder binder_;
  CheckResult& result_;
  std::deque<Load> loads_;
  std::set<const InstalledFile*> loaded_by_path_;
  std::set<std::tuple<const InstalledFile*, std::string, bool>> reported_;
  std::set<const Package*> used_packages_;
  PythonCode python_{contents_};
  std::map<std::string, Unverified> unverified_;
};

}  // namespace

void check_elf_links(const wheel::Contents& contents, const Installation& installation, const Strings& provided,
                     HostSymbols& host, CheckResult& result) {
  const std::vector<InstalledFile*> files = installation.files_of(installation.wheel());
  if (auto promise = promise_of(contents.wheel->name(), files)) {
    ElfChecker(contents, installation, std::move(*promise), host, result).run(files, provided);
  }
}

}  // namespace wheelyard::check
