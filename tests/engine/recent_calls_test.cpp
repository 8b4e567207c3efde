// A call that repeats a recent one skips its checks, so no other call may be taken for it.
#include "engine/recent_calls.h"

#include <set>
#include <utility>

#include "runtime/emulator/emulator_backend.h"
#include "tests/support/arrays.h"
#include "tests/support/forwarding_backend.h"

namespace warpfold::test {
namespace {

using detail::CallKey;

TEST_CASE("calls that differ in any one thing have different keys") {
  std::array<float, 64> memory{};
  float* const data = memory.data();
  const View x{data, f32, {2, 3}};
  const View y{data + 8, f32, {2, 3}};
  const View row{data + 16, f32, {2}};
  const View offsets{data + 24, i32, {3}};
  std::set<std::vector<std::uint64_t>> keys;
  const auto is_new = [&](const detail::Request& request) {
    const CallKey key(request);
    return key.is_usable() && keys.emplace(key.words().begin(), key.words().end()).second;
  };
  const auto is_new_scan = [&](const Views& from, const Views& to, const ScanOptions& options) {
    return is_new(detail::scan_request(from, to, ops::sum, options));
  };

  CHECK(is_new_scan(x, y, {}));
  CHECK(!is_new_scan(x, y, {}));
  for (const View& other :
       {View{data + 1, f32, {2, 3}}, View{data, i32, {2, 3}}, View{data, f32, {3, 2}},
        View{data, f32, {2, 3, 1}}, View{data, f32, {2, 3}, {3, 1}},
        View{data, f32, {2, 3}, {1, 2}}, View{data, f32, {2}, {3}},
        View{std::as_const(memory).data(), f32, {2, 3}}, View(unused)}) {
    CHECK(is_new_scan(other, y, {}));
    CHECK(is_new_scan(y, other, {}));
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
  for (const Scratch scratch : {Scratch{}, Scratch{data, 0}, Scratch{data, 16}}) {
    CHECK(is_new_scan(x, y, {.scratch = scratch}));
  }
  CHECK(is_new(detail::scan_request(x, y, ops::prod, {})));
  CHECK(is_new(detail::reduce_request(x, y, ops::sum, {})));
  CHECK(is_new(detail::select_request(x, y, row, predicates::nonzero, {})));
  CHECK(is_new(detail::select_request(x, y, row, predicates::nonzero, {.indices = offsets})));
}

TEST_CASE("a call has no key if the key would not say all about it") {
  const View x{nullptr, f32, {2, 2, 2, 2, 2, 2, 2, 2}, {1, 1, 1, 1, 1, 1, 1, 1}};
  const auto has_key = [&](const Views& from, const ScanOptions& options) {
    return CallKey(detail::scan_request(from, x, ops::sum, options)).is_usable();
  };
  CHECK(has_key(x, {}));
  CHECK(!has_key({x, x}, {}));
  CHECK(!has_key(x, {.init = 1}));
  CHECK(!has_key(x, {.parameters = {{"scale", 1}}}));
  CHECK(!has_key({nullptr, f32, {2}}, {.over = segments({nullptr, i32, {2}}, {.check = true})}));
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
