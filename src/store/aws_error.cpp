#include "store/aws_error.hpp"

#include "base/text/markup.hpp"

namespace wheelyard::store {

AwsError aws_error_in(const http::Response& response) {
  if (response.body.empty()) return {};
  try {
    const XmlElement root = parse_xml(response.body, "the answer");
    return {root.text_of("Code"), root.text_of("Message"), root.text_of("Region")};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace wheelyard::store
