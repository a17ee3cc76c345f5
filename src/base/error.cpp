#include "base/error.hpp"

namespace wheelyard {

void Error::add_context(std::string_view context, std::string_view fallback_hint) {
  message_ = std::string(context) + ": " + message_;
  contexts_.emplace(contexts_.begin(), context);
  if (hint_.empty()) hint_ = fallback_hint;
}

Error os_error(std::string_view action, int error_number) {
  return os_error(action, std::error_code(error_number, std::generic_category()));
}

Error os_error(std::string_view action, const std::error_code& cause) {
  using enum std::errc;
  bool is_full = cause == no_space_on_device;
#ifdef EDQUOT
  is_full = is_full || cause.value() == EDQUOT;
#endif
  std::string hint;
  if (is_full) hint = "free some disk space, or write to another folder";
  if (cause == permission_denied || cause == read_only_file_system) {
    hint = "check the permissions of the file and its folder";
  }
  if (cause == no_such_file_or_directory) hint = "check the path";
  return Error(std::string(action) + ": " + cause.message(), hint);
}

}  // namespace wheelyard
