#include "engine/cli/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace warpfold::cli {

// A path need not be UTF-8, but JSON must.
void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void warn(std::string_view message) { fmt::print(stderr, "warpfold: warning: {}\n", message); }

void warn_of_evictions(std::uint64_t count) {
  if (count == 0) return;
  warn(
      fmt::format("to make room, this evicts {}; WARPFOLD_CACHE_MAX_SIZE and "
                  "WARPFOLD_CACHE_MAX_ENTRIES raise the caps",
                  kernels_text(count)));
}

Logger logger_from(std::optional<LogLevel> least) {
  return [least](LogLevel level, std::string_view message) {
    if (!least || level < *least) return;
    if (level == LogLevel::kWarning) return warn(message);
    fmt::print(stderr, "warpfold: {}\n", message);
  };
}

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return shown;
}

std::string kernels_text(std::uint64_t count) {
  return fmt::format("{} kernel{}", count, count == 1 ? "" : "s");
}

void print_table(std::string_view alignment, const std::vector<Row>& rows) {
  constexpr std::size_t kWidestColumn = 32;  // so that one long name does not spread every row
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), kWidestColumn));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line += alignment[i] == '>' ? fmt::format("{:>{}}  ", printable(row[i]), widths[i])
                                  : fmt::format("{:<{}}  ", printable(row[i]), widths[i]);
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace warpfold::cli
