// What a call costs: compiles, allocations and launches.
#include <atomic>
#include <cstdlib>
#include <new>

#include "runtime/emulator/emulator_backend.h"
#include "tests/support/cases.h"
#include "tests/support/forwarding_backend.h"

namespace {

thread_local std::size_t host_allocations = 0;

}  // namespace

// Counted for the whole test program.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++host_allocations;
  if (void* memory = std::malloc(bytes + (bytes == 0 ? 1 : 0))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace warpfold::test {
namespace {

constexpr std::size_t kPlanItems = 100'000;

std::uint64_t kernels_built(const Engine& on) { return on.stats().compiles + on.stats().disk_hits; }

TEST_CASE("a plan launches once, and compiles and allocates nothing") {
  std::optional<Engine> fresh{Engine({.device = device()})};
  const View shape{nullptr, i32, {kPlanItems}};
  const Plan scan = fresh->plan_scan(shape, shape, ops::sum);
  const Plan reduce = fresh->plan_reduce(shape, {nullptr, i32, {}}, ops::max);
  const EngineStats before = fresh->stats();
  CHECK(before.launches == 0);
  CHECK(scan.scratch_bytes() > 0);
  CHECK(scan.scratch_bytes() <= before.scratch_bytes);

  Buffer data = to_device(std::vector<int>(kPlanItems + 1, 1));
  Buffer top = engine().allocate(sizeof(int));
  const View shifted{static_cast<int*>(data.data()) + 1, i32, {kPlanItems}};
  scan.launch(shifted, shifted);
  CHECK(fresh->stats().launches == 1);
  CHECK(kernels_built(*fresh) == 2);
  CHECK(fresh->stats().scratch_allocations == before.scratch_allocations);

  fresh.reset();
  reduce.launch(shifted, {top.data(), i32, {}});
  CHECK(to_host<int>(top)[0] == kPlanItems);

  check_error([&] { scan.launch(view_of(data, i32), shifted); }, ErrorCode::kInvalidArgument,
              "scan: input is i32 (100001,), but the plan is for i32 (100000,)");
  check_error(
      [&] {
        scan.launch(shifted, {data.data(), f32, {kPlanItems}});
      },
      ErrorCode::kInvalidArgument, "output is f32");
  check_error(
      [&] {
        scan.launch(shifted, {data.data(), i32, {kPlanItems}});
      },
      ErrorCode::kInvalidArgument, "overlaps");
}

// The emulator's scheduler uses the heap, where a GPU would not.
class UncountedEmulator final : public ForwardingBackend {
 public:
  UncountedEmulator() : ForwardingBackend(runtime::make_emulator_backend({})) {}

  void launch(const Queue& queue, runtime::LoadedKernel kernel,
              const runtime::Launch& launch) override {
    const std::size_t before = host_allocations;
    ForwardingBackend::launch(queue, kernel, launch);
    host_allocations = before;
  }
};

TEST_CASE("a warm call allocates nothing") {
  const Engine fresh =
      on_gpu() ? Engine({.device = device()}) : engine_over(std::make_unique<UncountedEmulator>());
  Buffer data = to_device(std::vector<int>(kPlanItems, 0));
  const View x = view_of(data, i32);
  const auto allocations_of = [&](const Seed& init) {
    const std::size_t before = host_allocations;
    fresh.scan(x, x, ops::sum, {.init = init});
    return host_allocations - before;
  };
  CHECK(allocations_of(1) > 0);
  for (int call = 0; call < 10; ++call) CHECK(allocations_of(call) == 0);
  CHECK(fresh.stats().launches == 11);
  if (on_gpu()) CHECK(fresh.stats().scratch_allocations == 1);
}

TEST_CASE("a thousand lengths and seeds need few kernels, and a second pass none") {
  const Engine fresh({.device = device()});
  Buffer ones = to_device(std::vector<int>(12'000, 1));
  Buffer total = engine().allocate(sizeof(int));
  for (int pass = 0; pass < 2; ++pass) {
    int wrong = 0;
    for (int seed = 1; seed <= 1000; ++seed) {
      const int length = seed <= 500 ? seed : 23 * seed - 11'000;
      fresh.reduce({ones.data(), i32, {length}}, {total.data(), i32, {}}, ops::sum, {.init = seed});
      wrong += to_host<int>(total)[0] != length + seed ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK(kernels_built(fresh) == 5);
  }
}

TEST_CASE("many threads on one cold engine build a kernel once") {
  const Engine cold({.device = device(), .cache = {.on_disk = false}});
  in_parallel(
      16,
      [&](std::size_t index) {
        std::mt19937_64 random(index);
        const Values input = exact_input({}, kPlanItems / 2 + 5000 * index, random);
        require_same(Request{}, run({}, input, {}, cold), reference({}, input));
      },
      8);
  CHECK(cold.stats().compiles == 1);
  CHECK(cold.stats().launches == 16);
}

}  // namespace
}  // namespace warpfold::test
