// Sizes past 32 bits. These need 13 GiB on the GPU.
#include <algorithm>

#include "tests/support/gpu.h"
#include "tests/support/small_tiles.h"

namespace warpfold::test {
namespace {

constexpr std::size_t k2To31 = std::size_t{1} << 31;
constexpr std::size_t k2To32 = std::size_t{1} << 32;

CUdeviceptr address_in(const Buffer& buffer, std::size_t offset) {
  return reinterpret_cast<CUdeviceptr>(buffer.data()) + offset;
}

void fill(const Buffer& buffer, std::size_t first, std::size_t count, std::uint8_t byte) {
  DRIVER_CALL(cuMemsetD8, 3020, address_in(buffer, first), byte, count);
}

template <class T>
T item_at(const Buffer& buffer, std::size_t index) {
  T item{};
  DRIVER_CALL(cuMemcpyDtoH, 3020, &item, address_in(buffer, index * sizeof(T)), sizeof(T));
  return item;
}

// The number of items for which `expected(index)` is not right. It reads a piece at a time.
template <class T, class Expected>
std::size_t count_wrong(const Buffer& buffer, Expected expected) {
  const std::size_t size = buffer.size_bytes() / sizeof(T);
  std::vector<T> piece((1 << 24) / sizeof(T));
  std::size_t wrong = 0;
  for (std::size_t first = 0; first < size; first += piece.size()) {
    const std::size_t count = std::min(piece.size(), size - first);
    DRIVER_CALL(cuMemcpyDtoH, 3020, piece.data(), address_in(buffer, first * sizeof(T)),
                count * sizeof(T));
    for (std::size_t i = 0; i < count; ++i)
      wrong += piece[i] != static_cast<T>(expected(first + i));
  }
  return wrong;
}

GPU_TEST_CASE("a flat scan and reduce past 2^32 items") {
  const runtime::ContextScope scope(primary_context());
  const Engine fresh({.device = device()});
  const std::size_t size = k2To32 + 3;
  Buffer data = fresh.allocate(size);
  const View x = view_of(data, u8);
  fill(data, 0, size, 0);
  fill(data, 0, 1, 1);
  fill(data, k2To31, 1, 2);
  fill(data, k2To32, 1, 4);
  Buffer total = fresh.allocate(8);
  engine().reduce(x, {total.data(), i64, {}}, ops::argmax);
  CHECK(item_at<std::uint64_t>(total, 0) == k2To32);
  Buffer places = fresh.allocate(24);
  engine().select(x, {}, {total.data(), i64, {}}, predicates::nonzero,
                  {.indices = view_of(places, i64)});
  CHECK(to_host<std::uint64_t>(places) == std::vector<std::uint64_t>{0, k2To31, k2To32});
  fresh.scan(x, x, ops::sum);
  CHECK(count_wrong<std::uint8_t>(data, [](std::size_t i) { return (2 << i / k2To31) - 1; }) == 0);
  CHECK(item_at<std::uint8_t>(data, k2To31 - 1) == 1);
  CHECK(item_at<std::uint8_t>(data, k2To31) == 3);
  CHECK(item_at<std::uint8_t>(data, size - 1) == 7);
  CHECK(1000 * fresh.stats().scratch_bytes < size);

  engine().reduce(x, {total.data(), u64, {}}, ops::sum);
  CHECK(item_at<std::uint64_t>(total, 0) == k2To31 + 3 * k2To31 + 21);

  fill(data, 0, size, 1);
  fresh.scan(x, x, ops::sum, {.exclusive = true, .reverse = true});
  CHECK(count_wrong<std::uint8_t>(data, [&](std::size_t i) { return size - 1 - i; }) == 0);
}

GPU_TEST_CASE("rows whose offsets pass 2^32") {
  const runtime::ContextScope scope(primary_context());
  const std::size_t rows = 65537;
  const std::size_t length = 65536;
  Buffer data = engine().allocate(rows * length);
  fill(data, 0, rows * length, 0);
  for (std::size_t row = 0; row < 251; ++row) {
    DRIVER_CALL(cuMemsetD2D8, 3020, address_in(data, row * length), 251 * length,
                static_cast<std::uint8_t>(row + 1), 1, (rows - row + 250) / 251);
  }
  const View x{data.data(), u8, {rows, length}};
  engine().scan(x, x, ops::sum, {.over = axis(1)});
  CHECK(count_wrong<std::uint8_t>(data, [](std::size_t i) { return i / length % 251 + 1; }) == 0);
  CHECK(item_at<std::uint8_t>(data, rows * length - 1) == 26);
}

GPU_TEST_CASE("columns, strides, segments and kept items past 2^32") {
  const runtime::ContextScope scope(primary_context());
  constexpr std::size_t kSize = k2To32 + 65536;
  Buffer data = engine().allocate(kSize);
  auto* bytes = static_cast<std::uint8_t*>(data.data());
  const auto check_scan = [&](const View& x, const Partition& over, auto expected) {
    fill(data, 0, kSize, 1);
    engine().scan(x, x, ops::sum, {.over = over});
    CHECK(count_wrong<std::uint8_t>(data, expected) == 0);
  };
  check_scan({bytes, u8, {65537, 65536}}, axis(0), [](std::size_t i) { return i / 65536 + 1; });
  // Each row is taken backwards.
  check_scan({bytes + kSize / 2 - 1, u8, {2, kSize / 2}, {kSize / 2, -1}}, {},
             [](std::size_t i) { return (i < kSize / 2 ? kSize / 2 : 3 * kSize / 2) - i; });
  Buffer offsets = to_device<std::int64_t>({0, 3, k2To32 + 7, kSize});
  const Partition over = segments(view_of(offsets, i64));
  check_scan(view_of(data, u8), over, [](std::size_t i) {
    return i + 1 - (i < 3 ? 0 : i < k2To32 + 7 ? 3 : 7);
  });

  fill(data, 0, kSize, 1);
  fill(data, 5, 2, 0);
  Buffer totals = engine().allocate(24);
  engine().reduce(view_of(data, u8), view_of(totals, i64), ops::sum, {.over = over});
  CHECK(to_host<std::uint64_t>(totals) == std::vector<std::uint64_t>{3, k2To32 + 2, 65529});
  fill(data, kSize - 1, 1, 9);
  engine().select(view_of(data, u8), view_of(data, u8), {totals.data(), i64, {}},
                  predicates::nonzero);
  CHECK(item_at<std::uint64_t>(totals, 0) == kSize - 2);
  CHECK(count_wrong<std::uint8_t>(
            data, [](std::size_t i) { return i == kSize - 3 || i == kSize - 1 ? 9 : 1; }) == 0);
}

GPU_TEST_CASE("a row whose top level has several warps of nodes") {
  const runtime::ContextScope scope(primary_context());
  constexpr std::size_t kSize = (65 << 15) * std::size_t{kSmallTileBytes} + 5;
  Buffer data = engine().allocate(kSize);
  fill(data, 0, kSize, 1);
  fill(data, 0, 1, 2);
  small_tile_engine().scan(view_of(data, u8), view_of(data, u8), ops::sum, {.accumulator = u32});
  CHECK(count_wrong<std::uint8_t>(data, [](std::size_t i) { return i + 2; }) == 0);
  fill(data, 0, kSize, 1);
  Buffer total = engine().allocate(8);
  small_tile_engine().reduce(view_of(data, u8), {total.data(), f64, {}}, ops::sum);
  CHECK(item_at<double>(total, 0) == kSize);
}

GPU_TEST_CASE("more than 2^32 short rows") {
  const runtime::ContextScope scope(primary_context());
  const std::size_t rows = k2To32 + 5;
  Buffer data = engine().allocate(2 * rows - 1);
  Buffer sums = engine().allocate(rows);
  fill(data, 0, 2 * k2To32, 1);
  fill(data, 2 * k2To32, 9, 3);
  engine().reduce(view_of(data, u8), view_of(sums, u8), ops::sum, {.over = blocks(2)});
  const auto expected = [](std::size_t row) { return row < k2To32 ? 2 : (row < rows - 1 ? 6 : 3); };
  CHECK(count_wrong<std::uint8_t>(sums, expected) == 0);
}

GPU_TEST_CASE("2^30 + 1 ones, in tiles small enough to need five levels") {
  const runtime::ContextScope scope(primary_context());
  const std::size_t size = (1 << 30) + 1;
  Buffer data = engine().allocate(4 * size);
  Buffer total = engine().allocate(4);
  const View x = view_of(data, i32);
  for (const Engine& on : {engine(), small_tile_engine()}) {
    DRIVER_CALL(cuMemsetD32, 3020, address_in(data, 0), 1, size);
    on.reduce(x, {total.data(), i32, {}}, ops::sum);
    on.scan(x, x, ops::sum);
    CHECK(item_at<int>(total, 0) == size);
    CHECK(count_wrong<int>(data, [](std::size_t i) { return i + 1; }) == 0);
  }
}

}  // namespace
}  // namespace warpfold::test
