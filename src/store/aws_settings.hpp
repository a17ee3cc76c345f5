#pragma once

// The user's AWS settings: profiles, the region and endpoints.

#include <map>
#include <optional>
#include <string>

namespace wheelyard::store {

// The variables, and the files ~/.aws/config and ~/.aws/credentials, as AWS's own tools read them.
class AwsSettings {
 public:
  // Throws if AWS_PROFILE names a profile that does not exist.
  AwsSettings();

  const std::string& profile() const { return profile_; }
  bool has_profile(const std::string& name) const { return sections_.contains("profile " + name); }
  // A nested key is spelled "s3.addressing_style".
  std::optional<std::string> in_profile(const std::string& profile, const std::string& key) const;
  // The environment variable if it is set, or else the key in the chosen profile.
  std::optional<std::string> get(const std::string& variable, const std::string& key) const;

  std::string region() const;
  // The URL that the user has set for "s3" or "sts" in place of AWS's, if any.
  std::optional<std::string> endpoint(const std::string& service) const;
  std::string ca_file() const { return get("AWS_CA_BUNDLE", "ca_bundle").value_or(""); }

 private:
  void read(const std::string& variable, const std::string& default_name);
  std::optional<std::string> in_section(const std::string& section, const std::string& key) const;

  std::string profile_;
  std::map<std::string, std::map<std::string, std::string>> sections_;
};

// "s3.eu-west-1.amazonaws.com". Throws if the region is not a plain word, since it becomes part of a host's name.
std::string aws_host(const std::string& service, const std::string& region);

}  // namespace wheelyard::store
