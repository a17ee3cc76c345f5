#include "publish/upload/attestations.hpp"

#include <fmt/core.h>

#include <chrono>
#include <map>
#include <set>
#include <utility>

#include "base/process/process.hpp"
#include "base/text/base64.hpp"
#include "base/text/json.hpp"
#include "packaging/distribution_name.hpp"

namespace wheelyard::publish {
namespace {

constexpr const char* publish_predicate = "https://docs.pypi.org/attestations/publish/v1";
constexpr const char* provenance_predicate = "https://slsa.dev/provenance/v1";

Json member_at(const Json& object, const char* name) {
  return object.is_object() ? object.value(name, Json()) : Json();
}

// Null unless it has all the parts of an attestation.
Json statement_in(const Json& attestation) {
  const Json material = member_at(attestation, "verification_material");
  const Json envelope = member_at(attestation, "envelope");
  if (member_at(attestation, "version") != 1 || !member_at(material, "certificate").is_string() ||
      member_at(material, "transparency_entries").empty() || !member_at(envelope, "signature").is_string()) {
    return {};
  }
  return json_or_null(from_base64(text_field(envelope, "statement")).value_or(""));
}

// PyPI compares the parts of the names, not their spelling.
bool names_same_file(const std::string& name, const IndexFile& file) {
  const auto other = packaging::try_parse_distribution_name(name);
  const auto tags = [](const packaging::WheelName& of) {
    const auto list = of.tags();
    return std::set(list.begin(), list.end());
  };
  return other && name.ends_with(".whl") != file.is_sdist() && other->project() == file.wheel.project() &&
         other->version == file.wheel.version && other->build == file.wheel.build && tags(*other) == tags(file.wheel);
}

// Empty if there is none.
std::string statement_fault(const Json& statement, const IndexFile& file) {
  const Json subjects = member_at(statement, "subject");
  if (!subjects.is_array() || subjects.size() != 1) return "is not an attestation of one file (PEP 740)";
  if (const std::string name = text_field(subjects[0], "name"); !names_same_file(name, file))
    return "is about the file '" + name + "'";
  if (text_field(member_at(subjects[0], "digest"), "sha256") != file.sha256) return "was made for other bytes";
  const std::string kind = text_field(statement, "predicateType");
  return kind == publish_predicate || kind == provenance_predicate ? "" : "is of the unknown kind '" + kind + "'";
}

// The words that start the signer: as a module of the Python on PATH, or else as a program that pipx or uv installed.
Strings find_signer(const fs::path& folder, Strings& warnings) {
  constexpr const char* probe =
      "import importlib.metadata as m, importlib.util as u, sys\n"
      "if not u.find_spec('pypi_attestations'): sys.exit(1)\n"
      "for each in m.distributions(name='pypi-attestations'): print(each.version)";
  const std::vector<std::pair<Strings, Strings>> routes = {
      {{python_program, "-c", probe}, {python_program, "-m", "pypi_attestations"}},
      {{"pypi-attestations", "--version"}, {"pypi-attestations"}}};
  for (const auto& [question, command] : routes) {
    if (!find_program(question.front())) continue;
    const ProcessResult answer = run_process({.argv = question, .folder = folder});
    if (!answer.ok()) continue;
    if (!answer.out.empty() && !mentions_any(answer.out, {split(signer_requirement, '=').back()}))
      warnings.push_back("the signer is not " + signer_requirement + ", which wheelyard is made for");
    return command;
  }
  throw Error("cannot sign, so nothing was uploaded: pypi-attestations is not installed",
              fmt::format("run: {} -m pip install {}", python_program, signer_requirement));
}

}  // namespace

bool is_attestation_file(const fs::path& path) {
  return glob_match("*.*.attestation", path.filename().string());
}

Attestations::Attestations(const WheelFile& file, const std::vector<fs::path>& named) {
  std::vector<fs::path> candidates = named;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(file.path).parent_path(), unreadable))
    candidates.push_back(entry.path());
  std::map<std::string, fs::path> by_name;
  for (const fs::path& path : candidates) {
    const std::string name = path.filename().string();
    if (glob_match(file.entry.name + ".*.attestation", name)) by_name.emplace(name, path);
  }
  for (const auto& [name, path] : by_name) read(path, file);
}

void Attestations::read(const fs::path& path, const WheelFile& file) {
  std::string text = read_file(path);
  const Json statement = statement_in(json_or_null(text));
  std::string fault = statement_fault(statement, file.entry);
  const std::string kind = text_field(statement, "predicateType");
  if (fault.empty() && contains(kinds_, kind)) fault = "is the second of its kind";
  if (!fault.empty()) faults_.push_back(path.filename().string() + " " + fault);
  kinds_.push_back(kind);
  texts_.push_back(std::move(text));
}

bool Attestations::is_signed() const {
  return contains(kinds_, publish_predicate);
}

void Attestations::add_signature(std::string text) {
  kinds_.emplace_back(publish_predicate);
  texts_.push_back(std::move(text));
}

std::string Attestations::form_value() const {
  return "[" + join(texts_, ", ") + "]";
}

Strings sign_files(const std::vector<const WheelFile*>& files, const fs::path& folder, Strings& warnings) {
  // The signer writes beside each file, and an attestation left in the user's folder would outlive a rebuild.
  const auto place_of = [&](const WheelFile* file) { return folder / file->entry.sha256 / file->entry.name; };
  const auto result_of = [&](const WheelFile* file) { return place_of(file).string() + ".publish.attestation"; };
  Strings paths;
  for (const WheelFile* file : files) {
    if (fs::exists(result_of(file))) continue;
    link_or_copy(fs::canonical(file->path), place_of(file));
    paths.push_back(place_of(file).string());
  }
  if (!paths.empty()) {
    Process signer{.argv = find_signer(folder, warnings), .folder = folder, .time_limit = std::chrono::minutes(30)};
    signer.argv.emplace_back("sign");
    append(signer.argv, paths);
    with_context(
        "cannot sign, so nothing was uploaded", [&] { run_checked(signer); },
        "signing needs the job's identity token and Sigstore's servers; run the command again");
  }
  return mapped(files, [&](const WheelFile* file) {
    file->stamp.require_unchanged();
    std::string text = try_read_file(result_of(file)).value_or("");
    if (json_or_null(text).is_object()) return text;
    throw Error("cannot sign, so nothing was uploaded: the signer wrote no attestation for " + file->entry.name,
                "install " + signer_requirement);
  });
}

// A token is a macaroon, whose conditions are JSON arrays. The one that starts with 4 names a trusted publisher.
bool is_minted_token(const std::string& token) {
  return token.starts_with("pypi-") && mentions_any(from_base64(token.substr(5)).value_or(""), {"[4,\""});
}

}  // namespace wheelyard::publish
