// Scratch that the host owns: given with a call, or from its allocator.
#include <map>
#include <numeric>

#include "tests/support/arrays.h"
#include "tests/support/gpu.h"

namespace warpfold::test {
namespace {

using Integers = std::vector<std::int32_t>;

constexpr std::size_t kItems = 100'000;

Integers first_numbers() {
  Integers numbers(kItems);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

Buffer garbage(std::size_t bytes) { return to_device(std::vector<char>(bytes, '\xff')); }

const Loop& scratch_loop() {
  static const Loop loop({.outputs = {{"x", i32}},
                          .steps = {{.body = "if (is_first_thread()) x[0] += 1;"}},
                          .condition = "return rounds == 3;"});
  return loop;
}

TEST_CASE("a plan runs in the caller's scratch, whatever that held, and reserves none") {
  const Engine fresh({.device = device()});
  Buffer ones = to_device(Integers(kItems, 1));
  Buffer sums = engine().allocate(ones.size_bytes());
  const View x = view_of(ones, i32);
  const View y = view_of(sums, i32);
  const Plan plan = fresh.plan_scan(x, y, ops::sum, {.scratch = Scratch{}});
  const std::size_t bytes = plan.scratch_bytes();
  REQUIRE(bytes > 0);
  Buffer scratch = garbage(bytes + kScratchAlignment);
  for (int run = 0; run < 2; ++run) {
    plan.launch(x, y, {.scratch = Scratch{scratch.data(), bytes}});
    CHECK((to_host<std::int32_t>(sums) == first_numbers()));
  }
  CHECK(to_host<char>(scratch)[bytes] == '\xff');
  CHECK(fresh.stats().scratch_allocations == 0);

  const auto refused = [&](std::optional<Scratch> given, std::string_view text) {
    check_error([&] { plan.launch(x, y, {.scratch = given}); }, ErrorCode::kInvalidArgument, text);
  };
  refused({}, "scratch has 0 bytes, but the call needs");
  refused(Scratch{scratch.data(), bytes - 1}, "but the call needs");
  refused(Scratch{static_cast<char*>(scratch.data()) + 8, bytes}, "not aligned to 16");
  refused(Scratch{ones.data(), bytes}, ") overlaps input");
}

TEST_CASE("a loop runs in the caller's scratch") {
  const Engine fresh({.device = device()});
  Buffer x = to_device(Integers{0});
  const KernelArguments arguments{{"x", view_of(x, i32)}};
  LoopOptions options{.blocks = 3, .threads = 32, .scratch = Scratch{}};
  Buffer scratch = garbage(fresh.prepare(scratch_loop(), arguments, options).scratch_bytes);
  options.scratch = {scratch.data(), scratch.size_bytes()};
  fresh.iterate_until(scratch_loop(), arguments, unused, options);
  CHECK(to_host<std::int32_t>(x)[0] == 3);
  CHECK(fresh.stats().scratch_allocations == 0);
}

TEST_CASE("with an allocator the engine keeps no scratch, and returns all that it took") {
  std::map<void*, Buffer> lent;
  std::size_t returned = 0;
  bool is_exhausted = false;
  const auto allocate = [&](std::size_t bytes, Stream) -> void* {
    if (is_exhausted) return nullptr;
    Buffer buffer = garbage(bytes);
    void* data = buffer.data();
    lent.emplace(data, std::move(buffer));
    return data;
  };
  const auto free = [&](void* data, std::size_t bytes, Stream) {
    CHECK(lent.at(data).size_bytes() == bytes);
    ++returned;
  };
  const Engine hosted({.device = device(), .allocator = {allocate, free}});
  Buffer x = to_device(Integers(kItems, 1));
  const auto scan = [&] { hosted.scan(view_of(x, i32), view_of(x, i32), ops::sum); };
  is_exhausted = true;
  check_error(scan, ErrorCode::kOutOfMemory, "the allocator has no");
  is_exhausted = false;
  scan();
  CHECK((to_host<std::int32_t>(x) == first_numbers()));
  hosted.iterate_until(scratch_loop(), {{"x", view_of(x, i32)}}, unused,
                       {.blocks = 3, .threads = 32});
  CHECK(to_host<std::int32_t>(x)[0] == 4);
  CHECK(lent.size() == 2);
  CHECK(returned == 2);
  CHECK(hosted.stats().scratch_allocations == 0);
  check_error([&] { Engine({.allocator = {allocate}}); }, ErrorCode::kInvalidArgument, "give both");
}

TEST_CASE("scratch that is kept for a stream is taken once, counted, and returned at the end") {
  std::map<void*, Buffer> lent;
  int taken = 0;
  const auto allocate = [&](std::size_t bytes, Stream) {
    ++taken;
    Buffer buffer = garbage(bytes);
    return lent.emplace(buffer.data(), std::move(buffer)).first->first;
  };
  const auto free = [&](void* data, std::size_t, Stream) { lent.erase(data); };
  {
    const Engine hosted(
        {.device = device(), .allocator = {allocate, free, ScratchLifetime::kStream}});
    for (int run = 0; run < 3; ++run) {
      Buffer x = to_device(Integers(kItems, 1));
      hosted.scan(view_of(x, i32), view_of(x, i32), ops::sum);
      CHECK((to_host<std::int32_t>(x) == first_numbers()));
    }
    REQUIRE(taken == 1);
    CHECK(hosted.stats().scratch_bytes == lent.begin()->second.size_bytes());
  }
  CHECK(lent.empty());
}

GPU_TEST_CASE("a graph takes its scratch from a stream-ordered allocator, or from the caller") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  const auto allocate = [](std::size_t bytes, Stream on) {
    CUdeviceptr data = 0;
    DRIVER_CALL(cuMemAllocAsync, 11020, &data, bytes, on);
    return std::bit_cast<void*>(data);
  };
  const auto free = [](void* data, std::size_t, Stream on) {
    DRIVER_CALL(cuMemFreeAsync, 11020, std::bit_cast<CUdeviceptr>(data), on);
  };
  const Engine hosted({.allocator = {allocate, free}});
  Buffer ones = to_device(Integers(kItems, 1));
  Buffer scratch = garbage(1 << 20);
  for (const auto given : {std::optional<Scratch>(), {{scratch.data(), scratch.size_bytes()}}}) {
    Buffer sums = to_device(Integers(kItems));
    const auto graph = instantiate(capture(stream.get(), [&] {
      hosted.scan(view_of(ones, i32), view_of(sums, i32), ops::sum,
                  {.stream = stream.get(), .scratch = given});
    }));
    for (int run = 0; run < 3; ++run) replay(graph, stream.get());
    CHECK((to_host<std::int32_t>(sums, stream.get()) == first_numbers()));
  }
}

GPU_TEST_CASE("a gradient of several kernels is captured, and replayed") {
  const runtime::ContextScope scope(primary_context());
  const auto stream = make_stream();
  Array x = array_of(f32, {1, 3, 3, 2});
  Array g = array_of(f32, {8});
  Array dx = blank(f32, {4});
  const auto graph = instantiate(capture(stream.get(), [&] {
    engine().reduce_vjp({x.view(), {}, g.view(), dx.view()}, ops::max, {.stream = stream.get()});
  }));
  x.assign({5, 5, 5, 5});
  replay(graph, stream.get());
  engine().synchronize(stream.get());
  check_values(dx, {2, 2, 2, 2});
}

GPU_TEST_CASE("pageable host memory is refused by name, and pinned and managed memory are not") {
  const runtime::ContextScope scope(primary_context());
  Integers host{1, 2, 3, 4};
  Buffer buffer = to_device(host);
  const View x = view_of(buffer, i32);
  const View on_host(host.data(), i32, {4});
  const auto refused = [](const std::function<void()>& call, std::string_view name) {
    check_error(call, ErrorCode::kInvalidArgument, name);
    check_error(call, ErrorCode::kInvalidArgument, "is in host memory");
  };
  refused([&] { engine().scan(on_host, x, ops::sum); }, "scan: input at");
  refused([&] { engine().scan(x, on_host, ops::sum); }, "scan: output at");
  refused([&] { engine().scan(x, x, ops::sum, {.over = segments(on_host)}); }, "scan: offsets at");
  refused([&] { engine().iterate_until(scratch_loop(), {{"x", on_host}}, unused); }, "'x'");

  const auto stream = make_stream();
  capture(stream.get(), [&] {
    refused([&] { engine().scan(on_host, x, ops::sum, {.stream = stream.get()}); }, "input at");
  });
  const View wild(std::bit_cast<void*>(std::uintptr_t{4096}), i32, {4});
  check_error([&] { engine().scan(wild, x, ops::sum); }, ErrorCode::kInvalidArgument,
              "in no memory that the GPU has");

  void* pinned = nullptr;
  CUdeviceptr managed = 0;
  DRIVER_CALL(cuMemHostAlloc, 2020, &pinned, 16, 0);
  DRIVER_CALL(cuMemAllocManaged, 6000, &managed, 16, CU_MEM_ATTACH_GLOBAL);
  for (void* shared : {pinned, std::bit_cast<void*>(managed)}) {
    engine().scan(x, {shared, i32, {4}}, ops::sum);
    engine().synchronize();
    CHECK(static_cast<std::int32_t*>(shared)[3] == 10);
  }
  DRIVER_CALL(cuMemFreeHost, 2000, pinned);
  DRIVER_CALL(cuMemFree, 3020, managed);
}

}  // namespace
}  // namespace warpfold::test
