// The overlap tests, against a count of every byte.
#include "engine/call/overlap.h"

#include <set>

#include "tests/support/arrays.h"

namespace warpfold::test {
namespace {

using detail::Footprint;

View at(std::int64_t address, DType type, const Dims& shape, const Dims& strides) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<void*>(address), type, shape, strides};
}

Footprint footprint(const View& view) {
  const detail::Call call{
      .operands = {{.type = view.dtype(), .shape = view.shape(), .strides = view.strides()}}};
  return {view.dtype(), view.shape(), strides_of(call, call.operands[0])};
}

bool may_meet(const View& a, const View& b) {
  return may_overlap(footprint(a), footprint(b),
                     static_cast<const char*>(b.data()) - static_cast<const char*>(a.data()));
}

std::multiset<std::int64_t> bytes_of(const View& view) {
  const auto size = static_cast<std::int64_t>(size_of(view.dtype()));
  std::multiset<std::int64_t> bytes;
  for (std::size_t item = 0; item < items_in({view.shape().begin(), view.shape().end()}); ++item) {
    auto address = reinterpret_cast<std::int64_t>(view.data());
    for (std::size_t axis = 0, rest = item; axis < view.shape().size();
         rest /= view.shape()[axis++]) {
      address += static_cast<std::int64_t>(rest % view.shape()[axis]) * view.strides()[axis] * size;
    }
    for (std::int64_t byte = 0; byte < size; ++byte) bytes.insert(address + byte);
  }
  return bytes;
}

TEST_CASE("small arrays overlap exactly when they share a byte") {
  std::mt19937_64 random(1);
  const auto any = [&](std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  const auto any_view = [&] {
    const DType type = std::array{u8, u16, u32}[any(0, 2)];
    return at(4096 + any(0, 20) * static_cast<std::int64_t>(size_of(type)), type,
              {any(1, 4), any(1, 3), any(1, 3)}, {any(-20, 20), any(-9, 9), any(-30, 30)});
  };
  std::array<int, 2> shared{};
  int wrong = 0;
  for (int round = 0; round < 5000; ++round) {
    const View a = any_view();
    const View b = any_view();
    const auto first = bytes_of(a);
    const bool meet =
        std::ranges::any_of(bytes_of(b), [&](auto byte) { return first.contains(byte); });
    const bool repeats = std::ranges::adjacent_find(first) != first.end();
    wrong += may_meet(a, b) != meet ? 1 : 0;
    wrong += may_overlap_itself(footprint(a)) != repeats ? 1 : 0;
    ++shared[meet ? 1 : 0];
  }
  CHECK(wrong == 0);
  CHECK(std::min(shared[0], shared[1]) > 1000);
}

TEST_CASE("large slices of one array that interleave are told apart") {
  constexpr std::int64_t kBase = std::int64_t{1} << 44;
  constexpr std::int64_t kMany = 1 << 24;
  CHECK(!may_meet(at(kBase, f32, {kMany}, {2}), at(kBase + 4, f32, {kMany}, {2})));
  CHECK(!may_meet(at(kBase, f32, {kMany}, {2}), at(kBase + 4, f32, {kMany / 2}, {4})));
  CHECK(!may_meet(at(kBase, f32, {kMany, 50}, {100, 1}),
                  at(kBase + 200, f32, {50, kMany}, {1, 100})));
  CHECK(
      may_meet(at(kBase, f32, {kMany, 51}, {100, 1}), at(kBase + 200, f32, {kMany, 50}, {100, 1})));
}

}  // namespace
}  // namespace warpfold::test
