// The warpfold command's flags, environment and exit codes.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "engine/cli/commands.h"
#include "engine/cli/flags.h"
#include "engine/cli/scalar_text.h"
#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// CLI11's own conversion would read 010 as eight.
std::int64_t parse_integer(std::string_view text) {
  if (const auto value = runtime::parse_number<std::int64_t>(text)) return *value;
  runtime::fail(ErrorCode::kInvalidArgument, "'{}' is not a 64-bit integer", text);
}

std::int64_t parse_block_size(std::string_view text) {
  const std::int64_t size = parse_integer(text);
  if (size < 1) {
    runtime::fail(ErrorCode::kInvalidArgument, "block size is {}, but must be at least 1", size);
  }
  return size;
}

std::vector<std::int64_t> parse_axes(const std::string& text) {
  std::vector<std::int64_t> axes;
  for (const std::string& item : split_at_commas(text)) axes.push_back(parse_integer(item));
  return axes;
}

std::optional<Device> parse_device_or_auto(std::string_view text) {
  return text == "auto" ? std::nullopt : std::optional(parse_device(text));
}

void add_device(CLI::App& command, std::optional<Device>& device) {
  add_parsed(command, "--device", "D", device, parse_device_or_auto,
             "auto (a GPU, else the emulator), cuda, cuda:N or emulator; by default "
             "WARPFOLD_DEVICE, else auto");
}

// CLI11 would apply a variable for every command that has the flag, and so override the one in use.
void default_device(const CLI::App& command, std::optional<Device>& device) {
  if (command.count("--device") != 0) return;
  try {
    device = parse_device_or_auto(runtime::environment("WARPFOLD_DEVICE").value_or("auto"));
  } catch (const Error& error) {
    throw CLI::ValidationError("WARPFOLD_DEVICE", error.what());
  }
}

void add_compute_command(CLI::App& app, bool is_scan, ComputeRequest& request) {
  CLI::App& command = is_scan
                          ? *app.add_subcommand("scan", "Write the running totals of an array")
                          : *app.add_subcommand("reduce", "Print or write the totals of an array");
  command.footer("Without --axis the array is taken flat, in C order.");
  add_parsed(command, "input", "IN.npy", request.input, parse_path, "The array")->required();
  add_parsed(command, "-o,--output", "OUT.npy", request.output, parse_path, "The file to write")
      ->required(is_scan);
  add_parsed(command, "--op", "OP", request.op, parse_single_array_op,
             "sum (the default), prod, min, max, and, or, xor, nansum, nanmin, nanmax, argmin, "
             "argmax, mean, var, logsumexp, any, all or count_nonzero");
  const auto parse_axis = [](const std::string& text) { return std::vector{parse_integer(text)}; };
  CLI::Option* axis = is_scan ? add_parsed(command, "--axis", "N", request.axes, parse_axis,
                                           "Along this axis; -1 is the last")
                              : add_parsed(command, "--axis", "N[,N...]", request.axes, parse_axes,
                                           "Over these axes; -1 is the last");
  CLI::Option* block = add_parsed(command, "--block", "N", request.block, parse_block_size,
                                  "Start again every N items; the last block may be short")
                           ->excludes(axis);
  add_parsed(command, "--offsets", "F.npy", request.offsets, parse_path,
             "Segment s is the items from F[s] up to F[s+1]; F is int32 or int64, and runs from 0 "
             "to the number of items")
      ->excludes(axis)
      ->excludes(block);
  if (is_scan) {
    command.add_flag("--exclusive", request.exclusive, "Leave each item out of its own total");
    command.add_flag("--reverse", request.reverse, "Go from the last item to the first");
  }
  add_parsed(command, "--init", "V", request.init, parse_seed,
             "A value to start each row, block or segment from");
  add_parsed(command, "--dtype", "T", request.dtype, parse_dtype,
             "The output's type, such as i64 or float32. By default as in NumPy: the input's, but "
             "64 bits for sums and products of integers, i64 for an index or a count, and f64 for "
             "the mean, var or logsumexp of integers");
  add_device(command, request.device);
  command.callback([&command, &request, is_scan] {
    default_device(command, request.device);
    request.is_scan = is_scan;
    request.log_level = log_level_from_environment();
    compute(request);
  });
}

int run(int argc, char** argv) {
  CLI::App app("Reproducible scans and reductions on the GPU.", "warpfold");
  app.set_version_flag("--version", "warpfold " WF_VERSION);
  // A missing command is checked afterwards, so that a misspelt one is named instead.
  app.require_subcommand(0, 1);
  ComputeRequest request;
  add_compute_command(app, true, request);
  add_compute_command(app, false, request);
  bool succeeded = true;
  CLI::App& check = *app.add_subcommand("doctor", "Check the driver, GPU, NVRTC and cache");
  add_device(check, request.device);
  check.callback([&] {
    default_device(check, request.device);
    succeeded = doctor(request.device);
  });
  add_cache_command(app, succeeded);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    runtime::fail(ErrorCode::kIo, "cannot write to standard output");
  return succeeded ? 0 : kFailed;
}

}  // namespace
}  // namespace warpfold::cli

int main(int argc, char** argv) {
  try {
    return warpfold::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("warpfold: the data does not fit in this machine's memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpfold: %s\n", error.what());
  }
  return warpfold::cli::kFailed;
}
