#include <algorithm>

#include "base/io/console.hpp"
#include "base/os/parallel.hpp"
#include "base/text/json.hpp"
#include "publish/conda/conda.hpp"
#include "publish/conda/recipe.hpp"
#include "publish/conda/tar.hpp"
#include "publish/layout.hpp"
#include "publish/nightly_order.hpp"
#include "publish/origin_note.hpp"

namespace wheelyard::publish {
namespace {

// Not our ordered Json type, which takes quadratic time over a channel's many keys.
using Repodata = nlohmann::json;

constexpr const char* origin_field = "wheelyard_origin";
constexpr const char* build_note_field = "wheelyard_inputs";

const char* section_of(const CondaPackage& package) {
  return package.path.extension() == ".conda" ? "packages.conda" : "packages";
}

// A package that the channel lists, as far as checking a pin needs it.
struct Offer {
  std::string subdir;
  std::string version;
  std::string build;
  Strings python;  // its dependencies on python and python_abi
};
// By the package's name.
using Offers = std::map<std::string, std::vector<Offer>>;

// The repodata.json of one platform.
struct Subdir {
  std::optional<store::Object> stored;
  Repodata data;

  Subdir(store::Store& store, const std::string& name) : stored(store.get(layout::repodata_of(name))) {
    const std::string where = store.locate(layout::repodata_of(name));
    if (stored) check_json_depth(stored->bytes, where);
    data = stored ? Repodata::parse(stored->bytes, nullptr, false)
                  : Repodata{{"info", {{"subdir", name}}}, {"removed", Repodata::array()}, {"repodata_version", 1}};
    for (const char* section : {"packages", "packages.conda"}) {
      if (data.is_object() && !data.contains(section)) data[section] = Repodata::object();
      if (!data.is_object() || !data[section].is_object())
        throw Error(where + " is damaged", "restore it, or remake it with conda-index");
    }
    if (data.value("repodata_version", Repodata(1)) != 1)
      throw Error(where + " has a repodata_version other than 1, which wheelyard cannot edit");
  }

  void add_offers(const std::string& name, Offers& offers) const {
    for (const char* section : {"packages", "packages.conda"}) {
      for (const Repodata& record : data[section]) {
        Offer offer{name, text_field(record, "version"), text_field(record, "build")};
        for (const Repodata& spec : record.contains("depends") ? record["depends"] : Repodata()) {
          if (spec.is_string() && spec.get<std::string>().starts_with("python")) offer.python.push_back(spec);
        }
        offers[text_field(record, "name")].push_back(std::move(offer));
      }
    }
  }

  // What is listed under the package's file name, if anything.
  const Repodata* record_of(const CondaPackage& package) const {
    const Repodata& section = data[section_of(package)];
    const auto record = section.find(package.file_name());
    return record == section.end() ? nullptr : &*record;
  }
};

class ChannelAddition {
 public:
  ChannelAddition(store::Store& store, std::vector<CondaPackage> packages, const AddOptions& options)
      : store_(store), packages_(std::move(packages)), options_(options), stored_sha256_(packages_.size()) {}

  PublishResult run() {
    std::map<std::string, Subdir> subdirs;
    subdirs.try_emplace("noarch", store_, "noarch");
    for (size_t i = 0; i < packages_.size(); ++i) {
      // Read the repodata before looking for the package, so that a package that it lists has already been uploaded.
      Subdir& subdir = subdirs.try_emplace(packages_[i].subdir, store_, packages_[i].subdir).first->second;
      stored_sha256_[i] = store_.sha256_of(packages_[i].key());
      adopt_stored_copy(i);
      // Another publisher may just have listed that file and removed its origin note.
      if (name_is_taken(i) && subdir.record_of(packages_[i]) == nullptr) subdir = Subdir(store_, packages_[i].subdir);
      result_.files.push_back(judge(i, subdir));
    }
    apply_policy();
    warn_of_higher_releases(subdirs);
    const std::set<std::string> pinned_subdirs = check_pins(subdirs);
    if (options_.dry_run) return result_;

    store_.check_writable();
    upload_all(subdirs);
    // Clients do not recognise a channel that lacks noarch/repodata.json.
    list_in_repodata("noarch", {});
    // A killed publisher may have left a compressed copy that lacks a package that ours pin.
    for (const std::string& subdir : pinned_subdirs) {
      if (subdir != "noarch" && store_.stat(layout::repodata_of(subdir) + ".zst")) update_compressed_repodata(subdir);
    }
    for (const std::vector<size_t>& level : conda_levels(packages_)) {
      std::map<std::string, std::vector<size_t>> by_subdir;
      for (const size_t i : level) by_subdir[packages_[i].subdir].push_back(i);
      for (const auto& [subdir, indices] : by_subdir) list_in_repodata(subdir, indices);
    }
    for (size_t i = 0; i < packages_.size(); ++i) {
      if (result_.files[i].uploads()) OriginNote{origin(i).stored, packages_[i].sha256}.remove(store_);
    }
    remove_abandoned_drafts(store_);
    return result_;
  }

