#include "environment/provision/sdk.hpp"

#include "base/io/archive.hpp"
#include "base/io/file_lock.hpp"
#include "base/io/hash.hpp"
#include "base/memo.hpp"
#include "base/net/url.hpp"
#include "environment/provision/environment.hpp"

namespace wheelyard::environment {

fs::path sdk_folder(const fs::path& cache, const std::string& sha256, const std::string& recipe) {
  return fs::absolute(cache) / "sdks" / sha256_hex(to_lower(sha256) + "\n" + recipe).substr(0, 16) / "sdk";
}

fs::path sdk_installer(const fs::path& sdk_folder, const std::string& url) {
  return sdk_folder.parent_path() / "installer" / file_name_of(url);
}

void forget_sdk(const Sdk& sdk) {
  static Memo<bool> forgotten;
  forgotten.get(sdk.folder.string(), [&] {
    const FileLock alone(sdk.folder.parent_path().string() + ".lock");
    remove_tree(sdk.folder.parent_path() / "complete");
    return true;
  });
}

// Installers write absolute paths into their files, so the folder cannot be renamed afterwards. Instead, a marker file
// says that it is complete.
void install_sdk(const Sdk& sdk, Environment& environment) {
  const fs::path marker = sdk.folder.parent_path() / "complete";
  if (fs::exists(marker)) return;
  const FileLock installing(sdk.folder.parent_path() / "installing");
  if (fs::exists(marker)) return;
  remove_tree(sdk.folder);
  const fs::path file =
      with_context("the SDK", [&] { return download(sdk.url, sdk.sha256, environment.spec().fetch).path; });
  const fs::path installer_folder = sdk.installer.parent_path();
  try {
    if (sdk.script.text.empty()) {
      unpack_archive(file, sdk.folder);
    } else {
      write_file_atomic(sdk.installer, InputFile(file), 0777);
      make_folders(sdk.folder);
      environment.require(environment.run_script(sdk.script, {.folder = installer_folder}), "the SDK's installer");
      remove_tree(installer_folder);
    }
  } catch (...) {
    // Also after Ctrl-C: these can take gigabytes.
    remove_tree(installer_folder);
    remove_tree(sdk.folder);
    throw;
  }
  write_file_atomic(marker, "");
}

}  // namespace wheelyard::environment
