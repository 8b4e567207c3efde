#include "tests/support/shard_checks.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "tests/support/buffers.h"

namespace warpfold::test {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t kRows = 3;

// It does not commute, sees the index in both texts, has padding, and has a result for no items.
Op hash_op() {
  return Op(
      {.name = "hash",
       .state = {{"odd", boolean}, {"a", u64}, {"small", u16}, {"b", u64}},
       .identity = "{false, 1, 0, 0}",
       .combine = "return {l.odd != r.odd, l.a * r.a, add(l.small, r.small), r.a * l.b + r.b};",
       .inputs = {{"x", u64}},
       .load = "return {x % 2 == 1, 2 * x + salt, u16(x), x * u64(index)};",
       .outputs = {{"y", u64}},
       .store = "return {state.b + state.small + state.odd + x * u64(index + 1)};",
       .store_total = "return {state.b + state.small + state.odd};",
       .empty = "{77}",
       .seeds = {{"h", u64}},
       .seed = "return {false, 1, 0, h};",
       .parameters = {{"salt", u64}}});
}

struct Variant {
  bool is_scan;
  bool hashes;  // or else it is argmax
  bool exclusive = false;
  bool reverse = false;
  bool seeded = false;
};

constexpr std::array<Variant, 6> kVariants{{{true, true},
                                            {true, true, true, true},
                                            {true, true, false, true, true},
                                            {false, true, false, false, true},
                                            {true, false},
                                            {false, false}}};

// The columns from `first` on, of an array of kRows rows.
View columns(Buffer& buffer, std::int64_t first, std::int64_t count) {
  auto* items = static_cast<std::int64_t*>(buffer.data());
  const std::size_t pitch = buffer.size_bytes() / 8 / kRows;
  return {items != nullptr ? items + first : items, i64, {kRows, count}, {pitch, 1}};
}

void check(const Engine& engine, Shards shards, const Variant& variant, std::mt19937_64& random) {
  Numbers lengths(shards.communicator.size);
  for (std::int64_t& length : lengths) {
    length = random() % 3 == 0 ? 0 : 17 + static_cast<std::int64_t>(random() % 16);
  }
  if (!variant.hashes) lengths[random() % lengths.size()] += 1;
  if (random() % 2 == 0) shards.lengths = lengths;
  const std::int64_t* mine = lengths.data() + shards.communicator.rank;
  const std::int64_t first = std::accumulate(std::as_const(lengths).data(), mine, std::int64_t{0});
  const std::int64_t length = std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0});

  Numbers values(kRows * length);
  std::ranges::generate(values, [&] { return random() % 50; });
  Buffer x = to_device(values, engine);
  Buffer init = to_device(Numbers{5, 6, 7}, engine);
  const Op op = variant.hashes ? hash_op() : ops::argmax;
  const auto run = [&](bool sharded) {
    Buffer y = to_device(values, engine);
    Buffer totals = to_device(Numbers(kRows), engine);
    const View inputs = sharded ? columns(x, first, *mine) : columns(x, 0, length);
    const View outputs = sharded ? columns(y, first, *mine) : columns(y, 0, length);
    ScanOptions scan{axis(1), variant.exclusive, variant.reverse};
    if (variant.seeded) scan.init = View(init.data(), u64, {kRows, 1});
    if (variant.hashes) scan.parameters = {{"salt", 9}};
    scan.total = {totals.data(), i64, {kRows, 1}};
    const ReduceOptions reduce{.over = scan.over, .init = scan.init, .parameters = scan.parameters};
    if (variant.is_scan) {
      sharded ? engine.scan_sharded(shards, inputs, outputs, op, scan)
              : engine.scan(inputs, outputs, op, scan);
    } else {
      sharded ? engine.reduce_sharded(shards, inputs, scan.total, op, reduce)
              : engine.reduce(inputs, scan.total, op, reduce);
    }
    Numbers results = to_host<std::int64_t>(totals);
    const Numbers all = to_host<std::int64_t>(y);
    for (std::int64_t row = 0; row < kRows; ++row) {
      std::copy_n(all.begin() + row * length + first, *mine, std::back_inserter(results));
    }
    return results;
  };
  if (run(true) == run(false)) return;
  throw std::runtime_error("variant " + std::to_string(&variant - kVariants.data()) +
                           " differs on rank " + std::to_string(shards.communicator.rank));
}

}  // namespace

void check_sharded_calls(const Engine& engine, const Communicator& communicator, int rounds) {
  std::mt19937_64 random(1);
  for (int round = 0; round < rounds; ++round) {
    for (const Variant& variant : kVariants) check(engine, {communicator}, variant, random);
  }
}

}  // namespace warpfold::test
