// What the commands' flags share.
#pragma once

#include <warpfold/warpfold.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/environment.h"
#include "runtime/fail.h"

namespace warpfold::cli {

inline std::string parse_path(const std::string& text) {
  if (text.empty()) runtime::fail(ErrorCode::kInvalidArgument, "the path is empty");
  if (text == "-")
    runtime::fail(ErrorCode::kInvalidArgument, "'-' is not a stream here; name a file");
  return text;
}

inline std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> items;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find(',', start);
    items.push_back(CLI::detail::trim_copy(text.substr(start, end - start)));
  }
  return items;
}

inline std::optional<LogLevel> log_level_from_environment() {
  const std::string text = runtime::environment("WARPFOLD_LOG").value_or("warning");
  if (text == "debug") return LogLevel::kDebug;
  if (text == "info") return LogLevel::kInfo;
  if (text == "warning") return LogLevel::kWarning;
  if (text == "off") return std::nullopt;
  throw CLI::ValidationError("WARPFOLD_LOG", "'" + text + "' is not debug, info, warning or off");
}

// An error from `parse` is wrong usage, reported under the flag's name.
template <class Parse>
auto parse_as_usage(const std::string& name, const Parse& parse, const std::string& text) {
  try {
    return parse(text);
  } catch (const Error& error) {
    throw CLI::ValidationError(name, error.what());
  }
}

template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value_name,
                        Target& target, Parse parse, const std::string& help) {
  const auto store = [name, &target, parse](const std::string& text) {
    target = parse_as_usage(name, parse, text);
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(value_name);
}

// `succeeded` is cleared by a command that has reported its own failure.
void add_cache_command(CLI::App& app, bool& succeeded);

}  // namespace warpfold::cli
