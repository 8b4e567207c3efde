// The C API's structs, as programs of earlier and later releases lay them out.
// tests/fixtures/c_api_0.1/ has a whole program of the first release.
#include <array>
#include <cstring>

#include "tests/support/c_api.h"

namespace warpfold::test::c {
namespace {

// A struct as a later release might declare it.
template <class Struct>
struct Longer {
  Longer() { known.size = sizeof(Longer); }

  Struct known{};
  std::int64_t added = 0;
};

// Leaves what an older program would have after its shorter struct: any bytes at all.
template <class Struct>
void shorten(Struct& whole, std::size_t size) {
  whole.size = size;
  std::memset(reinterpret_cast<char*>(&whole) + size, 0xff, sizeof(Struct) - size);
}

template <class... Structs>
constexpr bool kHaveNoPadding = (std::has_unique_object_representations_v<Structs> && ...);

TEST_CASE("the structs with no size keep their sizes, and the others their first fields") {
  CHECK(sizeof(wf_view) == 32);
  CHECK(sizeof(wf_argument) == 72);
  CHECK(sizeof(wf_field) == 80);
  CHECK(sizeof(wf_step) == 16);
  CHECK(sizeof(wf_reduction) == 24);
  CHECK(offsetof(wf_engine_options, deallocate) == 56);
  CHECK(offsetof(wf_op_source, exact) == 166);
  CHECK(offsetof(wf_options, scratch_bytes) == 152);
  CHECK(offsetof(wf_loop_source, helpers) == 184);
  CHECK(offsetof(wf_loop_options, scratch_bytes) == 48);
}

TEST_CASE("no struct has padding that a later member could land in") {
  CHECK(kHaveNoPadding<wf_engine_options, wf_op_source, wf_predicate_source, wf_kernel_source,
                       wf_loop_source, wf_detail, wf_select_options, wf_gradient_arrays, wf_shards,
                       wf_kernel_options, wf_loop_options, wf_launch_options, wf_grid_plan,
                       wf_prepare_options>);
}

TEST_CASE("nothing is read past the end of a shorter struct") {
  auto options = sized<wf_engine_options>();
  shorten(options, 64);
  CHECK(stats_of(c_engine(options)).launches == 0);

  const wf_field state{"x", WF_NO_TYPE, {}};
  auto source = sized<wf_op_source>();
  source.name = "older";
  source.state = {&state, 1};
  source.identity = "{0}";
  source.combine = "return {l.x + r.x};";
  shorten(source, 168);
  CHECK(std::string_view(wf_op_name(own(wf_op_destroy, wf_op_create, &source).get())) == "older");

  wf_op* none = nullptr;
  for (const std::size_t size : {0, 160, 172, 1 << 20}) {
    source.size = size;
    check_refused(wf_op_create(&source, &none), "source.size is " + std::to_string(size));
  }
}

TEST_CASE("a longer struct is taken unless it sets a later member") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  Array x = array_of(i32, {1, 2, 3, 4, 5});
  const wf_view view = line(x, WF_I32, kFive);
  Longer<wf_options> options;
  REQUIRE_OK(wf_scan(engine.get(), &view, 1, &view, 1, sum.get(), &options.known));
  options.added = 1;
  check_failure(wf_scan(engine.get(), &view, 1, &view, 1, sum.get(), &options.known),
                WF_UNSUPPORTED, "newer than");
  check_values(x, {1, 3, 6, 10, 15});

  Longer<wf_stats> stats;
  stats.added = 7;
  REQUIRE_OK(wf_engine_stats(engine.get(), &stats.known));
  CHECK(stats.known.size == sizeof(stats));
  CHECK(stats.known.launches == 1);
  CHECK(stats.added == 0);
  stats.known.size = 8;
  check_refused(wf_engine_stats(engine.get(), &stats.known), "stats.size is 8");
}

TEST_CASE("fields, steps and reductions grow through their details") {
  const wf_field state{"m", WF_F32, {}};
  const wf_step step{"only", "left.add(m);"};
  const wf_reduction left{"left", nullptr, WF_F32};
  std::array<Longer<wf_detail>, 3> details;
  details[0].known.of = &step;
  details[1].known.of = &left;
  details[2].known.of = &state;
  auto source = sized<wf_loop_source>();
  source.state = {&state, 1};
  source.steps = &step;
  source.reductions = &left;
  source.step_count = source.reduction_count = 1;
  source.condition = "return left.total() == 0;";
  source.details = &details[0].known;
  source.detail_count = details.size();
  const auto create = [&] {
    wf_loop* loop = nullptr;
    const wf_status status = wf_loop_create(&source, &loop);
    wf_loop_destroy(loop);
    return status;
  };
  REQUIRE_OK(create());

  wf_detail& last = details[2].known;
  last.of = &source;
  check_refused(create(), "`of` is no field, step or reduction");
  last.of = &step;
  check_refused(create(), "details[2] is of the same item");
  details[2].added = 1;
  check_failure(create(), WF_UNSUPPORTED, "newer than");
  last.size = sizeof(wf_detail);
  check_refused(create(), "details[2].size is 32, but the first one's is 40");
  details[0].known.size = 8;
  check_refused(create(), "detail.size is 8");
}

}  // namespace
}  // namespace warpfold::test::c
