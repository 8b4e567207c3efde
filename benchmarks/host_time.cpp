// The engine's own time for a warm call, on a driver that does nothing. ./dev bench-host runs it.
#include <fmt/format.h>
#include <warpfold/warpfold.h>

#include <algorithm>
#include <bit>
#include <chrono>

namespace warpfold::bench {
namespace {

constexpr int kCallsInABatch = 20'000;
constexpr std::size_t kBatches = 31;

// No address is followed, and none is used twice.
View new_array(const Dims& shape) {
  static std::uintptr_t next = std::uintptr_t{1} << 40;
  return {std::bit_cast<void*>(next += std::uintptr_t{1} << 28), f32, shape};
}

// Returns whether the median is within `most` microseconds, if there is a target.
bool report(const char* what, std::optional<double> most, const auto& call) {
  call();
  std::array<double, kBatches> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < kCallsInABatch; ++done) call();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           kCallsInABatch;
  }
  std::ranges::sort(times);
  const double median = times[kBatches / 2];
  fmt::print("{:44}{:6.2f} us{}\n", what, median, most ? fmt::format(", target {}", *most) : "");
  return median <= most.value_or(median);
}

bool meets_targets() {
  const Engine engine;
  const auto scan = [&](const Dims& shape) {
    engine.scan(new_array(shape), new_array(shape), ops::sum);
  };
  bool holds = report("scan of 2^10 items", 0.5, [&] { scan({1 << 10}); });
  holds &= report("scan of 2^20 items, which takes scratch", 0.5, [&] { scan({1 << 20}); });

  const Dims shape{8, 2048, 1024};
  const ScanOptions options{.over = axis(1)};
  holds &= report("recurrence of (8, 2048, 1024), with its gradient", 2, [&] {
    const View a = new_array(shape);
    const View h = new_array(shape);
    const View b = new_array(shape);
    engine.scan({a, b}, h, ops::recurrence, options);
    engine.scan_vjp({{a, b}, h, new_array(shape), {new_array(shape), new_array(shape)}},
                    ops::recurrence, options);
  });

  const Plan plan = engine.plan_scan(new_array({1 << 10}), new_array({1 << 10}), ops::sum);
  report("launch of a Plan", {}, [&] { plan.launch(new_array({1 << 10}), new_array({1 << 10})); });
  std::int64_t length = 1 << 22;
  report("scan of a length that no call has had", {}, [&] { scan({++length}); });
  return holds;
}

}  // namespace
}  // namespace warpfold::bench

int main() try {
  return warpfold::bench::meets_targets() ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
