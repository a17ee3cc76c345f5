#include "publish/machines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "publish/wheel_interpreters.hpp"

namespace wheelyard::publish {
namespace {

using packaging::Interpreter;
using packaging::Tag;
using packaging::Version;

// The quoted strings of a marker.
Strings literals_in(const packaging::Marker& marker) {
  const Strings pieces = split(marker.to_string(), '"');
  Strings literals;
  for (size_t i = 1; i < pieces.size(); i += 2) literals.push_back(pieces[i]);
  return literals;
}

// The versions of a system that a platform tag can name, oldest first.
Strings versions_of_system(const std::string& system) {
  Strings versions;
  const auto add = [&](int major, int first_minor, int last_minor) {
    for (int minor = first_minor; minor <= last_minor; ++minor) versions.push_back(fmt::format("{}.{}", major, minor));
  };
  if (system == "manylinux") add(2, 5, 60);
  if (system == "musllinux") add(1, 0, 9);
  if (system == "macosx") add(10, 4, 16);
  for (int major = 11; system == "macosx" && major <= 40; ++major) add(major, 0, 0);
  versions.emplace_back(Interpreter::newest_system);
  return versions;
}

bool takes_platform(const std::string& platform, const std::string& system_version, const std::string& platform_tag) {
  return Interpreter{"3.12", platform, system_version}.accepts({"py3", "none", platform_tag});
}

// All that the listed wheels ask of a machine.
class Distinctions {
 public:
  explicit Distinctions(const Projects& projects) {
    std::set<std::string> tag_sets;
    std::set<const Requirements*> lists;
    for (const IndexFile& file : all_files(projects)) {
      if (!file.is_listed()) continue;
      if (tag_sets.insert(file.wheel.tag_set()).second) {
        for (const Tag& tag : file.wheel.tags()) tags_.insert(tag);
      }
      if (!bounds_.contains(file.requires_python)) add_bounds(file.requires_python);
      if (lists.insert(file.requirements.get()).second) add_markers(*file.requirements, projects);
    }
  }

  std::vector<Machine> machines() const {
    const std::vector<Axis> systems = platforms();
    std::vector<Machine> machines;
    std::set<std::string> seen;
    for (const Axis& python : pythons()) {
      for (const Axis& system : systems) {
        Machine machine = python.machine;
        machine.interpreter.platform = system.machine.interpreter.platform;
        machine.interpreter.system_version = system.machine.interpreter.system_version;
        if (!markers_.empty()) describe(machine);
        std::string traits = python.admitted + marker_results(machine.markers);
        for (size_t i = 0; i < tags_.size(); ++i) traits += python.takes[i] && system.takes[i] ? 'y' : 'n';
        if (!seen.insert(std::move(traits)).second) continue;
        describe(machine);
        machines.push_back(std::move(machine));
      }
    }
    return machines;
  }

 private:
  // The Python or the platform of a machine.
  struct Axis {
    Machine machine;
    std::vector<bool> takes;  // for each tag
    std::string admitted;     // by each Requires-Python
  };
  struct Condition {
    const packaging::Marker* marker;
    Strings extras;
  };

  static void describe(Machine& machine) {
    machine.markers = markers_of(machine.interpreter);
    machine.markers["python_full_version"] = machine.python.to_string();
    if (machine.interpreter.interpreter().starts_with("cp"))
      machine.markers["implementation_version"] = machine.python.to_string();
  }

  void add_patch_level(const std::string& text) {
    const auto version = Version::try_parse(replace_all(text, ".*", ""));
    if (!version || version->release.size() < 2) return;
    const uint64_t patch = version->release.size() > 2 ? version->release[2] : 0;
    patch_levels_[{version->release[0], version->release[1]}].insert({patch, patch + 1});
  }

  void add_bounds(const std::string& text) {
    const packaging::SpecifierSet& bounds = bounds_[text] = packaging::SpecifierSet::parse(text);
    for (const packaging::Specifier& clause : bounds.clauses) add_patch_level(clause.operand);
  }

  void add_markers(const Requirements& requirements, const Projects& projects) {
    for (const packaging::Requirement& requirement : requirements) {
      if (!requirement.marker) continue;
      if (!projects.contains(requirement.project()) && !requirement.may_apply({{"extra", ""}})) continue;
      const packaging::Marker& marker = *requirement.marker;
      const auto [condition, is_new] = markers_.try_emplace(marker.to_string(), Condition{&marker, {}});
      if (!is_new) continue;
      condition->second.extras = extras_in({requirement});
      condition->second.extras.emplace_back();
      if (!marker.mentions("python_full_version") && !marker.mentions("implementation_version")) continue;
      for (const std::string& literal : literals_in(marker)) add_patch_level(literal);
    }
  }

