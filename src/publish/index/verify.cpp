#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "base/os/parallel.hpp"
#include "packaging/distribution_name.hpp"
#include "publish/index/transaction.hpp"
#include "publish/index/upkeep.hpp"
#include "publish/installers.hpp"
#include "publish/layout.hpp"
#include "publish/pages.hpp"
#include "publish/variants.hpp"

namespace wheelyard::publish {
namespace {

class Verifier {
 public:
  Verifier(store::Store& store, bool deep) : store_(store), deep_(deep) {}

  VerifyResult run(IndexSnapshot& index) {
    index.require_state();
    result_ = {.serial = index.state().serial()};
    const Projects& projects = index.all_projects();
    check_files(projects);
    check_requirements(projects);
    check_pages(index);
    if (!result_.errors.empty()) index.throw_if_stale();
    std::ranges::sort(result_.errors);
    return result_;
  }

 private:
  void report(std::string error) {
    const std::scoped_lock lock(mutex_);
    result_.errors.push_back(std::move(error));
  }

  void check_files(const Projects& projects) {
    std::map<std::string, uint64_t> sizes = store_.sizes_in("");
    std::vector<std::pair<std::string, std::string>> to_hash;
    for (const IndexFile& file : all_files(projects)) {
      const auto size = sizes.extract(file.name);
      if (!file.is_listed()) continue;
      ++result_.files;
      if (size.empty()) {
        report(file.name + " is listed, but missing");
      } else if (size.mapped() != file.size) {
        report(fmt::format("{} has {} bytes, not {}", file.name, size.mapped(), file.size));
      } else if (deep_) {
        to_hash.emplace_back(file.name, file.sha256);
      }
      if (file.is_sdist()) continue;
      if (const std::string metadata = layout::metadata_of(file.name); sizes.contains(metadata)) {
        to_hash.emplace_back(metadata, file.metadata_sha256);
      } else {
        report(metadata + " is missing");
      }
    }
    for (const auto& [key, size] : sizes) {
      if (is_index_file_name(key) && (key.ends_with(".whl") || packaging::try_parse_distribution_name(key)))
        result_.warnings.push_back(key + " is not in the index; `index rebuild` would adopt it");
    }
    check_hashes(std::move(to_hash));
  }

  void check_hashes(std::vector<std::pair<std::string, std::string>> expected) {
    std::erase_if(expected, [&](const auto& item) { return verified_.contains(item.first); });
    parallel_for(expected.size(), store::store_threads, [&](size_t i) {
      const auto& [key, sha256] = expected[i];
      if (store_.hash(key) != sha256) return report(key + " does not have the SHA-256 that the index lists");
      const std::scoped_lock lock(mutex_);
      verified_.insert(key);
    });
  }

  // A requirement that had a match when its wheel was published has lost it. Any other may be meant for another index.
  void check_matches(const IndexFile& file, const Projects& projects) {
    const auto unmatched = unmatched_requirements(file, lookup_in(projects), true);
    if (unmatched.empty()) return;
    const auto always_needed = unmatched_requirements(file, lookup_in(projects));
    for (const packaging::Requirement* requirement : unmatched) {
      Files then = projects.at(requirement->project());
      for (IndexFile& old : then) old.listings.assign(old.was_listed_at(file.listings.front()) ? 1 : 0, 0);
      const Lookup when_published = [&](const std::string& name) {
        return name == requirement->project() ? &then : nullptr;
      };
      const std::string fault = describe_unmatched(file, *requirement);
      if (!contains(always_needed, requirement)) {
        result_.warnings.push_back(fault + ", so one of its extras needs another index");
      } else if (!contains(unmatched_requirements(file, when_published), requirement)) {
        report(fault + " any more; roll back, publish a match, or yank it");
      } else {
        result_.warnings.push_back(fault + ", so it needs another index");
      }
    }
  }

  void check_requirements(const Projects& projects) {
    std::map<std::string, uint64_t> first_listed;
    for (const auto& [project, files] : projects) {
      for (const IndexFile& file : files) {
        if (file.listings.empty()) continue;
        uint64_t& first = first_listed.try_emplace(project, file.listings[0]).first->second;
        first = std::min(first, file.listings[0]);
      }
    }
    std::optional<Installers> installers;
    for (const IndexFile& file : all_files(projects)) {
      if (!file.is_listed()) continue;
      const auto fault = unresolved_pin(file, lookup_in(projects));
      if (!fault && !file.yanked) check_matches(file, projects);
      if (!fault) continue;
      // A pin on a project that joined the index later was meant for another index.
      const Lookup when_published = [&](const std::string& name) {
        return first_listed.contains(name) && first_listed.at(name) <= file.listings[0] ? &projects.at(name) : nullptr;
      };
      // A rebuild leaves a wheel listed for the sake of the machines that can still install it.
      if (!installers) installers.emplace(projects);
      const bool is_broken = unresolved_pin(file, when_published) && !installers->can_install_somewhere(file);
      (is_broken ? result_.errors : result_.warnings).push_back(*fault);
    }
  }

  void check_page(const std::string& key, const std::function<std::string(uint64_t)>& render) {
    const auto page = store_.get(key);
    if (!page) return report(key + " is missing");
    if (page->bytes != render(page_serial(page->bytes).value_or(0)))
      report(key + " does not show what the index holds");
  }

  void check_pages(IndexSnapshot& index) {
    const auto projects = mapped(index.all_projects(), [](const auto& project) { return &project; });
    parallel_for(projects.size(), store::store_threads, [&](size_t i) {
      const std::string& name = projects[i]->first;
      const Files& files = projects[i]->second;
      check_page(layout::html_of(name), [&](uint64_t serial) { return project_html(name, files, serial); });
      check_page(layout::json_of(name), [&](uint64_t serial) { return project_json(name, files, serial); });
      for (const auto& variants : variants_files(files))
        check_page(variants.first, [&](uint64_t) { return variants.second.text; });
    });
    check_page(layout::root_page, [&](uint64_t) { return root_html(index.state().listed_projects(), result_.serial); });
  }

  store::Store& store_;
  bool deep_;
  std::mutex mutex_;
  std::set<std::string> verified_;  // files never change, so a retry need not hash these again
  VerifyResult result_;
};

}  // namespace

VerifyResult verify(store::Store& store, bool deep) {
  Verifier verifier(store, deep);
  VerifyResult result;
  read_index(store, [&](IndexSnapshot& index) { result = verifier.run(index); });
  return result;
}

}  // namespace wheelyard::publish