 private:
  FileOrigin origin(size_t i) const { return options_.origin_of(packages_[i].file_name()); }
  bool name_is_taken(size_t i) const { return stored_sha256_[i] && stored_sha256_[i] != packages_[i].sha256; }

  void apply_policy() {
    settle_taken(
        result_.files, options_.on_existing,
        {"publish with a new build number, or pass over such files with ", audit::Setting::on_existing, " skip"});
  }

  // If the store holds other bytes under this name that were built from the same inputs, publishes those instead.
  void adopt_stored_copy(size_t i) {
    if (!name_is_taken(i) || !OriginNote{origin(i).accepted, *stored_sha256_[i]}.is_in(store_)) return;
    const TempDir scratch;
    packages_[i] = read_conda_package(store_.fetch(packages_[i].key(), scratch.path()));
  }

  Outcome judge(size_t i, const Subdir& subdir) const {
    const CondaPackage& package = packages_[i];
    Outcome outcome{package.key(), package.size, package.sha256};
    if (const Repodata* record = subdir.record_of(package)) {
      outcome.status = Outcome::Status::present;
      const std::string listed = text_field(*record, "sha256");
      if (!listed.empty() && stored_sha256_[i].value_or(package.sha256) != listed)
        throw damaged_package(store_.locate(package.key()), stored_sha256_[i].has_value(),
                              "or one with a new build number");
      if (listed != package.sha256 && !is_same_origin(text_field(*record, origin_field), origin(i).accepted))
        mark_taken(outcome, "is already there with other content" +
                                origin(i).why_it_differs(text_field(*record, build_note_field)));
    } else if (contains(subdir.data.value("removed", Repodata::array()), Repodata(package.file_name()))) {
      mark_taken(outcome, "was removed from the channel, and a name is never used again");
    } else if (name_is_taken(i)) {
      mark_taken(outcome, "is there with other content, unlisted: an interrupted publish or another tool left it");
    }
    return outcome;
  }

  void warn_of_higher_releases(const std::map<std::string, Subdir>& subdirs) {
    Offers offers;
    for (const CondaPackage& package : packages_) {
      if (package.version.find("dev") == std::string::npos) continue;
      if (offers.empty()) {
        for (const auto& [name, subdir] : subdirs) subdir.add_offers(name, offers);
      }
      warn_if_below_release(result_.warnings, package.name, package.version,
                            mapped(offers[package.name], &Offer::version));
    }
  }

  // Refuses a pin on a package of this channel that the channel cannot satisfy for that platform and Python. Returns
  // the subdirs whose packages satisfy a pin from another subdir.
  std::set<std::string> check_pins(std::map<std::string, Subdir>& subdirs) const {
    Offers offers;
    for (const auto& [name, subdir] : subdirs) subdir.add_offers(name, offers);
    for (size_t i = 0; i < packages_.size(); ++i) {
      if (result_.files[i].uploads())
        offers[packages_[i].name].push_back(
            {packages_[i].subdir, packages_[i].version, packages_[i].build, packages_[i].depends});
    }
    const auto read_other_platforms = [&] {
      for (const std::string& name : conda_subdirs()) {
        if (const auto [subdir, is_new] = subdirs.try_emplace(name, store_, name); is_new)
          subdir->second.add_offers(name, offers);
      }
    };
    Strings faults;
    std::set<std::string> pinned_subdirs;
    for (size_t i = 0; i < packages_.size(); ++i) {
      const std::string& subdir = packages_[i].subdir;
      for (const std::string& spec : result_.files[i].uploads() ? packages_[i].depends : Strings()) {
        const auto pin = CondaPin::parse(spec);
        const auto satisfies_pin = [&](const Offer& offer) {
          return pin->admits(offer.version, offer.build) &&
                 (offer.subdir == subdir || offer.subdir == "noarch" || subdir == "noarch") &&
                 share_a_python(packages_[i].depends, offer.python);
        };
        if (!pin) continue;
        if (std::ranges::none_of(offers[pin->name], satisfies_pin)) read_other_platforms();
        const std::vector<Offer>& found = offers[pin->name];
        for (const Offer& offer : found) {
          if (offer.subdir != subdir && satisfies_pin(offer)) pinned_subdirs.insert(offer.subdir);
        }
        if (!found.empty() && std::ranges::none_of(found, satisfies_pin)) {
          faults.push_back(packages_[i].key() + " requires " + spec +
                           ", which is not in the channel for its platform and Python");
        }
      }
    }
    refuse_if_any("these packages would not install from the channel", faults,
                  "publish the pinned packages first, or in the same command");
    return pinned_subdirs;
  }

