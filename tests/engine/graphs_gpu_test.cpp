// Graphs that are misused, or given bad input, leave the GPU usable.
#include "tests/support/arrays.h"
#include "tests/support/gpu.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

// Runs two executables of one capture at once, over and over. Then one alone must be right.
void race(const std::function<void(Stream)>& queue_work, const std::function<bool()>& is_right) {
  const runtime::ContextScope scope(primary_context());
  const std::array streams{make_stream(), make_stream()};
  const auto graph = capture(streams[0].get(), [&] { queue_work(streams[0].get()); });
  const std::array executables{instantiate(graph), instantiate(graph)};
  for (int round = 0; round < 200; ++round) {
    replay(executables.at(round % 2), streams.at(round % 2).get());
  }
  for (const auto& stream : streams) DRIVER_CALL(cuStreamSynchronize, 2000, stream.get());
  try {
    engine().synchronize();
  } catch (const Error& error) {
    CHECK(contains(error.what(), "must run one at a time"));
  }
  replay(executables[1], streams[0].get());
  engine().synchronize(streams[0].get());
  CHECK(is_right());
}

GPU_TEST_CASE("one captured scan that runs twice at once ends, in any kind of scratch") {
  constexpr std::int64_t kOnes = 16'000'000;
  Buffer ones = to_device(std::vector<int>(kOnes, 1));
  Buffer sums = engine().allocate(ones.size_bytes());
  Buffer lent = engine().allocate(4 << 20);
  Buffer offsets = to_device<int>({0, 5, kOnes});
  const View x(ones.data(), i32, {kOnes / 64, 64});
  const View y(sums.data(), i32, x.shape());
  for (const auto scratch : {std::optional<Scratch>(), {{lent.data(), lent.size_bytes()}}}) {
    for (const auto& test : {std::pair{Partition{}, kOnes},
                             {axis(0), kOnes / 64},
                             {blocks(100'000).along(0), std::int64_t{50'000}},
                             {by_key(x), kOnes},
                             {segments(view_of(offsets, i32)), kOnes - 5}}) {
      race(
          [&](Stream stream) {
            engine().scan(x, y, ops::sum,
                          {.over = test.first, .stream = stream, .scratch = scratch});
          },
          [&] { return to_host<int>(sums).back() == test.second; });
    }
  }
}

GPU_TEST_CASE("so does a reduce whose blocks share a row or some columns") {
  constexpr std::int64_t kOnes = 4'000'000;
  Buffer ones = to_device(std::vector<int>(kOnes, 1));
  Buffer sums = to_device(std::vector<int>(4));
  for (const std::int64_t columns : {1, 4}) {
    race(
        [&](Stream stream) {
          engine().reduce({ones.data(), i32, {kOnes / columns, columns}},
                          {sums.data(), i32, {columns}}, ops::sum,
                          {.over = axis(0), .stream = stream});
        },
        [&] { return to_host<int>(sums)[0] == kOnes / columns; });
  }
}

GPU_TEST_CASE("so does a gradient that wakes a stage on standby") {
  constexpr std::size_t kItems = 4'000'000;
  std::vector<float> factors(kItems, 1);
  factors[0] = factors[1] = 0x1p-100F;
  factors.back() = 0x1p100F;
  std::vector<float> last(kItems);
  last.back() = 1;
  Buffer x = to_device(factors);
  Buffer g = to_device(last);
  Buffer y = engine().allocate(x.size_bytes());
  Buffer dx = engine().allocate(x.size_bytes());
  const auto view = [](Buffer& buffer) { return view_of(buffer, f32); };
  engine().scan(view(x), view(y), ops::prod);
  engine().synchronize();
  race(
      [&](Stream stream) {
        engine().scan_vjp({view(x), view(y), view(g), view(dx)}, ops::prod, {.stream = stream});
      },
      [&] { return std::ranges::count(to_host<float>(dx), 0x1p-100F) == kItems - 3; });
}

