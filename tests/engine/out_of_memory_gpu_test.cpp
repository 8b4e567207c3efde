// These take all of the GPU's memory, so they run alone.
#include "tests/support/gpu.h"

namespace warpfold::test {
namespace {

std::vector<Buffer> take_all_memory(const Engine& on) {
  std::vector<Buffer> taken;
  for (std::size_t bytes = std::size_t{1} << 36; bytes >= 4096;) {
    try {
      taken.push_back(on.allocate(bytes));
    } catch (const Error& error) {
      REQUIRE(error.code() == ErrorCode::kOutOfMemory);
      bytes /= 2;
    }
  }
  return taken;
}

GPU_TEST_CASE("running out of memory is an error that the caller recovers from") {
  const runtime::ContextScope scope(primary_context());
  const std::array streams{make_stream(), make_stream()};
  const Engine fresh({.device = device()});
  constexpr int kSide = 16'384;
  Buffer ones = to_device(std::vector<int>(kSide * kSide, 1), fresh);
  Buffer sums = fresh.allocate(kSide * sizeof(int));
  const auto sum_columns = [&](const Engine& on, int stream) {
    on.reduce({ones.data(), i32, {kSide, kSide}}, view_of(sums, i32), ops::sum,
              {.over = axis(0), .stream = streams.at(stream).get()});
    return to_host<int>(sums, streams.at(stream).get()) == std::vector(kSide, kSide);
  };
  CHECK(sum_columns(engine(), 0));

  std::vector<Buffer> taken = take_all_memory(engine());
  check_error([&] { sum_columns(fresh, 0); }, ErrorCode::kOutOfMemory, "cannot allocate");
  CHECK((fresh.stats().launches == 0 && fresh.stats().scratch_bytes == 0));
  taken.clear();
  CHECK(sum_columns(fresh, 0));

  // The scratch of a stream that is idle makes room for another's.
  const std::uint64_t held = fresh.stats().scratch_bytes;
  taken = take_all_memory(engine());
  CHECK(sum_columns(fresh, 1));
  CHECK(fresh.stats().scratch_bytes == held);
}

}  // namespace
}  // namespace warpfold::test
