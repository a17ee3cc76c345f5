#include "base/error.hpp"
#include "base/io/file.hpp"
#include "base/os/system.hpp"
#include "base/text/text.hpp"
#include "packaging/ini.hpp"
#include "store/aws.hpp"

namespace wheelyard::store {
namespace {

// A value that starts on the line after its key is a list of "name = value" lines.
void add_nested_keys(const std::string& key, const std::string& lines, std::map<std::string, std::string>& section) {
  for (const std::string& line : split_lines(lines)) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos || equals + 1 == line.size()) continue;
    section[key + "." + to_lower(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
  }
}

}  // namespace

AwsSettings::AwsSettings()
    : profile_(get_env("AWS_PROFILE").value_or(get_env("AWS_DEFAULT_PROFILE").value_or("default"))) {
  read("AWS_CONFIG_FILE", "config");
  read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  if (profile_ != "default" && !sections_.contains("profile " + profile_)) {
    throw Error("there is no AWS profile '" + profile_ + "'",
                "check AWS_PROFILE, ~/.aws/config and ~/.aws/credentials");
  }
}

void AwsSettings::read(const std::string& variable, const std::string& default_name) {
  std::string path = get_env(variable).value_or("~/.aws/" + default_name);
  if (path.starts_with("~/")) path.replace(0, 1, home_folder().value_or(""));
  std::error_code unreadable;
  if (!fs::exists(path, unreadable)) return;
  const std::string text = read_file(path);
  for (const auto& [header, options] : with_context(path, [&] { return packaging::parse_ini(text); })) {
    const std::string name(trim(header));
    auto& section = sections_[default_name == "credentials" || name == "default" ? "profile " + name : name];
    for (const auto& [key, value] : options) {
      if (value.starts_with('\n')) {
        add_nested_keys(key, value, section);
      } else if (!value.empty()) {
        section[key] = value;
      }
    }
  }
}

std::optional<std::string> AwsSettings::in_section(const std::string& section, const std::string& key) const {
  const auto found = sections_.find(section);
  if (found == sections_.end() || !found->second.contains(key)) return std::nullopt;
  return found->second.at(key);
}

std::optional<std::string> AwsSettings::in_profile(const std::string& profile, const std::string& key) const {
  return in_section("profile " + profile, key);
}

std::optional<std::string> AwsSettings::get(const std::string& variable, const std::string& key) const {
  const auto value = get_env(variable);
  return value ? value : in_profile(profile_, key);
}

std::string AwsSettings::region() const {
  return get_env("AWS_REGION").value_or(get("AWS_DEFAULT_REGION", "region").value_or("us-east-1"));
}

std::optional<std::string> AwsSettings::endpoint(const std::string& service) const {
  const std::string services = "services " + in_profile(profile_, "services").value_or("");
  for (const auto& candidate :
       {get_env(service == "s3" ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS"), get_env("AWS_ENDPOINT_URL"),
        in_section(services, service + ".endpoint_url"), in_profile(profile_, "endpoint_url")}) {
    if (candidate) return candidate;
  }
  return std::nullopt;
}

std::string aws_host(const std::string& service, const std::string& region) {
  if (region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw Error("'" + percent_encode(region) + "' is not the name of an AWS region", "check AWS_REGION");
  }
  return service + "." + region + (region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com");
}

}  // namespace wheelyard::store
