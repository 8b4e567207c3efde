// The same values give the same bits. The inputs here are sensitive to grouping. Another schedule
// is the emulator's, so on a GPU those checks compare the two devices as well.
#include "runtime/files.h"
#include "tests/support/arrays.h"
#include "tests/support/cases.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

// One for each class of row, and for each way that lanes share one.
constexpr std::array<std::size_t, 9> kLengths{7, 32, 100, 333, 1024, 3001, 8192, 12'007, 300'001};

const std::array<Request, 3> kRequests{
    {{.input = f32},
     {.input = f32, .exclusive = true, .reverse = true, .init = 0.1},
     {.is_scan = false, .input = f32}}};

void require(bool holds, const std::string& what, std::size_t length) {
  if (!holds)
    throw std::runtime_error(what + " changed the bits at length " + std::to_string(length));
}

TEST_CASE("the inputs do show a change of grouping") {
  const std::string input = rough_input(f32, 1024, 1);
  CHECK(run_bytes(kRequests[0], input) != encode(reference(kRequests[0], decode(input, f32)), f32));
}

TEST_CASE("alignment, the portable path and the schedule change no bit") {
  const Engine emulator(
      {.device = Device::emulator(),
       .emulator = {.seed = 9, .resident_blocks = 7, .block_order = BlockOrder::kReversed}});
  in_parallel(kLengths.size() * kRequests.size(), [&](std::size_t index) {
    const std::size_t length = kLengths[index / kRequests.size()];
    Request request = kRequests[index % kRequests.size()];
    request.block = static_cast<std::int64_t>(length);
    const std::string input = rough_input(f32, length + length / 2, index);
    const std::string first = run_bytes(request, input);
    require(run_bytes(request, input, {1, 2}) == first, "alignment", length);
    require(run_bytes(request, input, {3, 0}, portable_engine()) == first, "the portable path",
            length);
    require(run_bytes(request, input, {}, emulator) == first, "the schedule", length);
  });
}

TEST_CASE("a row's bits are the same alone and in a batch") {
  in_parallel(kLengths.size() * kRequests.size(), [&](std::size_t index) {
    const std::size_t length = kLengths[index / kRequests.size()];
    const Request alone = kRequests[index % kRequests.size()];
    Request batched = alone;
    batched.block = static_cast<std::int64_t>(length);
    const std::size_t rows = 300'000 / length + 2;
    const std::string input = rough_input(f32, rows * length, index);
    const std::string batch = run_bytes(batched, input);
    const std::size_t result_bytes = batch.size() / rows;
    for (const std::size_t row : {std::size_t{1}, rows / 2, rows - 1}) {
      require(run_bytes(alone, input.substr(4 * row * length, 4 * length)) ==
                  batch.substr(row * result_bytes, result_bytes),
              "the batch", length);
    }
  });
}

TEST_CASE("a short last block is grouped as a full one is") {
  constexpr std::size_t kBlock = 140 * kSmallTileBytes / 4;
  const std::string block = rough_input(f32, kBlock, 3);
  const std::string results =
      run_bytes({.input = f32, .block = kBlock}, block + block.substr(0, 3 * kBlock), {},
                small_tile_engine());
  CHECK((results.substr(4 * kBlock) == results.substr(0, 3 * kBlock)));
}

TEST_CASE("columns and segments give the same bits at any alignment, on either path and schedule") {
  const Engine emulator({.device = Device::emulator(), .emulator = {.seed = 5}});
  const Values input = decode(rough_input(f32, 48'000, 6), f32);
  const std::array<Shape, 4> shapes{{{6, 8000}, {1200, 40}, {12'000, 4}, {48'000}}};
  in_parallel(2 * shapes.size(), [&](std::size_t index) {
    const Shape& shape = shapes[index / 2];
    const auto results = [&](const Engine& on, std::int64_t offset) {
      Array x(on, f32, shape, {.offset = offset});
      x.assign(input);
      Array offsets = array_of(i32, {0, 9, 700, 701, 40'000, 48'000}, on);
      const Partition over = shape.size() == 1 ? segments(offsets.view()) : axis(0);
      Array totals = blank(f32, {reduced_shape(Dims(shape), over)[0]}, on);
      if (index % 2 == 0) {
        on.scan(x.view(), x.view(), ops::sum, {.over = over});
      } else {
        on.reduce(x.view(), totals.view(), ops::sum, {.over = over});
      }
      return index % 2 == 0 ? x.values() : totals.values();
    };
    const Values first = results(engine(), 0);
    require_same("alignment", results(engine(), 1), first);
    require_same("the portable path", results(portable_engine(), 2), first);
    require_same("the schedule", results(emulator, 0), first);
  });
}

TEST_CASE("a row's bits are the same alone and in a batch that is sliced or permuted") {
  for (const std::int64_t length : {100, 12'007}) {
    const Values input = decode(rough_input(f32, 6 * length, 7), f32);
    const Layout layout{.order = {1, 0, 2}, .steps = {-1, 2, 1}, .padding = 1};
    Array batch(engine(), f32, {2, 3, length}, layout);
    batch.assign(input);
    engine().scan(batch.view(), batch.view(), ops::sum, {.over = axis(-1)});
    const Values all = batch.values();
    CHECK_NOTHROW(require_same("the row", {all.end() - length, all.end()},
                               run(kRequests[0], {input.end() - length, input.end()})));
  }
}

TEST_CASE("a cold cache gives the same bits") {
  const runtime::TemporaryDirectory cache;
  const Engine cold({.device = device(), .cache = {.directory = cache.path()}});
  const std::string input = rough_input(f32, 100'005, 8);
  CHECK((run_bytes(kRequests[0], input, {}, cold) == run_bytes(kRequests[0], input)));
  CHECK(cold.stats().compiles == 1);
}

}  // namespace
}  // namespace warpfold::test
