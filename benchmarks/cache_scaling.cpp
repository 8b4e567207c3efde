// How the time of `warpfold cache list` and `prune` grows with the number of entries. It needs
// NVRTC, but no GPU.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "engine/call/invocation.h"
#include "engine/codegen/stub.h"
#include "engine/plan/call_plan.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/fail.h"
#include "runtime/process.h"

namespace warpfold::bench {
namespace {

using Words = std::vector<std::string>;

constexpr std::array kCounts{1000, 3000, 10'000};
constexpr int kSamples = 5;
constexpr double kMostGrowth = 15;  // for ten times the entries

// Copies of the flat f32 scan, which differ in a comment.
class Filler {
 public:
  Filler() {
    const View x{nullptr, f32, {1 << 20}};
    source_ = detail::write_stub(
        kernels_of(detail::Invocation(x, x, ops::sum, ScanOptions{}).call).at(0), 90);
    const runtime::NvrtcCompiler nvrtc(std::nullopt);
    recipe_ = nvrtc.recipe(90);
    binary_ = nvrtc.compile(source_, recipe_);
  }

  void fill(const runtime::DiskCache& cache, int count) const {
    for (int number = 0; number < count; ++number) {
      runtime::Stub source = source_;
      source.text += fmt::format("// {}\n", number);
      runtime::Entry entry = runtime::entry_for(source, recipe_, 90);
      if (std::filesystem::exists(cache.path_of(entry.key))) continue;
      entry.binary = binary_;
      cache.store(entry);
    }
  }

 private:
  runtime::Stub source_;
  runtime::Recipe recipe_;
  runtime::Binary binary_;
};

double median_milliseconds(const Filler& filler, const runtime::DiskCache& cache, int count,
                           Words words) {
  words.insert(words.begin(), {WF_COMMAND, "cache"});
  words.insert(words.end(), {"--dir", cache.directory()});
  std::array<double, kSamples> samples{};
  for (double& sample : samples) {
    filler.fill(cache, count);
    const auto start = std::chrono::steady_clock::now();
    const runtime::ProcessResult result = runtime::run_process(words);
    sample =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    if (result.exit_code != 0) runtime::fail(ErrorCode::kIo, "{}", result.errors);
  }
  std::ranges::sort(samples);
  return samples[kSamples / 2];
}

bool run() {
  const Filler filler;
  const runtime::TemporaryDirectory directory;
  const runtime::DiskCache cache(directory.path());
  std::vector<std::array<double, 2>> times;
  fmt::print("{:>8}{:>12}{:>18}\n", "entries", "list, ms", "prune half, ms");
  for (const int count : kCounts) {
    times.push_back({median_milliseconds(filler, cache, count, {"list"}),
                     median_milliseconds(filler, cache, count,
                                         {"prune", "--max-entries", std::to_string(count / 2)})});
    fmt::print("{:8}{:12.1f}{:18.1f}\n", count, times.back()[0], times.back()[1]);
  }
  const std::array growth{times.back()[0] / times[0][0], times.back()[1] / times[0][1]};
  fmt::print("{:>8}{:11.1f}x{:17.1f}x\n", "growth", growth[0], growth[1]);
  return std::ranges::max(growth) <= kMostGrowth;
}

}  // namespace
}  // namespace warpfold::bench

int main() try {
  if (warpfold::bench::run()) return 0;
  std::fputs("that is more than linear growth\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
