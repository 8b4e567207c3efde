#include "runtime/cuda/scratch.h"

#include <chrono>
#include <thread>

#include "tests/support/gpu.h"

namespace warpfold::test {
namespace {

struct PoolInContext {
  runtime::ContextScope scope{primary_context()};
  runtime::ScratchAccount account;
  // No real context has this id, so no other test's spare slabs are in play.
  runtime::ScratchPool pool{~0ULL, account, {.streams = 4, .launches_between_clears = 3}};
  std::shared_ptr<CUstream_st> stream = make_stream();

  // Gives the first word of the scratch, and leaves `next` there.
  std::uint32_t exchange(void* scratch, std::uint32_t next) const {
    const auto address = reinterpret_cast<CUdeviceptr>(scratch);
    std::uint32_t word = 0;
    DRIVER_CALL(cuMemcpyDtoHAsync, 3020, &word, address, sizeof(word), stream.get());
    DRIVER_CALL(cuMemsetD32Async, 3020, address, next, 1, stream.get());
    engine().synchronize(stream.get());
    return word;
  }
};

GPU_TEST_CASE("a stream's scratch is zeroed again before its count of launches can wrap") {
  PoolInContext fixture;
  std::vector<std::uint32_t> seen(7);
  for (std::uint32_t& word : seen) {
    word = fixture.exchange(fixture.pool.for_stream(fixture.stream.get(), 100).get(), 9);
  }
  CHECK(seen == std::vector<std::uint32_t>{0, 9, 9, 0, 9, 9, 0});
  CHECK(fixture.account.allocations == 1);
}

GPU_TEST_CASE("streams that come and go hold a bounded amount") {
  PoolInContext fixture;
  const auto planned = make_stream();
  const auto held = fixture.pool.for_stream(planned.get(), 4096);
  for (int round = 0; round < 50; ++round) {
    fixture.pool.for_stream(fixture.stream.get(), 4096);
    fixture.pool.for_stream(make_stream().get(), 4096);
    CHECK(fixture.account.bytes <= 5 * 4096);
  }
  CHECK(fixture.pool.for_stream(planned.get(), 4096) == held);
  CHECK(fixture.account.allocations == 52);  // the held stream and the busy one kept their own
}

GPU_TEST_CASE("so do a few streams with large needs") {
  const runtime::ContextScope scope(primary_context());
  runtime::ScratchAccount account;
  runtime::ScratchPool pool(~0ULL, account, {.bytes = 4 << 20});
  for (int round = 0; round < 20; ++round) {
    pool.for_stream(make_stream().get(), 1 << 20);
    CHECK(account.bytes <= 4 << 20);
  }
}

GPU_TEST_CASE("a graph's scratch is its own while it lives, and is then used again, zeroed") {
  PoolInContext fixture;
  void* latest = nullptr;
  const auto capture_one = [&] {
    return capture(fixture.stream.get(),
                   [&] { latest = fixture.pool.for_capture(fixture.stream.get(), 100); });
  };
  auto first = capture_one();
  void* original = latest;
  CHECK(fixture.exchange(original, 9) == 0);
  std::vector<std::shared_ptr<CUgraph_st>> others{capture_one()};
  CHECK(latest != original);

  // The driver gives the slab back on a thread of its own.
  first.reset();
  while (latest != original && others.size() < 500) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    others.push_back(capture_one());
  }
  CHECK(latest == original);
  CHECK(fixture.exchange(latest, 0) == 0);
}

}  // namespace
}  // namespace warpfold::test
