// Scans and reduces an array, checks the answers, and shows where each kernel came from.
// Usage: warpfold_demo CACHE_DIRECTORY
#include <warpfold/warpfold.h>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

namespace wf = warpfold;

namespace {

bool scan_and_reduce(const wf::Engine& engine, const std::vector<std::int32_t>& values) {
  const std::size_t bytes = values.size() * sizeof(std::int32_t);
  wf::Buffer input = engine.allocate(bytes);
  wf::Buffer sums = engine.allocate(bytes);
  wf::Buffer total = engine.allocate(sizeof(std::int32_t));
  input.upload(values.data(), bytes);

  const auto start = std::chrono::steady_clock::now();
  const wf::View x{input.data(), wf::i32, {values.size()}};
  engine.scan(x, {sums.data(), wf::i32, {values.size()}}, wf::ops::sum);
  engine.reduce(x, {total.data(), wf::i32, {}}, wf::ops::sum);
  engine.synchronize();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

  std::vector<std::int32_t> got(values.size());
  std::int32_t got_total = 0;
  sums.download(got.data(), bytes);
  total.download(&got_total, sizeof(got_total));
  std::vector<std::int32_t> expected(values.size());
  std::partial_sum(values.begin(), values.end(), expected.begin());
  const bool correct = got == expected && got_total == expected.back();
  std::cout << "  scan " << got[0] << ' ' << got[1] << ' ' << got[2] << " ... " << got.back()
            << ", sum " << got_total << (correct ? ": correct, " : ": WRONG, ") << taken.count()
            << " ms\n";
  return correct;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: warpfold_demo CACHE_DIRECTORY\n";
    return 2;
  }
  const auto no_gpu = wf::why_unusable(wf::Device::cuda());
  const wf::EngineOptions options{
      .device = no_gpu ? wf::Device::emulator() : wf::Device::cuda(),
      .cache = {.directory = argv[1]},
      .logger = [](wf::LogLevel, std::string_view text) { std::cout << "  " << text << '\n'; }};
  const wf::Engine engine(options);
  std::cout << "Device: " << engine.device_name() << (no_gpu ? ", because " + *no_gpu : "") << '\n';

  std::vector<std::int32_t> values(1'000'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::int32_t>(i % 9 + 1);
  std::cout << "Input: " << values.size() << " i32 values, 1 to 9 over and over\nFirst call:\n";
  bool correct = scan_and_reduce(engine, values);
  std::cout << "Second call, with the kernels in memory:\n";
  correct &= scan_and_reduce(engine, values);
  std::cout << "A new engine, as in the next run of a program:\n";
  correct &= scan_and_reduce(wf::Engine(options), values);
  return correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
