// A call that equals an earlier one takes its plan, so no other call may be taken for it.
#include <list>
#include <set>
#include <utility>

#include "runtime/emulator/emulator_backend.h"
#include "tests/support/arrays.h"
#include "tests/support/forwarding_backend.h"
#include "tests/support/planning.h"

namespace warpfold::test {
namespace {

TEST_CASE("calls are equal unless they differ in more than their addresses and numbers") {
  alignas(16) std::array<float, 64> memory{};
  float* const data = memory.data();
  const View x{data, f32, {2, 3}};
  const View y{data + 8, f32, {2, 3}};
  const View row{data + 16, f32, {2}};
  const View offsets{data + 24, i32, {3}};
  std::list<detail::Call> seen;
  const auto is_new = [&](const Invocation& made) {
    const auto same = std::ranges::find(seen, made.call);
    if (same != seen.end()) return hash_of(*same) != hash_of(made.call);
    seen.push_back(made.call);
    return true;
  };
  const auto is_new_scan = [&](const Views& from, const Views& to, const ScanOptions& options) {
    return is_new({from, to, ops::sum, options});
  };

  CHECK(is_new_scan(x, y, {}));
  CHECK(!is_new_scan(y, x, {.scratch = Scratch{data, 16}}));
  for (const View& other :
       {View{data + 1, f32, {2, 3}}, View{data, i32, {2, 3}}, View{data, f32, {3, 2}},
        View{data, f32, {2, 3, 1}}, View{data, f32, {2, 3}, {3, 1}},
        View{data, f32, {2, 3}, {1, 2}}, View{data, f32, {2}, {3}},
        View{std::as_const(memory).data(), f32, {2, 3}}, View(unused)}) {
    CHECK(is_new_scan(other, y, {}));
    CHECK(is_new_scan(x, other, {}));
  }
  CHECK(is_new_scan({x, y}, {}, {}));
  for (const Partition& over : {axis(0), axis(1), axes({0, 1}), axes({}), blocks(1),
                                segments(offsets), segments(row), head_flags(offsets)}) {
    CHECK(is_new_scan(x, y, {.over = over}));
  }
  CHECK(is_new_scan(x, y, {.exclusive = true}));
  CHECK(is_new_scan(x, y, {.reverse = true}));
  CHECK(is_new_scan(x, y, {.total = row}));
  for (const DType type : {DType{}, f64}) CHECK(is_new_scan(x, y, {.accumulator = type}));
  CHECK(is_new_scan(x, y, {.init = row}));
  CHECK(is_new_scan(x, y, {.init = 1}));
  CHECK(!is_new_scan(x, y, {.init = 2.5}));
  CHECK(is_new({x, y, ops::prod, ScanOptions{}}));
  CHECK(is_new({x, y, ops::var, ReduceOptions{}}));
  CHECK(!is_new({x, y, ops::var, ReduceOptions{.parameters = {{"correction", 1}}}}));
  CHECK(is_new({x, y, row, predicates::nonzero, {}}));
  CHECK(is_new({x, y, row, predicates::nonzero, {.indices = offsets}}));

  OpSource source{.state = {{"x"}}, .identity = "{0}", .combine = "return r;"};
  CHECK(is_new({x, y, Op(source), ScanOptions{}}));
  CHECK(!is_new({x, y, Op(source), ScanOptions{}}));
  source.domain = Domain::kInteger;
  CHECK(is_new({x, y, Op(source), ScanOptions{}}));
  source.name = "other";
  CHECK(is_new({x, y, Op(source), ScanOptions{}}));
}

TEST_CASE("a plan serves other addresses, whose overlap is still refused") {
  Buffer memory = to_device(std::vector<int>(24, 1));
  const auto at = [&](int first) {
    return View(static_cast<int*>(memory.data()) + first, i32, {8});
  };
  engine().scan(at(0), at(8), ops::sum);
  engine().scan(at(8), at(16), ops::sum);
  CHECK(to_host<int>(memory)[23] == 36);
  check_error([&] { engine().scan(at(0), at(4), ops::sum); }, ErrorCode::kInvalidArgument,
              "overlaps");
}

TEST_CASE("a Plan and its results outlast thousands of other calls' plans") {
  const Engine fresh({.device = device()});
  Array x = array_of(i32, {1, 2, 3});
  const Plan plan = fresh.plan_scan(x.view(), x.view(), ops::sum);
  for (int rows = 2; rows < 5000; ++rows) {
    const View other{nullptr, i32, {rows, 3}};
    static_cast<void>(fresh.plan_scan(other, other, ops::sum, {axis(1)}));
  }
  plan.launch(x.view(), x.view());
  fresh.scan(x.view(), x.view(), ops::sum);
  check_values(x, {1, 4, 10});
}

TEST_CASE("a repeated call reads the arrays as they are now, and counts as a hit") {
  const Engine fresh({.device = device()});
  Array x = blank(i32, {30'000});
  Array total = blank(i32, {});
  for (const int item : {1, 2, 3}) {
    x.assign(Values(30'000, item));
    fresh.reduce(x.view(), total.view(), ops::sum);
    check_values(total, {static_cast<Value>(30'000 * item)});
  }
  CHECK(fresh.stats().launches == 3);
  CHECK(fresh.stats().memory_hits == 2);
}

TEST_CASE("an operator is not taken for an earlier one with the same text") {
  Array x = array_of(i32, {1, 2, 3});
  Array total = blank(i32, {});
  for (const int scale : {2, 3, 5}) {
    const Op scaled({.state = {{"sum"}},
                     .identity = "{0}",
                     .combine = "return {l.sum + r.sum};",
                     .inputs = {{"x"}},
                     .load = "return {x * scale};",
                     .parameters = {{"scale", {}, scale}}});
    engine().reduce(x.view(), total.view(), scaled);
    check_values(total, {static_cast<Value>(6 * scale)});
  }
}

TEST_CASE("a repeated call is refused once its memory is out of reach") {
  struct Forgetful final : ForwardingBackend {
    Forgetful() : ForwardingBackend(runtime::make_emulator_backend({})) {}
    std::optional<std::string> out_of_reach(const Queue& /*queue*/, const void* /*data*/) override {
      return is_gone ? std::optional<std::string>("gone") : std::nullopt;
    }
    bool is_gone = false;
  };
  auto backend = std::make_unique<Forgetful>();
  Forgetful& memory = *backend;
  const Engine forgetful = engine_over(std::move(backend));
  std::array<std::int32_t, 3> items{1, 1, 1};
  const View x{items.data(), i32, {3}};
  forgetful.scan(x, x, ops::sum);
  memory.is_gone = true;
  check_error([&] { forgetful.scan(x, x, ops::sum); }, ErrorCode::kInvalidArgument, "is gone");
  CHECK((items == std::array{1, 2, 3}));
}

TEST_CASE("shapes that differ by small steps have different hashes") {
  std::set<std::uint64_t> hashes;
  detail::Call call;
  call.operands.resize(1);
  call.operands[0].kind = detail::Operand::Kind::kArray;
  for (std::int64_t rows = 1; rows <= 100; ++rows) {
    for (std::int64_t length = 128; length <= 12800; length += 128) {
      call.operands[0].shape = {rows, length};
      hashes.insert(hash_of(call));
    }
  }
  CHECK(hashes.size() == 10000);
}

TEST_CASE("threads may repeat the same calls at once") {
  const Engine fresh({.device = device()});
  Array x = array_of(i32, Values(100, 1));
  Array total = blank(i32, {});
  const View from = x.view();
  const View to = total.view();
  in_parallel(
      200, [&](std::size_t /*index*/) { fresh.reduce(from, to, ops::sum); }, 4);
  check_values(total, {100});
  CHECK(fresh.stats().launches == 200);
}

}  // namespace
}  // namespace warpfold::test
