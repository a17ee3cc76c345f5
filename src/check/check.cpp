#include "check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "audit/tags.hpp"
#include "base/error.hpp"
#include "check/elf_check.hpp"
#include "check/foreign_check.hpp"
#include "wheel/layout.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::check {
using namespace audit;  // SHIM
namespace {

struct JudgedWheel {
  JudgedWheel(const fs::path& path, unsigned threads)
      : wheel(path),
        contents(wheel::scan(wheel, {true, binary::Exports::all, threads})),
        package(describe_wheel(wheel)) {
    with_context("METADATA", [&] { packaging::requirements_of(wheel.metadata()); }, "correct that requirement");
    for (const wheel::Member& member : contents.members) {
      if (member.binary)
        package.files.push_back(
            {member.name(), wheel::installed_path(member.name()), [&member] { return member.binary; }});
    }
  }

  wheel::Wheel wheel;
  wheel::Contents contents;
  Package package;
};

// The error's own text names the wheel, as every finding does already. So the steps of reading are repeated one by one,
// to learn which member is at fault.
Finding unreadable_wheel(const fs::path& path, const Error& error) {
  const auto finding = [&](const std::string& message, const std::string& hint) {
    return Finding{true, Kind::archive, path.filename().string(), "", message, hint};
  };
  std::string warning;
  std::optional<std::string> context;  // nothing while an error would not name the wheel
  try {
    packaging::WheelName::parse(path.filename().string());
    const zip::Archive archive(std::make_shared<InputFile>(path));
    for (const zip::Entry& entry : archive.entries()) archive.scan(entry, [](std::string_view) {});
    context = "";
    const wheel::Wheel wheel(path);
    for (const zip::Entry& entry : archive.entries()) {
      context = entry.name + " is malformed: ";
      wheel::scan_member(wheel, *wheel.archive().find(entry.name), {false, binary::Exports::all}, warning);
    }
  } catch (const Error& step) {
    return finding(context ? *context + step.cause() : step.what(), error.hint());
  }
  return finding(error.what(), error.hint());
}

void check_form(const JudgedWheel& judged, CheckResult& result) {
  const auto add = [&](Kind kind, const Strings& faults, const Message& hint, bool is_error = true) {
    for (const std::string& fault : faults)
      result.findings.push_back({is_error, kind, judged.wheel.file_name(), "", fault, hint});
  };
  add(Kind::archive, judged.contents.warnings, "", false);
  add(Kind::archive, judged.wheel.archive().framing_faults(),
      {"uv refuses such a wheel", Message::if_available({"; ", Setting::rewrite, " writes the archive anew"})});
  add(Kind::naming, wheel::naming_faults(judged.wheel),
      {"do not rename a wheel by hand",
       Message::if_available({"; ", Setting::edit, " and ", Setting::repair, " keep its names in step"})});
  add(Kind::record, wheel::record_faults(judged.contents),
      Message::if_available({"if the files are as they should be, ", Setting::rewrite, " writes RECORD anew"}));
  add(Kind::tag, tag_faults(judged.contents),
      Message::if_available({Setting::show, " tells which tag the wheel deserves"}));
}

// A pure or stable-ABI wheel often has one requirement per Python; only its neighbour's tag can tell which holds.
bool surely_applies(const packaging::Requirement& requirement, const packaging::WheelName& wheel,
                    const Package& neighbour) {
  packaging::MarkerEnvironment environment = packaging::marker_environment(wheel.tags().front());
  if (neighbour.wheel_name) environment.merge(packaging::marker_environment(neighbour.wheel_name->tags().front()));
  return !requirement.marker || requirement.marker->evaluate(environment).value_or(false);
}

// Both ways: what the wheel asks of its neighbours, and what those that are not judged themselves ask of it.
void check_requirements(const JudgedWheel& judged, const Installation& installation,
                        const std::vector<Package>& against, CheckResult& result) {
  const auto check = [&](const Package& asker, const Package& offered) {
    for (const packaging::Requirement& requirement : active_requirements(asker.metadata, judged.wheel.name())) {
      if (requirement.project() != offered.project || requirement.specifiers.contains(offered.version)) continue;
      if (!surely_applies(requirement, judged.wheel.name(), &asker == &judged.package ? offered : asker)) continue;
      result.findings.push_back({true, Kind::requirement, judged.wheel.file_name(), "",
                                 fmt::format("{} requires {}{}, which does not admit {}", asker.label, requirement.name,
                                             requirement.specifiers.to_string(), offered.label),
                                 "pin the version that was really built, with its .dev and .post parts"});
    }
  };
  for (const Package* other : installation.packages()) {
    if (other == &judged.package || other->project.empty()) continue;
    check(judged.package, *other);
    if (std::ranges::any_of(against, [&](const Package& package) { return &package == other; }))
      check(*other, judged.package);
  }
}

// A folder offers other files to the wheels of each system.
std::vector<Package> open_providers(const std::vector<fs::path>& wheels, const std::vector<fs::path>& paths) {
  std::set<binary::Format> formats;
  for (const fs::path& path : wheels) {
    const auto name = packaging::WheelName::try_parse(path.filename().string());
    if (name && !contains(name->platforms, "any")) formats.insert(wheel::format_of(*name));
  }
  if (formats.size() <= 1) return open_packages(paths, formats.empty() ? binary::Format::elf : *formats.begin());
  std::vector<Package> packages = open_packages(paths);
  const auto unpacked = std::ranges::find_if(packages, [](const Package& package) { return !package.wheel_name; });
  if (unpacked == packages.end()) return packages;
  throw UsageError("the wheels are for several systems, and " + unpacked->label + " can provide for only one",
                   "check the wheels of each system in a run of their own");
}

}  // namespace

CheckResult check_wheels(const std::vector<fs::path>& wheels, const CheckOptions& options) {
  const std::vector<Package> against = open_providers(wheels, options.against);
  CheckResult result{.wheels = wheels.size()};
  std::list<JudgedWheel> judged;
  std::vector<const Package*> offered;
  for (const fs::path& path : wheels) {
    try {
      offered.push_back(&judged.emplace_back(path, options.threads).package);
    } catch (const Error& error) {
      result.findings.push_back(unreadable_wheel(path, error));
    }
  }
  // A provider of the same project as a judged wheel is an older build of it, and must not stand in.
  for (const Package& package : against) {
    const auto replaces = [&](const JudgedWheel& one) {
      return one.package.project == package.project &&
             (!package.wheel_name || install_together(one.wheel.name(), *package.wheel_name));
    };
    if (std::ranges::none_of(judged, replaces)) offered.push_back(&package);
  }

  FileCache cache(options.threads);
  HostSymbols host;
  for (const JudgedWheel& one : judged) {
    const Installation installation(one.package, offered, cache);
    check_form(one, result);
    check_requirements(one, installation, against, result);
    if (wheel::format_of(one.wheel.name()) == binary::Format::elf) {
      check_elf_links(one.contents, installation, options.provided, host, result);
    } else {
      check_links(one.contents, installation, options.provided, result);
    }
  }
  return result;
}

}  // namespace wheelyard::check
