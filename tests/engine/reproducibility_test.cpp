// The same values give the same bits. The inputs here are sensitive to grouping.
#include "runtime/files.h"
#include "tests/support/cases.h"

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

TEST_CASE("alignment, the portable path, the schedule and the emulator change no bit") {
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
    require(run_bytes(request, input, {}, emulator) == first, "the emulator", length);
  });
}

TEST_CASE("the emulator gives the device's bits for each float type and operator") {
  const Engine emulator({.device = Device::emulator(), .emulator = {.seed = 4}});
  constexpr std::array kTypes{f16, bf16, f32, f64};
  constexpr std::array kOps{"sum", "prod", "min", "max"};
  in_parallel(kTypes.size() * kOps.size(), [&](std::size_t index) {
    const Request request{.op = kOps[index / 4], .input = kTypes[index % 4]};
    Values input = decode(rough_input(request.input, 40'001, index), request.input);
    // Factors near 1 keep a product finite.
    if (request.op == "prod") {
      for (Value& item : input) item = cast(1 + item / 256, i64, request.input);
    }
    require_same(request, run(request, input), run(request, input, {}, emulator));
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

TEST_CASE("a cold cache gives the same bits") {
  const runtime::TemporaryDirectory cache;
  const Engine cold({.device = device(), .cache = {.directory = cache.path()}});
  const std::string input = rough_input(f32, 100'005, 8);
  CHECK((run_bytes(kRequests[0], input, {}, cold) == run_bytes(kRequests[0], input)));
  CHECK(cold.stats().compiles == 1);
}

}  // namespace
}  // namespace warpfold::test
