// Bad requests get an error that names the cause, and launch nothing.
#include <cmath>

#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

struct SmallArrays {
  Engine fresh{{.device = device()}};
  Buffer memory = fresh.allocate(1024);
  char* base = static_cast<char*>(memory.data());

  [[nodiscard]] View input(const Dims& shape, DType type = f32) const {
    return {base, type, shape};
  }
  [[nodiscard]] View output(const Dims& shape, DType type = f32) const {
    return {base + 512, type, shape};
  }

  void scan_fails(const View& x, const View& y, const ScanOptions& options, std::string_view text,
                  const Op& op = ops::sum, ErrorCode code = ErrorCode::kInvalidArgument) const {
    check_error([&] { fresh.scan(x, y, op, options); }, code, text);
    check_nothing_happened();
  }

  void reduce_fails(const View& x, const View& y, const ReduceOptions& options,
                    std::string_view text) const {
    check_error([&] { fresh.reduce(x, y, ops::sum, options); }, ErrorCode::kInvalidArgument, text);
    check_nothing_happened();
  }

  void check_nothing_happened() const {
    const EngineStats stats = fresh.stats();
    CHECK(stats.launches + stats.compiles + stats.disk_hits == 0);
  }
};

TEST_CASE_FIXTURE(SmallArrays, "a type that the operator does not take") {
  scan_fails(input({4}), output({4}), {},
             "scan: operator 'xor' needs integers or bool, but the input is f32", ops::bit_xor);
  scan_fails(input({4}, i16), output({4}, f16), {}, "the output is f16", ops::bit_and);
  scan_fails(input({4}, i32), output({4}, i32), {.accumulator = f64}, "the accumulator is f64",
             ops::bit_or);
  scan_fails(input({4}, static_cast<DType>(99)), output({4}), {},
             "99 is not the value of any DType");
}

TEST_CASE_FIXTURE(SmallArrays, "shapes that do not match") {
  scan_fails(input({4, 8}), output({4, 7}), {},
             "scan: output shape (4, 7) differs from input shape (4, 8)");
  reduce_fails(input({4, 8}), output({8}), {.over = axis(1)}, "output shape (8,) should be (4,)");
  reduce_fails(input({10}), output({3}), {.over = blocks(3)}, "should be (4,)");
  reduce_fails(input({10}), output({2}), {}, "should be ()");
}

TEST_CASE_FIXTURE(SmallArrays, "bad partitions") {
  scan_fails(input({4}), output({4}), {.over = blocks(0)}, "block size is 0");
  reduce_fails(input({4}), output({4}), {.over = blocks(-2)}, "block size is -2");
  scan_fails(input({4, 8}), output({4, 8}), {.over = axis(2)},
             "axis 2 is out of range for shape (4, 8)");
  scan_fails(input({}), output({}), {.over = axis(-1)}, "axis -1 is out of range for shape ()");
  reduce_fails(input({4, 8}), output({4}), {.over = axes({1, -1})}, "axis 1 is named twice");
}

TEST_CASE_FIXTURE(SmallArrays, "bad strides") {
  scan_fails({base, f32, {4}, {INT64_MIN}}, output({4}), {}, "overflows the address space");
  scan_fails(input({4}), {base + 512, f32, {4}, {0}}, {}, "strides (0,) overlaps itself");
  check_error(
      [&] {
        static_cast<void>(fresh.plan_scan(input({4}), {nullptr, f32, {4}, {0}}, ops::sum));
      },
      ErrorCode::kInvalidArgument, "overlaps itself");
  scan_fails(input({4, 8}), {base + 512, f32, {4, 8}, {7, 1}}, {}, "overlaps itself");
  scan_fails(input({4, 8}), {base + 512, f32, {4, 8}, {1}}, {}, "output strides (1,) do not match");
}

TEST_CASE_FIXTURE(SmallArrays, "bad pointers") {
  scan_fails({nullptr, f32, {4}}, output({4}), {}, "input pointer is null");
  reduce_fails(input({0}), {nullptr, f32, {}}, {}, "output pointer is null");
  scan_fails({base + 2, f32, {4}}, output({4}), {}, "is not aligned to the 4 bytes of f32");
  scan_fails(input({4}), {static_cast<const char*>(base + 512), f32, {4}}, {},
             "output is read-only");
}

