// How the commands print.
#pragma once

#include <warpfold/log.h>

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpfold::cli {

using Json = nlohmann::ordered_json;

void print_json(const Json& json);

// To standard error.
void warn(std::string_view message);
void warn_of_evictions(std::uint64_t count);  // if there are any
Logger logger_from(std::optional<LogLevel> least);

// With `?` for each control character. An entry's text may have come from anywhere.
std::string printable(std::string_view text);

// "1 kernel", "2 kernels"
std::string kernels_text(std::uint64_t count);

using Row = std::vector<std::string>;

// `alignment` has `<` or `>` for each column.
void print_table(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace warpfold::cli
