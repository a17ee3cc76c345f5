#include "packaging/record.hpp"

#include "base/text/text.hpp"
#include "packaging/scanner.hpp"

namespace wheelyard::packaging {
namespace {

std::string scan_csv_field(Scanner& in, size_t row) {
  std::string field;
  if (in.accept("\"")) {
    for (;; field += '"') {
      field += in.take_while([](char c) { return c != '"'; });
      if (!in.accept("\"")) throw Error("row " + std::to_string(row) + " of RECORD has a quote that is never closed");
      if (!in.accept("\"")) break;
    }
  }
  return field.append(in.take_while([](char c) { return c != ',' && c != '\r' && c != '\n'; }));
}

std::string csv_field(const std::string& text) {
  return text.find_first_of(",\"\r\n") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace

std::vector<RecordRow> parse_record(std::string_view text) {
  constexpr size_t max_rows = 500'000;
  std::vector<RecordRow> rows;
  for (Scanner in(text, "RECORD");;) {
    in.take_while([](char c) { return c == '\r' || c == '\n'; });
    if (in.at_end()) return rows;
    if (rows.size() == max_rows)
      throw Error("it has more than " + std::to_string(max_rows) + " rows, which is the limit");
    RecordRow& row = rows.emplace_back();
    row.path = scan_csv_field(in, rows.size());
    if (in.accept(",")) row.hash = scan_csv_field(in, rows.size());
    if (in.accept(",")) row.size = scan_csv_field(in, rows.size());
    if (in.accept(",")) {
      throw Error("row " + std::to_string(rows.size()) + " of RECORD, for " + in_quotes(row.path) +
                  ", has more than three fields");
    }
  }
}

std::string write_record(const std::vector<RecordRow>& rows) {
  std::string text;
  for (const RecordRow& row : rows) {
    text += csv_field(row.path) + "," + csv_field(row.hash) + "," + csv_field(row.size) + "\r\n";
  }
  return text;
}

std::string record_hash(std::string_view sha256_digest) {
  return "sha256=" + to_base64url(sha256_digest);
}

}  // namespace wheelyard::packaging
