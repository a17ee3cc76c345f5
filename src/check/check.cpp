#include "check/check.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>

#include "audit/sdks.hpp"
#include "base/os/parallel.hpp"
#include "binary/device/gpu_list.hpp"
#include "check/rules/rules.hpp"

namespace wheelyard::check {
namespace {

wheel::Wheel open_with_cache(const fs::path& path, const CheckOptions& options) {
  wheel::Wheel wheel(path);
  wheel.use_cache(options.cache);
  return wheel;
}

struct OpenWheel {
  OpenWheel(const fs::path& path, const CheckOptions& options, bool is_observed)
      : wheel(open_with_cache(path, options)),
        contents(wheel::scan(wheel, {.binaries = binary::Exports::all,
                                     .threads = options.threads,
                                     .on_damage = wheel::OnDamage::record,
                                     .device_code = is_observed || !options.targets.empty() || options.max_size != 0 ||
                                                    !wheel.name().variant.empty(),
                                     .inspects_code = true})),
        package(audit::package_of(contents)) {
    with_context("METADATA", [&] { packaging::requirements_of(wheel.metadata()); }, "correct that requirement");
  }

  wheel::Wheel wheel;
  wheel::Contents contents;
  Package package;
};

// Leaves out the wheel's path, because every finding names the wheel already.
std::string why_unreadable(const fs::path& path, const Error& error) {
  Strings parts = error.contexts();
  std::erase(parts, path.string());
  parts.emplace_back(error.cause());
  return join(parts, ": ");
}

// Those that can be read, in order; the others become findings. One library is most of many a wheel, and inflates on
// one core, so a few wheels are read at once.
std::vector<std::unique_ptr<OpenWheel>> open_wheels(const std::vector<fs::path>& paths, const CheckOptions& options,
                                                    bool is_observed, CheckResult& result) {
  constexpr unsigned most_at_once = 4;
  const unsigned at_once = std::min(options.threads == 0 ? core_count() : options.threads, most_at_once);
  std::vector<std::unique_ptr<OpenWheel>> opened(paths.size());
  std::vector<std::optional<Error>> errors(paths.size());
  parallel_for(paths.size(), at_once, [&](size_t i) {
    try {
      opened[i] = std::make_unique<OpenWheel>(paths[i], options, is_observed);
    } catch (const Error& error) {
      errors[i] = error;
    }
  });
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::optional<Error>& error = errors[i];
    if (!error) continue;
    // Nothing in it was checked, so no allowance applies.
    Reporter reporter(paths[i].filename().string(), result);
    reporter.start_rule("bad-archive");
    reporter.error(Kind::archive, "", why_unreadable(paths[i], *error),
                   error->hint().empty() ? "build or download the wheel again" : error->hint());
  }
  std::erase(opened, nullptr);
  return opened;
}

// Which files of a folder are libraries depends on the system, so one check can use a folder for only one system.
std::vector<Package> open_providers(const std::vector<fs::path>& wheels, const CheckOptions& options) {
  std::set<binary::Format> formats;
  for (const fs::path& path : wheels) {
    const auto name = packaging::WheelName::try_parse(path.filename().string());
    if (name && !contains(name->platforms, "any")) formats.insert(wheel::format_of(*name));
  }
  std::vector<Package> packages = audit::open_packages(
      options.against, formats.size() == 1 ? *formats.begin() : binary::Format::elf, options.cache);
  if (formats.size() <= 1) return packages;
  const Package* unpacked = find_first(packages, [](const Package& package) { return !package.wheel_name; });
  if (unpacked == nullptr) return packages;
  throw UsageError("the wheels are for several systems, and " + unpacked->label + " can provide for only one",
                   "check the wheels of each system in a run of their own");
}

void count_checked(const JudgedWheel& wheel, CheckResult& result) {
  result.binaries += wheel.binaries.size();
  for (const Library* library : wheel.binaries) {
    for (const binary::Binary* slice : wheel.slices_of(*library))
      result.symbols += std::ranges::count(slice->imports, false, &binary::Symbol::weak);
  }
}

}  // namespace

void require_valid_allowance(const std::string& text) {
  const std::string rule = text.substr(0, text.find(':'));
  Strings names = mapped(rules::all, [](const rules::NamedRule& known) { return std::string(known.name); });
  if (!contains(names, rule)) {
    std::ranges::sort(names);
    const auto near = nearest(rule, names);
    throw UsageError("'" + rule + "' is not a rule of check",
                     near ? "did you mean '" + *near + "'?" : "the rules are " + join(names, ", "));
  }
  if (text == rule + ":")
    throw UsageError("'" + text + "' has no glob after the colon", "write '" + rule + "' to accept it for every file");
}

CheckResult check_wheels(const std::vector<fs::path>& wheels, const CheckOptions& options,
                         const std::function<void(const JudgedWheel&)>& observe) {
  std::ranges::for_each(options.allow, require_valid_allowance);
  binary::device::parse_gpus(options.targets);  // refuses a wrong name before any wheel is read
  Providers providers{.provided = audit::with_sdks_expanded(options.provided)};
  const std::vector<Package> against = open_providers(wheels, options);
  for (const Package& package : against) providers.against.push_back(&package);

  CheckResult result{.wheels = wheels.size(), .strict = options.strict};
  const auto opened = open_wheels(wheels, options, observe != nullptr, result);
  for (const auto& open : opened) providers.judged.push_back(&open->package);

  SymbolTables tables;
  for (const auto& open : opened) {
    const JudgedWheel wheel(open->contents, open->package, providers, tables, options);
    Reporter reporter(open->wheel.file_name(), result, options.allow);
    for (const rules::NamedRule& rule : rules::all) {
      reporter.start_rule(rule.name);
      rule.judge(wheel, reporter);
    }
    count_checked(wheel, result);
    if (observe) observe(wheel);
  }
  result.read_host_libraries = tables.has_asked_host();
  return result;
}

}  // namespace wheelyard::check
