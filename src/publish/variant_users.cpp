#include "publish/variant_users.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace wheelyard::publish {
namespace {

std::vector<uint64_t> cuda_order(const std::string& version) {
  if (version.empty()) return {};
  std::vector<uint64_t> release = packaging::Version::parse(version).release;
  release.resize(std::max<size_t>(release.size(), 3));
  return release;
}

// The latest architecture that the variant names and the GPU fits, or 0.
unsigned nearest_architecture(const packaging::NvidiaProperties& nvidia, unsigned gpu) {
  unsigned nearest = 0;
  for (const unsigned named : nvidia.architectures) {
    if (packaging::architecture_fits(named, gpu)) nearest = named;
  }
  return nearest;
}

}  // namespace

bool VariantUser::fits(const IndexFile& file) const {
  if (!file.variant) return true;
  const auto nvidia = packaging::NvidiaProperties::of(file.variant_properties());
  const packaging::VariantProperties unjudged = packaging::NvidiaProperties::others_in(file.variant_properties());
  return (nvidia.architectures.empty() || nearest_architecture(nvidia, architecture) != 0) &&
         cuda_order(nvidia.min_cuda) <= cuda_order(cuda) && (unjudged.empty() || unjudged == others);
}

VariantUser::Rank VariantUser::rank_of(const IndexFile& file) const {
  if (!file.variant) return {};
  const auto nvidia = packaging::NvidiaProperties::of(file.variant_properties());
  return {file.variant_properties().empty() ? 1 : 2, cuda_order(nvidia.min_cuda),
          nearest_architecture(nvidia, architecture)};
}

std::vector<VariantUser> distinct_variant_users(const Projects& projects) {
  std::map<packaging::VariantProperties, const IndexFile*> kinds;
  for (const IndexFile& file : all_files(projects)) {
    if (file.is_listed() && file.variant) kinds.try_emplace(file.variant_properties(), &file);
  }
  std::set<unsigned> architectures = {0};
  std::set<std::string> drivers = {""};
  std::set<packaging::VariantProperties> others;
  others.emplace();
  for (const auto& [properties, file] : kinds) {
    const auto nvidia = packaging::NvidiaProperties::of(properties);
    architectures.insert(nvidia.architectures.begin(), nvidia.architectures.end());
    drivers.insert(nvidia.min_cuda);
    others.insert(packaging::NvidiaProperties::others_in(properties));
  }
  std::vector<VariantUser> users;
  // One whom no variant fits is served as a user of any other installer.
  std::set<std::vector<VariantUser::Rank>> seen = {std::vector<VariantUser::Rank>(kinds.size())};
  for (const unsigned architecture : architectures) {
    for (const std::string& cuda : drivers) {
      for (const packaging::VariantProperties& unjudged : others) {
        VariantUser user{architecture, cuda, unjudged};
        const auto rank_of = [&](const auto& kind) {
          return user.fits(*kind.second) ? user.rank_of(*kind.second) : VariantUser::Rank();
        };
        if (seen.insert(mapped(kinds, rank_of)).second) users.push_back(std::move(user));
      }
    }
  }
  return users;
}

}  // namespace wheelyard::publish