TEST_CASE_FIXTURE(SmallArrays, "overlap other than exactly in place") {
  scan_fails(input({8}), {base + 4, f32, {8}}, {}, "overlaps input");
  scan_fails({base + 28, f32, {8}}, input({8}), {}, "overlaps input");
  scan_fails(input({8}), input({8}, f64), {}, "overlaps input");
  reduce_fails(input({8}), input({}), {}, "overlaps input");
  reduce_fails(input({8}), input({4}, f64), {.over = blocks(2)}, "overlaps input");
  CHECK_NOTHROW(fresh.scan(input({8}), {base + 32, f32, {8}}, ops::sum));
}

TEST_CASE_FIXTURE(SmallArrays, "sizes that overflow") {
  for (const Dims& shape : {Dims{kMaxItems + 1}, Dims{1LL << 32, 1LL << 32}, Dims{0, INT64_MAX, 2},
                            Dims{SIZE_MAX}, Dims{-1, -1}}) {
    scan_fails(input(shape), output(shape), {}, "overflows");
  }
  void* top = reinterpret_cast<void*>(UINTPTR_MAX - 15);  // NOLINT(performance-no-int-to-ptr)
  scan_fails({top, f32, {8}}, output({8}), {}, "overflows the address space");
  check_error([] { const Dims nine(std::vector<std::int64_t>(9, 1)); }, ErrorCode::kInvalidArgument,
              "9 dimensions are more than the limit of 8");
}

TEST_CASE_FIXTURE(SmallArrays, "a seed that the accumulator cannot hold") {
  for (const auto& [type, seed] : {std::pair<DType, Seed>{u8, 256},
                                   {u8, -1},
                                   {i8, 128},
                                   {i8, -129},
                                   {i32, 1.5},
                                   {i64, 0x1p63},
                                   {u64, NAN},
                                   {boolean, 2}}) {
    scan_fails(input({4}, type), output({4}, type), {.init = seed},
               "is not a value of the type it is computed in");
  }
}

TEST_CASE_FIXTURE(SmallArrays,
                  "buffers refuse copies past their end, and survive a failed allocation") {
  std::vector<char> host(1025);
  check_error([&] { memory.upload(host.data(), 1025); }, ErrorCode::kInvalidArgument, "1025 bytes");
  check_error([&] { memory.download(nullptr, 1); }, ErrorCode::kInvalidArgument, "null");
  check_error([&] { static_cast<void>(fresh.allocate(std::size_t{1} << 50)); },
              ErrorCode::kOutOfMemory, "cannot allocate 1125899906842624 bytes");
  CHECK_NOTHROW(memory.upload(host.data(), 1024));
}

static_assert(!std::is_constructible_v<View, float*, DType, int, int>);
static_assert(!std::is_constructible_v<Dims, double>);

TEST_CASE("names") {
  CHECK(parse_dtype("bfloat16") == bf16);
  CHECK(parse_dtype("u64") == u64);
  CHECK(parse_op("and").name() == "and");
  CHECK(parse_device("cuda:3").ordinal() == 3);
  check_error([] { static_cast<void>(parse_dtype("f8")); }, ErrorCode::kInvalidArgument,
              "unknown type 'f8'");
  check_error([] { static_cast<void>(parse_op("{}")); }, ErrorCode::kInvalidArgument,
              "unknown operator '{}'");
  for (const char* name : {"cuda:", "cuda:-1", "cuda:1x", "cpu", "cuda:99999999999"}) {
    check_error([&] { static_cast<void>(parse_device(name)); }, ErrorCode::kInvalidArgument,
                "unknown device");
  }
}

TEST_CASE("a GPU that is not there") {
  const Engine missing({.device = Device::cuda(999)});
  float item = 0;
  const std::string reason = why_unusable(Device::cuda(999)).value_or("usable");
  CHECK((contains(reason, "NVIDIA driver") || contains(reason, "there is no GPU 999")));
  check_error(
      [&] {
        missing.scan({&item, f32, {1}}, {&item, f32, {1}}, ops::sum);
      },
      ErrorCode::kNoDevice, reason);
}

}  // namespace
}  // namespace warpfold::test
