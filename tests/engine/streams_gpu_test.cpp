// Warpfold as a guest: the caller's streams, contexts, threads and graphs.
#include <numeric>
#include <thread>

#include "tests/support/cases.h"
#include "tests/support/gpu.h"

namespace warpfold::test {
namespace {

// Scans `size` equal items out of place, so that it can be repeated.
struct Ramp {
  explicit Ramp(std::size_t size, const Engine& owner = engine())
      : input(to_device(std::vector<int>(size, 1), owner)),
        output(to_device(std::vector<int>(size, 0), owner)) {}

  void set(int item, Stream stream) {
    const std::vector<int> items(input.size_bytes() / sizeof(int), item);
    input.upload(items.data(), input.size_bytes(), stream);
  }

  void scan(const Engine& on, Stream stream) {
    on.scan(view_of(input, i32), view_of(output, i32), ops::sum, {.stream = stream});
  }

  [[nodiscard]] bool holds_multiples_of(int item, Stream stream) const {
    int expected = 0;
    const std::vector<int> sums = to_host<int>(output, stream);
    return std::all_of(sums.begin(), sums.end(),
                       [&](int sum) { return sum == (expected += item); });
  }

  Buffer input;
  Buffer output;
};

GPU_TEST_CASE("a call does not wait for its stream, even when scratch must grow") {
  const runtime::ContextScope scope(primary_context());
  const Engine fresh({.device = device()});
  const auto stream = make_stream();
  Ramp small(100'000);
  Ramp large(20'000'000);
  // The driver may wait for the device when it loads a kernel, so both are loaded first.
  Ramp(20'000'000).scan(fresh, nullptr);
  small.scan(fresh, stream.get());
  {
    const Gate gate(stream.get());
    small.scan(fresh, stream.get());
    large.scan(fresh, stream.get());
    CHECK(large.holds_multiples_of(0, nullptr));
    CHECK(gate.is_closed());
  }
  CHECK(large.holds_multiples_of(1, stream.get()));
  CHECK(fresh.stats().scratch_allocations == 3);
}

GPU_TEST_CASE("each call sees all that the one before it wrote") {
  const auto stream = make_stream();
  for (const std::size_t size : {1000, 4097, 100'000, 1 << 22}) {
    // 2^k xor scans of one set bit give one set bit every 2^k items.
    std::vector<int> items(size, 0);
    items[0] = 1;
    Buffer a = to_device(items);
    Buffer b = to_device(items);
    for (int call = 0; call < 1024; ++call) {
      engine().scan(view_of(a, i32), view_of(b, i32), ops::bit_xor, {.stream = stream.get()});
      std::swap(a, b);
    }
    for (std::size_t i = 0; i < size; i += 1024) items[i] = 1;
    CHECK((to_host<int>(a, stream.get()) == items));
  }
}

// ctest's time limit is the watchdog.
GPU_TEST_CASE("1000 scans in a row all end, at the right total") {
  for (const int size : {4097, 1 << 24}) {
    Ramp ramp(size);
    Buffer totals = to_device(std::vector<int>(1000, 0));
    for (int call = 0; call < 1000; ++call) {
      engine().scan(view_of(ramp.input, i32), view_of(ramp.output, i32), ops::sum,
                    {.total = {static_cast<int*>(totals.data()) + call, i32, {}}});
    }
    CHECK((to_host<int>(totals) == std::vector<int>(1000, size)));
    CHECK(ramp.holds_multiples_of(1, nullptr));
  }
}

GPU_TEST_CASE("200 runs beside a busy stream give the same bits") {
  const std::string input = rough_input(f32, (1 << 22) + 5, 11);
  const std::string first = run_bytes({.input = f32}, input);
  const auto stream = make_stream();
  Ramp load(1 << 24);
  std::atomic<bool> done = false;
  std::thread busy([&] {
    for (; !done; engine().synchronize(stream.get())) {
      for (int call = 0; call < 10; ++call) load.scan(engine(), stream.get());
    }
  });
  Buffer x = to_device(std::vector<char>(input.begin(), input.end()));
  Buffer y = engine().allocate(input.size());
  std::string got(input.size(), '\0');
  int different = 0;
  for (int repeat = 0; repeat < 200; ++repeat) {
    engine().scan(view_of(x, f32), view_of(y, f32), ops::sum);
    y.download(got.data(), got.size());
    different += got != first ? 1 : 0;
  }
  done = true;
  busy.join();
  CHECK(different == 0);
}

GPU_TEST_CASE("eight threads, on streams of their own, one shared stream or per-thread streams") {
  const auto shared = make_stream();
  for (int kind = 0; kind < 3; ++kind) {
    const auto work = [&](std::size_t index) {
      const auto own = make_stream();
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const std::array<Stream, 3> streams{own.get(), shared.get(), CU_STREAM_PER_THREAD};
      Stream stream = streams[kind];
      Ramp ramp((1 << 22) + index);
      for (int item = 1; item <= 3; ++item) {
        ramp.set(item, stream);
        for (int call = 0; call < 50; ++call) ramp.scan(engine(), stream);
        if (!ramp.holds_multiples_of(item, stream)) throw std::runtime_error("wrong sums");
      }
    };
    in_parallel(8, work, 8);
  }
}

GPU_TEST_CASE("a graph captured from a cold engine replays anywhere, and outlives the engine") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  const auto other = make_stream();
  Ramp small(1000);
  Ramp large(1'000'000);
  Ramp beside(3'000'000);
  std::optional<Engine> cold{Engine({.device = device(), .cache = {.on_disk = false}})};
  auto graph = capture(stream.get(), [&] {
    small.scan(*cold, stream.get());
    large.scan(*cold, stream.get());
  });
  std::size_t nodes = 0;
  DRIVER_CALL(cuGraphGetNodes, 10000, graph.get(), nullptr, &nodes);
  CHECK(nodes == 2);
  const auto runnable = instantiate(graph);
  graph.reset();

  for (int item = 1; item <= 4; ++item) {
    if (item == 4) cold.reset();
    small.set(item, other.get());
    large.set(item, other.get());
    for (int repeat = 0; repeat < 50; ++repeat) {
      replay(runnable, other.get());
      beside.scan(cold ? *cold : engine(), stream.get());
    }
    CHECK(small.holds_multiples_of(item, other.get()));
    CHECK(large.holds_multiples_of(item, other.get()));
    CHECK(beside.holds_multiples_of(1, stream.get()));
  }
}

GPU_TEST_CASE(
    "a graph replays segments with new offsets, and a check is refused without harm to it") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  Buffer ones = to_device(std::vector<int>(100'000, 1));
  Buffer offsets = to_device<int>({0, 0, 0});
  Buffer sums = to_device<int>({0, 0});
  const auto reduce = [&](bool check) {
    engine().reduce(view_of(ones, i32), view_of(sums, i32), ops::sum,
                    {.over = segments(view_of(offsets, i32), {check}), .stream = stream.get()});
  };
  const auto graph = instantiate(capture(stream.get(), [&] {
    check_error([&] { reduce(true); }, ErrorCode::kInvalidArgument, "being captured");
    reduce(false);
  }));
  for (const int middle : {1, 99'000, 50'000}) {
    offsets.upload(std::array{0, middle, 100'000}.data(), offsets.size_bytes(), stream.get());
    replay(graph, stream.get());
    CHECK(to_host<int>(sums, stream.get()) == std::vector{middle, 100'000 - middle});
  }
}

GPU_TEST_CASE("a first call and an engine's end leave another thread's capture intact") {
  const runtime::ContextScope scope(primary_context());
  const auto captured = make_stream();
  const auto other = make_stream();
  Ramp inside(100'000);
  Ramp outside(100'000);
  const auto graph = capture(captured.get(), [&] {
    inside.scan(engine(), captured.get());
    in_parallel(1, [&](std::size_t) {
      outside.scan(Engine({.device = device()}), other.get());
      if (!outside.holds_multiples_of(1, other.get())) throw std::runtime_error("wrong sums");
    });
  });
  replay(instantiate(graph), captured.get());
  CHECK(inside.holds_multiples_of(1, captured.get()));
}

GPU_TEST_CASE("one compile serves any context, and the current one is left alone") {
  const Engine cold({.device = device(), .cache = {.on_disk = false}});
  for (int round = 0; round < 2; ++round) {
    CUcontext context = nullptr;
    DRIVER_CALL(cuCtxCreate, 3020, &context, 0,
                runtime::gpu_handle(device().ordinal().value_or(0)));
    Ramp ramp(100'000, cold);
    ramp.scan(cold, nullptr);
    CHECK(ramp.holds_multiples_of(1, nullptr));
    CHECK(current_context() == context);
    auto stream = make_stream();
    in_parallel(1, [&](std::size_t) {
      ramp.set(2, stream.get());
      ramp.scan(cold, stream.get());
      if (current_context() != nullptr) throw std::runtime_error("a context was left current");
    });
    CHECK(ramp.holds_multiples_of(2, stream.get()));
    stream.reset();
    // The buffers and the engine's scratch outlive their context.
    DRIVER_CALL(cuCtxDestroy, 4000, context);
  }
  Ramp ramp(100'000, cold);
  ramp.scan(cold, nullptr);
  CHECK(ramp.holds_multiples_of(1, nullptr));
  CHECK(current_context() == nullptr);
  CHECK(cold.stats().compiles == 1);
}

GPU_TEST_CASE("an engine may end while its work is queued") {
  const auto stream = make_stream();
  Ramp ramp(1 << 26);
  {
    const Engine brief({.device = device()});
    for (int call = 0; call < 200; ++call) ramp.scan(brief, stream.get());
  }
  const runtime::ContextScope scope(primary_context());
  CHECK_NOTHROW(DRIVER_CALL(cuStreamQuery, 2000, stream.get()));
  CHECK(ramp.holds_multiples_of(1, stream.get()));
}

GPU_TEST_CASE("work goes on after the host resets the primary context") {
  for (const bool is_current : {false, true}) {
    std::optional<runtime::ContextScope> scope;
    if (is_current) scope.emplace(primary_context());
    Ramp(100'000).scan(engine(), nullptr);
    DRIVER_CALL(cuDevicePrimaryCtxReset, 11000,
                runtime::gpu_handle(device().ordinal().value_or(0)));
    Ramp ramp(100'000);
    ramp.scan(engine(), nullptr);
    CHECK(ramp.holds_multiples_of(1, nullptr));
  }
}

}  // namespace
}  // namespace warpfold::test