  void upload_all(const std::map<std::string, Subdir>& subdirs) {
    console::Progress progress("Uploading", result_.bytes_to_upload());
    parallel_for(packages_.size(), 4, [&](size_t i) {
      // One that is listed but has gone missing is put back.
      const Repodata* listed = subdirs.at(packages_[i].subdir).record_of(packages_[i]);
      const bool is_listed = listed != nullptr && text_field(*listed, "sha256") == packages_[i].sha256;
      if (stored_sha256_[i] || !(result_.files[i].uploads() || is_listed)) return;
      const std::string key = packages_[i].key();
      const std::string sha256 = packages_[i].sha256;
      OriginNote{origin(i).stored, sha256}.write(store_, key);
      const store::Put how{.sha256 = sha256,
                           .progress = [&](uint64_t bytes) { progress.advance(bytes); },
                           .before_commit = [&] { packages_[i].stamp.require_unchanged(); }};
      stored_sha256_[i] = store_.put_new(key, InputFile(packages_[i].path), how).value_or(sha256);
      adopt_stored_copy(i);
      if (name_is_taken(i)) mark_taken(result_.files[i], "was published with other content at the same moment");
    });
    apply_policy();
  }

  void list_in_repodata(const std::string& name, const std::vector<size_t>& indices) {
    const std::string key = layout::repodata_of(name);
    for (store::Contention contention(store_.locate(key));;) {
      Subdir subdir(store_, name);
      bool changed = !subdir.stored;
      for (const size_t i : indices) {
        const CondaPackage& package = packages_[i];
        Repodata& section = subdir.data[section_of(package)];
        if (!result_.files[i].uploads() || section.contains(package.file_name())) continue;
        Repodata& record = section[package.file_name()] = Repodata::parse(package.index_json);
        record.update({{"md5", to_hex(package.md5)}, {"sha256", package.sha256}, {"size", package.size}});
        if (!origin(i).stored.empty()) record[origin_field] = origin(i).stored;
        if (!origin(i).note.empty()) record[build_note_field] = origin(i).note;
        changed = true;
      }
      if (!changed || store_.put_text(key, subdir.data.dump(), store::Put::in_place_of(subdir.stored))) break;
      contention.lost(subdir.stored);
    }
    update_compressed_repodata(name);
  }

  // Clients prefer repodata.json.zst. It is read before repodata.json, so that a slow writer cannot put old content
  // back.
  void update_compressed_repodata(const std::string& subdir) {
    const std::string key = layout::repodata_of(subdir);
    for (store::Contention contention(store_.locate(key + ".zst"));;) {
      const auto copy = store_.get(key + ".zst");
      const std::string compressed = compress_zstd(store_.get(key).value_or(store::Object()).bytes);
      if ((copy && copy->bytes == compressed) ||
          store_.put_text(key + ".zst", compressed, store::Put::in_place_of(copy)))
        break;
      contention.lost(copy);
    }
  }

  store::Store& store_;
  std::vector<CondaPackage> packages_;
  const AddOptions& options_;
  std::vector<std::optional<std::string>> stored_sha256_;  // the SHA-256 of what the store holds under each key
  PublishResult result_;
};

}  // namespace

PublishResult add_to_channel(store::Store& store, std::vector<CondaPackage> packages, const AddOptions& options) {
  return ChannelAddition(store, std::move(packages), options).run();
}

}  // namespace wheelyard::publish
