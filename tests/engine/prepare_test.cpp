// Engine::prepare for a list, and what an engine does with its cache.
#include "tests/support/cases.h"
#include "tests/support/entries.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

Op named_alike(const std::string& combine) {
  return Op({.name = "mine", .state = {{"x"}}, .identity = "{0}", .combine = combine});
}

int prepared_total(const Engine& on, const Op& op) {
  Buffer x = to_device<int>({2, 3, 4}, on);
  on.scan(view_of(x, i32), view_of(x, i32), op);
  return to_host<int>(x)[2];
}

TEST_CASE("after a list is prepared, its calls find their kernels and scratch") {
  const Engine fresh({.device = device()});
  const Kernel store({.outputs = {{"x"}}, .body = "x[0] = 3;"});
  Buffer floats = to_device(std::vector<float>(100'000, 1), fresh);
  Buffer count = to_device<int>({0}, fresh);
  const View x = view_of(floats, f32);
  const View none{nullptr, f32, x.shape()};
  CallList list;
  {
    // The list may outlive all that it was given.
    const std::string name = "a name that is too long to be stored inside the string";
    list.add_scan(none, none, ops::sum);
    list.add_scan({nullptr, f32, {0}}, {nullptr, f32, {0}}, ops::sum);
    list.add_select(none, {}, {nullptr, i32, {1}}, predicates::nonzero);
    const std::string array = "x";
    list.add_loop(feedback_loop(), {{array, none}, {"wanted", 1}}, {.threads = 64});
    list.add_kernel(Kernel({.name = name, .outputs = {{"x"}}, .body = "x[0] = 3;"}),
                    {{array, none}}, {.blocks = 1});
  }
  CHECK(list.size() == 5);
  fresh.prepare(list);
  const EngineStats before = fresh.stats();
  CHECK(before.launches == 0);
  CHECK(before.misses + before.disk_hits == 4);

  fresh.scan(x, x, ops::sum);
  CHECK(to_host<float>(floats).back() == 100'000);
  fresh.select(x, {}, view_of(count, i32), predicates::nonzero);
  fresh.iterate_until(feedback_loop(), {{"x", x}, {"wanted", 1}}, unused, {.threads = 64});
  fresh.launch(store, {{"x", x}}, {.blocks = 1});
  CHECK(to_host<float>(floats)[0] == 3);
  CHECK(fresh.stats().memory_hits == before.memory_hits + 4);
  CHECK(fresh.stats().scratch_allocations == before.scratch_allocations);
}

TEST_CASE("a wrong call is refused when it is added, and a broken kernel spares the others") {
  const View x{nullptr, i32, {3}};
  CallList list;
  check_error(
      [&] {
        list.add_scan(x, {nullptr, i32, {4}}, ops::sum);
      },
      ErrorCode::kInvalidArgument, "shape");
  check_error([&] { list.add_loop(feedback_loop(), {}); }, ErrorCode::kInvalidArgument,
              "it needs 'x'");
  CHECK(list.size() == 0);
  list.add_scan(x, x, named_alike("return {l.x + oops};"));
  list.add_scan(x, x, ops::sum);
  const Engine fresh({.device = device()});
  check_error([&] { fresh.prepare(list, {.threads = -1}); }, ErrorCode::kInvalidArgument,
              "threads is -1");
  check_error([&] { fresh.prepare(list, {.threads = 1}); }, ErrorCode::kCompileFailed,
              "combine, line 1");
  CHECK(prepared_total(fresh, ops::sum) == 9);
  CHECK(fresh.stats().memory_hits == 1);
}

TEST_CASE_FIXTURE(TemporaryCache, "one name with two bodies is two kernels, on disk too") {
  for (const std::uint64_t compiles : {2, 0}) {
    const Engine fresh({.device = device(), .cache = {.directory = cache.directory()}});
    CHECK(prepared_total(fresh, named_alike("return {l.x + r.x};")) == 9);
    CHECK(prepared_total(fresh, Op({.name = "mine",
                                    .state = {{"x"}},
                                    .identity = "{1}",
                                    .combine = "return {l.x * r.x};"})) == 24);
    CHECK(fresh.stats().compiles == compiles);
    CHECK(fresh.stats().disk_hits == 2 - compiles);
  }
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "a syntax error is reported each time, and nothing is launched or stored") {
  const Engine fresh({.device = device(), .cache = {.directory = cache.directory()}});
  for (int time = 0; time < 3; ++time) {
    check_error([&] { prepared_total(fresh, named_alike("return {l.x + };")); },
                ErrorCode::kCompileFailed, "expected");
  }
  CHECK((fresh.stats().launches == 0 && names().empty()));
  CHECK(prepared_total(fresh, ops::sum) == 9);
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "a cached binary that the real device refuses is compiled again") {
  const auto fresh = [&] {
    return Engine({.device = device(), .cache = {.directory = cache.directory()}});
  };
  prepared_total(fresh(), ops::sum);
  runtime::Entry entry = cache.find(cache.survey().at(0).key).value_or(runtime::Entry{});
  entry.binary.code = std::string(1000, 'x');
  cache.store(entry);
  const Engine second = fresh();
  CHECK(prepared_total(second, ops::sum) == 9);
  CHECK(second.stats().compiles == 1);
  CHECK(cache.find(entry.key).value_or(entry).binary.code != entry.binary.code);
}

}  // namespace
}  // namespace warpfold::test