GPU_TEST_CASE("so does a captured loop, in both ways to sync") {
  const Loop count({.outputs = {{"x", i32}},
                    .votes = {{"short_of"}},
                    .reductions = {{"threads", ops::sum, i32}},
                    .before = "if (is_first_thread()) x[0] = 0;",
                    .steps = {{.body = "threads.add(1); short_of.vote(rounds < 20);"},
                              {.body = "if (is_first_thread()) x[0] += threads.total();"}},
                    .condition = "return rounds > 0 && !short_of.any();"});
  Buffer x = to_device<int>({0});
  for (const GridSync sync : {GridSync::kCooperative, GridSync::kEnrolment}) {
    race(
        [&](Stream stream) {
          engine().iterate_until(
              count, {{"x", view_of(x, i32)}}, unused,
              {.max_rounds = 100, .blocks = 20, .threads = 64, .sync = sync, .stream = stream});
        },
        [&] { return to_host<int>(x)[0] == 21 * 20 * 64; });
  }
}

GPU_TEST_CASE("so does a cooperative kernel that needs its first block") {
  const Kernel count({.outputs = {{"x", i32}}, .body = R"(
    if (is_first_thread()) x[0] = 9;
    for (bool goes_on = true; goes_on;) {
      this_grid().sync();
      goes_on = atomic_load(&x[0]) > 0;
      this_grid().sync();
      if (is_first_thread()) x[0] -= 1;
    })"});
  Buffer x = to_device<int>({0});
  race(
      [&](Stream stream) {
        engine().launch(count, {{"x", view_of(x, i32)}},
                        {.blocks = 20, .threads = 64, .cooperative = true, .stream = stream});
      },
      [&] { return to_host<int>(x)[0] == -1; });
}

GPU_TEST_CASE("a kernel that starts early sees all that the nodes before it wrote") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  constexpr std::int64_t kItems = 3 << 17;
  std::array buffers{engine().allocate(4 * kItems), engine().allocate(4 * kItems)};
  Buffer offsets = to_device<int>({0, 77, kItems / 2, kItems});
  Buffer sums = engine().allocate(4 * 3);
  // Each call reads the one before's results, and overwrites its input.
  const auto queue_work = [&](bool waits) {
    DRIVER_CALL(cuMemsetD32Async, 3020, reinterpret_cast<CUdeviceptr>(buffers[0].data()), 7, kItems,
                stream.get());
    int from = 0;
    for (const std::int64_t length : {kItems, 3L, 96L, 4096L, kItems / 3}) {
      for (const int along : {0, 1}) {
        const Dims shape =
            along == 0 ? Dims{length, kItems / length} : Dims{kItems / length, length};
        engine().scan({buffers.at(from).data(), u32, shape},
                      {buffers.at(1 - from).data(), u32, shape}, ops::sum,
                      {.over = axis(along), .init = 1, .stream = stream.get()});
        from = 1 - from;
        if (waits) engine().synchronize(stream.get());
      }
    }
    const View x = view_of(buffers[0], u32);
    engine().scan(x, x, ops::sum,
                  {.over = segments(view_of(offsets, i32)), .stream = stream.get()});
    engine().reduce({buffers[0].data(), u32, {kItems / 3, 3}}, view_of(sums, u32), ops::sum,
                    {.over = axis(0), .stream = stream.get()});
  };
  queue_work(true);
  engine().synchronize(stream.get());
  const auto expected = std::pair{to_host<int>(buffers[0]), to_host<int>(sums)};
  const auto graph = instantiate(capture(stream.get(), [&] { queue_work(false); }));
  for (int round = 0; round < 20; ++round) {
    replay(graph, stream.get());
    engine().synchronize(stream.get());
    REQUIRE((std::pair{to_host<int>(buffers[0]), to_host<int>(sums)} == expected));
  }
}

GPU_TEST_CASE("offsets that go bad between replays are reported by the next call") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  Array x = array_of(i32, {1, 2, 3, 4, 5, 6});
  Array offsets = array_of(i32, {0, 2, 6});
  Array y = blank(i32, {2});
  const auto graph = instantiate(capture(stream.get(), [&] {
    engine().reduce(x.view(), y.view(), ops::sum,
                    {.over = segments(offsets.view()), .stream = stream.get()});
  }));
  offsets.assign({0, 2, 9});
  replay(graph, stream.get());
  check_error([&] { engine().synchronize(stream.get()); }, ErrorCode::kInvalidArgument,
              "an earlier reduce in a graph had offsets");
  offsets.assign({0, 1, 6});
  replay(graph, stream.get());
  engine().synchronize(stream.get());
  check_values(y, {1, 20});
}

}  // namespace
}  // namespace warpfold::test
