// A user's own kernel: its arguments and its template parameters.
#include <algorithm>
#include <complex>
#include <numeric>

#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

const Kernel& axpy() {
  static const Kernel kernel(
      {.name = "axpy",
       .inputs = {{"x"}},
       .outputs = {{"y"}},
       .parameters = {{"a", {}, 2}},
       .body = "for (i64 i : this_grid().strided(y.size())) y[i] = y[i] + a * x[i];"});
  return kernel;
}

template <class T>
std::vector<T> axpy_of(const std::vector<T>& xs, const std::vector<T>& ys, DType type, Scalar a) {
  Buffer x = to_device(xs);
  Buffer y = to_device(ys);
  engine().launch(axpy(), {{"y", view_of(y, type)}, {"a", a}, {"x", view_of(x, type)}},
                  {.fill_device = true});
  return to_host<T>(y);
}

TEST_CASE("arrays with no type take any, and storage formats read as numbers") {
  CHECK(axpy_of<double>({1, 2}, {10, 20}, f64, 0.25) == std::vector{10.25, 20.5});
  CHECK(axpy_of<std::int8_t>({1, 100}, {3, 0}, i8, -2) == std::vector<std::int8_t>{1, 56});
  // 1 + 0.5 * 2 is 2, and 2048 + 0.5 * 2 rounds to even.
  CHECK(axpy_of<std::uint16_t>({0x4000, 0x4000}, {0x3c00, 0x6800}, f16, 0.5) ==
        std::vector<std::uint16_t>{0x4000, 0x6800});
  CHECK(axpy_of<std::uint8_t>({0, 9, 0}, {0, 0, 5}, boolean, true) ==
        std::vector<std::uint8_t>{0, 1, 1});
  using Complex = std::complex<float>;
  CHECK(axpy_of<Complex>({{1, 2}}, {{1, 1}}, complex64, Complex(0, 1)) ==
        std::vector<Complex>{{-1, 2}});
}

TEST_CASE("an index goes through the strides") {
  Numbers items(12);
  std::iota(items.begin(), items.end(), 0);
  Buffer x = to_device(items);
  Buffer y = to_device(Numbers(12));
  const auto* last = static_cast<const std::int64_t*>(x.data()) + 11;
  engine().launch(axpy(), {{"x", {last, i64, {2, 3}, {-1, -4}}}, {"y", {y.data(), i64, {6}, {2}}}},
                  {.fill_device = true});
  CHECK(to_host<std::int64_t>(y) == Numbers{22, 0, 14, 0, 6, 0, 20, 0, 12, 0, 4, 0});

  const Kernel facts({.inputs = {{"x", i64}, {"one", i64}}, .outputs = {{"y", i64}}, .body = R"(
    y[0] = x(1, 2), y[1] = x.extent(1), y[2] = x.stride(1), y[3] = x.size(), y[4] = x.kRank;
    y[5] = x.kIsContiguous, y[6] = y.kIsContiguous, y[7] = one(), y[8] = one[0], y[9] = *one.data();
    y[10] = kIsSame<ItemOf<decltype(x)>, i64>, y[11] = convert<bf16>(257.0) + convert<i8>(f16(300));)"});
  engine().launch(
      facts,
      {{"x", {last, i64, {2, 3}, {-1, -4}}}, {"one", {last, i64, {}}}, {"y", view_of(y, i64)}},
      {.blocks = 1, .threads = 1});
  CHECK(to_host<std::int64_t>(y) == Numbers{2, 3, -4, 6, 2, 0, 1, 11, 11, 11, 1, 383});
}

TEST_CASE(
    "storage formats are computed as f32, and a user's functions meet none of the library's") {
  check_on_device(checked_kernel(R"(
    const f16 half = 0.5, nan = 0 * highest<f32>();
    const bf16 one = 1;
    EXPECT(this_block().reduce(half, ops::sum) == 150 && this_block().reduce(one, ops::sum) == 300);
    EXPECT(this_block().inclusive_scan(one, ops::sum) == thread_index() + 1);
    EXPECT(this_block().exclusive_scan(half, ops::sum, 0.25) == 0.5 * thread_index() + 0.25);
    EXPECT(add(half, half) == 1 && multiply(half, half) == 0.25 && is_nan(maximum(half, nan)));
    EXPECT(is_infinite(lowest<f16>()) && highest<bf16>() > 0 && convert<f16>(one) == 1);
    EXPECT(larger(half, half) == 7 && volume(block_shape()) == 7 && has_bytes(bytes));
    EXPECT(smaller(this_block(), this_block()) == 7 && smaller(bytes, bytes) == 7);
    EXPECT(smaller(this_warp(), this_warp()) == 7 && smaller(complex64(1), complex64(2)) == 7);)",
                                 R"(
    inline f32 larger(f32, f32) { return 7; }
    inline u32 volume(Dim3) { return 7; }
    template <class V> u32 smaller(V, V) { return 7; }
    template <class A> bool has_bytes(const A& a) { return kIsSame<ItemOf<decltype(a)>, u8>; })"),
                  {.blocks = 1, .threads = 300});
}