  std::string marker_results(packaging::MarkerEnvironment& environment) const {
    std::string results;
    for (const auto& [text, condition] : markers_) {
      for (const std::string& extra : condition.extras) {
        environment["extra"] = extra;
        results += condition.marker->evaluate(environment) != false ? 'y' : 'n';
      }
    }
    return results;
  }

  std::vector<Axis> pythons() const {
    std::set<Tag> python_tags = {{"py3", "none", "any"}};
    for (const Tag& tag : tags_) python_tags.insert({tag.python, tag.abi, "any"});
    std::set<Interpreter> interpreters;
    for (const Tag& tag : python_tags) {
      for (const Interpreter& python : packaging::pythons_for(tag)) interpreters.insert(python);
    }
    std::vector<Axis> axes;
    for (const Interpreter& python : interpreters) {
      Version series = Version::try_parse(python.python_version()).value_or(Version());
      series.release.resize(3);
      std::set<uint64_t> patches = value_or(patch_levels_, std::pair(series.release[0], series.release[1]));
      patches.insert(0);
      const std::vector<bool> takes = mapped(tags_, [&](const Tag& tag) { return python.accepts_python(tag); });
      for (const uint64_t patch : patches) {
        series.release[2] = patch;
        Axis axis{{python, series, {}}, takes, {}};
        for (const auto& [text, bounds] : bounds_) {
          for (const bool obeys : {true, false}) axis.admitted += axis.machine.admits(bounds, obeys) ? 'y' : 'n';
        }
        axes.push_back(std::move(axis));
      }
    }
    return axes;
  }

  std::vector<Axis> platforms() const {
    std::set<std::pair<std::string, std::string>> systems;
    // The oldest version that takes the tag. A Linux has one C library or the other.
    const auto add = [&](const std::string& platform, const std::string& platform_tag) {
      const bool is_any_linux = platform.starts_with("linux_");
      for (const std::string& each : is_any_linux ? Strings{"many" + platform, "musl" + platform} : Strings{platform}) {
        const Strings versions = versions_of_system(split(each, '_')[0]);
        const auto takes_it = [&](const std::string& version) { return takes_platform(each, version, platform_tag); };
        if (const std::string* oldest = find_first(versions, takes_it)) systems.emplace(each, *oldest);
      }
    };
    for (const std::string& platform : common_platforms()) add(platform, "any");
    std::set<std::string> platform_tags;
    for (const Tag& tag : tags_) {
      if (tag.platform == "any" || !platform_tags.insert(tag.platform).second) continue;
      for (const std::string& platform : packaging::platforms_for(tag.platform)) add(platform, tag.platform);
    }
    return mapped(systems, [&](const auto& system) {
      const auto takes = [&](const Tag& tag) {
        return tag.platform == "any" ? tag.abi == "none" : takes_platform(system.first, system.second, tag.platform);
      };
      return Axis{{{"", system.first, system.second, ""}, {}, {}}, mapped(tags_, takes), {}};
    });
  }

  std::set<Tag> tags_;
  std::map<std::string, packaging::SpecifierSet> bounds_;
  std::map<std::string, Condition> markers_;
  std::map<std::pair<uint64_t, uint64_t>, std::set<uint64_t>> patch_levels_;  // those at which an answer may change
};

}  // namespace

bool Machine::admits(const packaging::SpecifierSet& requires_python, bool obeys_upper_bounds) const {
  if (obeys_upper_bounds) return requires_python.contains(python);
  return std::ranges::all_of(requires_python.clauses, [&](const packaging::Specifier& clause) {
    if (clause.op.starts_with('>')) return clause.contains(python);
    const auto lowest = Version::try_parse(replace_all(clause.operand, ".*", ""));
    return clause.op.starts_with('<') || clause.op == "!=" || !lowest || python >= *lowest;
  });
}

std::vector<Machine> distinct_machines(const Projects& projects) {
  return Distinctions(projects).machines();
}

int tag_rank(const Interpreter& interpreter, const packaging::WheelName& wheel) {
  int best = 0;
  for (const Tag& tag : wheel.tags()) {
    if (!interpreter.accepts(tag)) continue;
    const int kind = tag.platform == "any" ? 1 : tag.abi == "none" ? 2 : tag.abi.starts_with("abi3") ? 3 : 4;
    const uint64_t python = parse_unsigned(tag.python.substr(std::min<size_t>(2, tag.python.size()))).value_or(0);
    best = std::max(best, kind * 1000 + static_cast<int>(python % 1000));
  }
  return best;
}

Strings extras_in(const Requirements& requirements) {
  Strings extras;
  for (const packaging::Requirement& requirement : requirements) {
    if (!requirement.marker || !requirement.marker->mentions("extra")) continue;
    for (const std::string& literal : literals_in(*requirement.marker)) {
      if (!literal.empty() && requirement.may_apply({{"extra", literal}})) add_unique(extras, literal);
    }
  }
  return extras;
}

}  // namespace wheelyard::publish
