// The commands, once their flags are parsed. They print results on stdout and throw on failure.
#pragma once

#include <warpfold/warpfold.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpfold::cli {

struct ComputeRequest {
  bool is_scan = true;
  std::string input;
  std::optional<std::string> output;
  Op op = ops::sum;
  std::vector<std::int64_t> axes;
  std::optional<std::int64_t> block;
  std::optional<std::string> offsets;
  bool exclusive = false;
  bool reverse = false;
  Seed init;
  std::optional<DType> dtype;
  std::optional<Device> device;  // none is "auto"
  std::optional<LogLevel> log_level = LogLevel::kWarning;
};

// The operators that take one array and give one.
Op parse_single_array_op(std::string_view name);

void compute(const ComputeRequest& request);

// Returns whether `device`, or with none any device, can run kernels.
bool doctor(const std::optional<Device>& device);

}  // namespace warpfold::cli