TEST_CASE("the emulator says what to write for __shared__, and lets no loop keep shared memory") {
  const Engine emulator({.device = Device::emulator()});
  check_error(
      [&] { emulator.launch(Kernel({.body = "\n__shared__ f32 x[4];"}), {}, {.blocks = 1}); },
      ErrorCode::kCompileFailed, "body, line 2: ");
  const Loop loop({.outputs = {{"seen", i64}},
                   .before = "cell() = *dynamic_shared<i64>() = 5;",
                   .steps = {{.body = "seen[0] = cell(), seen[1] = *dynamic_shared<i64>();"}},
                   .condition = "return rounds == 1;",
                   .helpers = "inline i64& cell() { return WF_SHARED(i64); }"});
  Numbers seen(2, 5);
  emulator.iterate_until(loop, {{"seen", {seen.data(), i64, {2}}}}, unused,
                         {.blocks = 1, .threads = 32, .shared_bytes = 8});
  CHECK(std::ranges::count(seen, 5) == 0);
}

TEST_CASE("types and constants are template parameters, and only they and the block compile anew") {
  const KernelSource source{.outputs = {{"y", f64}},
                            .parameters = {{"shift"}},
                            .types = {{"Sum", f32}},
                            .constants = {{"kCount"}, {"kNegates", boolean, false}},
                            .body = R"(
    Sum items[kCount < 0 ? -kCount : kCount] = {7};
    if constexpr (kIsFloat<Sum>) items[0] /= 2; else items[0] >>= 1;
    y[0] = (kNegates ? -1 : 1) * (items[0] + shift + twice_count() + sizeof(T) * 100.0);)",
                            .helpers = "inline Sum twice_count() { return 2 * kCount; }"};
  const Engine fresh({.device = device()});
  Buffer y = to_device(std::vector{0.0}, fresh);
  const auto run = [&](std::vector<KernelArgument> arguments, int blocks = 1) {
    arguments.emplace_back("y", view_of(y, f64));
    fresh.launch(Kernel(source), arguments, {.blocks = blocks, .threads = 1});
    return to_host<double>(y)[0];
  };
  const auto kernels = [&] { return fresh.stats().compiles + fresh.stats().disk_hits; };
  CHECK(run({{"T", f16}, {"shift", 0.25}, {"kCount", 3}}) == 409.75);
  CHECK(run({{"T", f32}, {"shift", 1}, {"kCount", 3}, {"Sum", f32}}, 2) == 410.5);
  CHECK(kernels() == 1);
  CHECK(run({{"T", i16}, {"shift", 1}, {"kCount", -4}, {"Sum", i64}, {"kNegates", true}}) == -196);
  CHECK(kernels() == 2);

  const Engine later({.device = device()});
  later.prepare(Kernel(source),
                {{"y", {nullptr, f64, {1}}}, {"T", f32}, {"shift", 0}, {"kCount", 3}},
                {.blocks = 1, .threads = 1});
  CHECK(later.stats().disk_hits == 1);
  CHECK(later.stats().launches == 0);
}

TEST_CASE("a user's names and macros may be the library's or the compiler's") {
  const Loop loop({.outputs = {{"operands", i64}},
                   .parameters = {{"loop", i64}, {"NULL", i64}, {"threadIdx", i64}},
                   .constants = {{"WF_GRID", i32, 5}},
                   .state = {{"linux", i64}},
                   .votes = {{"split"}},
                   .reductions = {{"given", ops::sum, i64}},
                   .steps = {{.body = "state.linux = loop + NULL + threadIdx + WF_GRID + x;\r\n"
                                      "given . add(state.linux); split.vote(); // \\"}},
                   .condition = "\xef\xbb\xbfreturn split.any();",
                   .after = "operands[0] = given.total();",
                   .helpers = "#define x 100\n#define sync_block broken\n#define l ,"});
  Buffer out = to_device(Numbers{0});
  run_loop(loop, {{"operands", view_of(out, i64)}, {"loop", 1}, {"NULL", 2}, {"threadIdx", 3}},
           {.blocks = 2, .threads = 32});
  CHECK(to_host<std::int64_t>(out)[0] == 64 * 111);
}

TEST_CASE("an empty grid launches nothing, and an empty array needs no pointer") {
  const Engine fresh({.device = device()});
  const View nothing{nullptr, f64, {0}};
  fresh.launch(axpy(), {{"x", nothing}, {"y", nothing}}, {.blocks = {5, 0}});
  CHECK(fresh.stats().launches == 0);
  fresh.launch(axpy(), {{"x", nothing}, {"y", nothing}}, {.fill_device = true});
  fresh.synchronize();
  CHECK(fresh.stats().launches == 1);
}

TEST_CASE("the emulator names the array that an index has left") {
  const Engine emulator({.device = Device::emulator()});
  std::vector<double> items(5);
  check_error(
      [&] {
        emulator.launch(axpy(), {{"x", {items.data(), f64, {2}}}, {"y", {&items[2], f64, {3}}}},
                        {.fill_device = true});
      },
      ErrorCode::kDevice, "thread 2 of block 0 indexed outside the array x");
}

}  // namespace
}  // namespace warpfold::test
