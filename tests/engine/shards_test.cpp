// Sharded calls whose ranks are threads. tests/ranks/ has the real transports.
#include <barrier>
#include <complex>
#include <cstring>

#include "tests/support/arrays.h"
#include "tests/support/shard_checks.h"

namespace warpfold::test {
namespace {

void on_ranks(int size, const std::function<void(const Communicator&)>& task) {
  std::barrier meeting(size);
  std::vector<const void*> offered(size);
  const auto run = [&](std::size_t rank) {
    const auto all_gather = [&](const void* mine, void* all, std::size_t bytes, Stream) {
      offered[rank] = mine;
      meeting.arrive_and_wait();
      for (int other = 0; other < size; ++other) {
        std::memcpy(static_cast<char*>(all) + other * bytes, offered[other], bytes);
      }
      meeting.arrive_and_wait();
    };
    task({static_cast<int>(rank), size, all_gather, true});
  };
  in_parallel(size, run, size);
}

TEST_CASE("five shards give what the whole array does") {
  on_ranks(5, [](const Communicator& ranks) { check_sharded_calls(engine(), ranks, 8); });
}

TEST_CASE("floats keep their bits between ranks, and every rank has the total") {
  on_ranks(3, [](const Communicator& ranks) {
    const std::array<Values, 3> shards{{{1, 2}, {}, {3, 6}}};
    Array x = array_of(f16, shards.at(ranks.rank));
    Array result = blank(f32, {});
    engine().reduce_sharded({ranks}, x.view(), result.view(), ops::var);
    check_values(result, {3.5});

    using Complex = std::complex<double>;
    Buffer z = to_device(std::vector<Complex>{{0, 1}});
    engine().scan_sharded({ranks}, view_of(z, complex128), view_of(z, complex128), ops::prod,
                          {.init = 2});
    CHECK(to_host<Complex>(z)[0] == std::array<Complex, 3>{{{0, 2}, -2, {0, -2}}}.at(ranks.rank));
  });
}

TEST_CASE("a float sum is as orderly across shards as within one") {
  constexpr int kRanks = 4;
  std::array<Values, kRanks> sums;
  std::array<Values, kRanks> totals;
  on_ranks(kRanks, [&](const Communicator& ranks) {
    std::mt19937 random(ranks.rank);
    Values items(ranks.rank == 2 ? 0 : 20'000 + ranks.rank);
    // Each shard starts and ends with a zero.
    for (std::size_t i = 1; i + 1 < items.size(); ++i)
      items[i] = static_cast<float>(random() % 9973) / 7001;
    Array x = array_of(f32, items);
    Array total = blank(f32, {});
    engine().scan_sharded({ranks}, x.view(), x.view(), ops::sum, {.total = total.view()});
    sums.at(ranks.rank) = x.values();
    totals.at(ranks.rank) = total.values();
  });
  CHECK(sums[1].front() == sums[0].back());
  CHECK(sums[3].front() == sums[1].back());
  for (int rank = 0; rank < kRanks; ++rank) {
    CHECK(std::ranges::is_sorted(sums.at(rank)));
    CHECK(totals.at(rank) == Values{sums[3].back()});
  }
}

TEST_CASE("a shard's product may be out of range where the whole is not") {
  on_ranks(3, [](const Communicator& ranks) {
    const std::array<Values, 3> shards{{{0x1p-100}, {0x1p100, 0x1p100}, {0x1p-100, 0x1p-100}}};
    const std::array<Values, 3> products{{{0x1p-100}, {1, 0x1p100}, {1, 0x1p-100}}};
    Array x = array_of(f32, shards.at(ranks.rank));
    Array result = blank(f32, {});
    engine().reduce_sharded({ranks}, x.view(), result.view(), ops::prod);
    check_values(result, {0x1p-100});
    engine().scan_sharded({ranks}, x.view(), x.view(), ops::prod);
    check_values(x, products.at(ranks.rank));
  });
}

TEST_CASE("a recurrence's gains cross every shard, in both directions") {
  on_ranks(3, [](const Communicator& ranks) {
    Array gates = array_of(f32, {0.5, 0.5});
    Array terms = array_of(f32, {0, 0});
    Array h = blank(f32, {2});
    for (const bool reverse : {false, true}) {
      engine().scan_sharded({ranks}, {gates.view(), terms.view()}, h.view(), ops::recurrence,
                            {.reverse = reverse, .init = 64});
      const Value first = 32 >> 2 * (reverse ? 2 - ranks.rank : ranks.rank);
      check_values(h, reverse ? Values{first / 2, first} : Values{first, first / 2});
    }
  });
}

TEST_CASE("where no rank has an item, the result is that for no items") {
  on_ranks(2, [](const Communicator& ranks) {
    const View none(nullptr, f32, {0});
    Array result = blank(i64, {});
    engine().reduce_sharded({ranks}, none, result.view(), ops::count_nonzero);
    check_values(result, {0});
    check_error([&] { engine().reduce_sharded({ranks}, none, result.view(), ops::argmax); },
                ErrorCode::kInvalidArgument, "no result for no items");
  });
}

TEST_CASE("when one rank's call is wrong, all ranks throw") {
  on_ranks(3, [](const Communicator& ranks) {
    const bool is_odd_one = ranks.rank == 1;
    Array x = blank(i32, {100, 2});
    Array y = blank(i32, {100, 2});
    const auto refused = [&](const std::function<void()>& call, std::string_view text) {
      check_error(call, ErrorCode::kInvalidArgument, text);
    };
    const auto scan = [&](const Op& op, int along) {
      engine().scan_sharded({ranks}, x.view(), y.view(), op, {.over = axis(along)});
    };
    refused([&] { scan(ops::sum, is_odd_one ? 5 : 0); },
            is_odd_one ? "scan_sharded: axis 5" : "the call of rank 1 was refused");
    refused([&] { scan(ops::sum, is_odd_one ? 1 : 0); }, "rank 1 has 100 rows, but rank 0 has 2");
    refused([&] { scan(is_odd_one ? ops::max : ops::sum, 0); }, "ranks 0 and 1 differ");
    refused(
        [&] { engine().scan_sharded({ranks}, x.view(), y.view(), ops::sum, {.init = ranks.rank}); },
        "ranks 0 and 1 differ");
    Array small = blank(i8, {2});
    refused(
        [&] {
          engine().reduce_sharded({ranks}, x.view(), small.view(), ops::argmax, {.over = axis(0)});
        },
        "holds 299");
  });
}

TEST_CASE("wrong shards are refused before anything is sent") {
  Array x = blank(i32, {4});
  const Communicator pair{0, 2, [](const void*, void*, std::size_t, Stream) { FAIL("it sent"); }};
  const auto refused = [&](const Shards& shards, std::string_view text,
                           ErrorCode code = ErrorCode::kInvalidArgument,
                           const ScanOptions& options = {}) {
    check_error([&] { engine().scan_sharded(shards, x.view(), x.view(), ops::sum, options); }, code,
                text);
  };
  refused({}, "has no all_gather");
  refused({{2, 2, pair.all_gather}}, "rank is 2, but its size is 2");
  refused({pair, {4}}, "lengths has 1 values, but there are 2 ranks");
  refused({pair, {4, -1}}, "lengths has -1");
  refused({pair, {3, 1}}, "lengths[0] is 3, but this rank's rows have 4 items");
  refused({pair, {4, 4}}, "flat or axes", ErrorCode::kUnsupported, {.over = blocks(2)});
}

}  // namespace
}  // namespace warpfold::test
