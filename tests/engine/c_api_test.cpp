// The C API. tests/consumer/ calls it from C.
#include <warpfold/c_api.h>

#include <thread>

#include "tests/support/arrays.h"

namespace warpfold::test {
namespace {

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

template <class Struct>
Struct sized() {
  Struct made{};
  made.size = sizeof(Struct);
  return made;
}

Owned<wf_engine> c_engine(wf_engine_options options = sized<wf_engine_options>()) {
  options.device = on_gpu() ? nullptr : "emulator";
  wf_engine* made = nullptr;
  REQUIRE(wf_engine_create(&options, &made) == WF_OK);
  return {made, wf_engine_destroy};
}

Owned<wf_op> named_op(const char* name) {
  wf_op* made = nullptr;
  REQUIRE(wf_op_create_named(name, &made) == WF_OK);
  return {made, wf_op_destroy};
}

wf_view line(Array& array, wf_dtype type, const std::int64_t& length) {
  return {const_cast<void*>(array.view().data()), type, 1, &length, nullptr};
}

wf_value integer(std::int64_t value) { return {WF_VALUE_INT, value, 0, 0, {}}; }
wf_value of_view(const wf_view& view) { return {WF_VALUE_VIEW, 0, 0, 0, view}; }

void check_failure(wf_status status, wf_status wanted, std::string_view text) {
  CHECK(status == wanted);
  CHECK_MESSAGE(contains(wf_last_error(), text), std::string(wf_last_error()));
}

constexpr std::int64_t kTwo = 2;
constexpr std::int64_t kThree = 3;
constexpr std::int64_t kFive = 5;

TEST_CASE("the C constants have the C++ ones' values") {
  CHECK(WF_BOOL == 1 + static_cast<int>(boolean));
  CHECK(WF_BF16 == 1 + static_cast<int>(bf16));
  CHECK(WF_COMPLEX128 == 1 + static_cast<int>(complex128));
  CHECK(WF_DEVICE_ERROR == static_cast<int>(ErrorCode::kDevice));
  CHECK(WF_TRANSPORT_ERROR == static_cast<int>(ErrorCode::kTransport));
  CHECK(std::string_view(wf_version()) == WF_VERSION);
}

TEST_CASE("the structs that cannot grow keep their sizes, and the others their first fields") {
  CHECK(sizeof(wf_view) == 32);
  CHECK(sizeof(wf_argument) == 72);
  CHECK(sizeof(wf_field) == 80);
  CHECK(offsetof(wf_engine_options, deallocate) == 56);
  CHECK(offsetof(wf_op_source, exact) == 166);
  CHECK(offsetof(wf_options, scratch_bytes) == 152);
  CHECK(offsetof(wf_loop_source, helpers) == 184);
  CHECK(offsetof(wf_loop_options, scratch_bytes) == 48);
}

TEST_CASE("a scan and a reduce from C take every option") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  Array x = array_of(i32, {1, 2, 3, 4, 5});
  Array y = blank(i32, {5});
  Array totals = blank(i32, {2});
  Array offsets = array_of(i64, {0, 1, 5});
  const wf_view input = line(x, WF_I32, kFive);
  const wf_view output = line(y, WF_I32, kFive);
  const wf_view total = line(totals, WF_I32, kTwo);
  REQUIRE(wf_scan(engine.get(), &input, 1, &output, 1, sum.get(), nullptr) == WF_OK);
  check_values(y, {1, 3, 6, 10, 15});

  auto options = sized<wf_options>();
  const wf_value ten = integer(10);
  options.over = WF_OVER_SEGMENTS;
  options.boundaries = line(offsets, WF_I64, kThree);
  options.init = &ten;
  options.init_count = 1;
  REQUIRE(wf_reduce(engine.get(), &input, 1, &total, 1, sum.get(), &options) == WF_OK);
  check_values(totals, {11, 24});

  options.over = WF_OVER_BLOCKS;
  options.block_size = 3;
  options.exclusive = options.reverse = 1;
  options.totals = &total;
  options.total_count = 1;
  std::size_t scratch_bytes = 1;
  REQUIRE(wf_prepare_scan(engine.get(), &input, 1, &output, 1, sum.get(), &options,
                          &scratch_bytes) == WF_OK);
  CHECK(scratch_bytes == 0);
  REQUIRE(wf_scan(engine.get(), &input, 1, &output, 1, sum.get(), &options) == WF_OK);
  REQUIRE(wf_synchronize(engine.get(), nullptr) == WF_OK);
  check_values(y, {15, 13, 10, 15, 10});
  check_values(totals, {16, 19});
  check_failure(wf_reduce(engine.get(), &input, 1, &total, 1, sum.get(), &options),
                WF_INVALID_ARGUMENT, "are a scan's");
}

TEST_CASE("an operator from C, with the host's logger and allocator") {
  struct Host {
    std::string log;
    Buffer memory;
    int returned = 0;
  } host;
  auto hosted = sized<wf_engine_options>();
  hosted.context = &host;
  hosted.log = [](void* to, std::int32_t, const char* text) {
    static_cast<Host*>(to)->log += text;
  };
  hosted.allocate = [](void* to, std::size_t bytes, void*) {
    return (static_cast<Host*>(to)->memory = test::engine().allocate(bytes)).data();
  };
  hosted.deallocate = [](void* to, void*, std::size_t, void*) {
    ++static_cast<Host*>(to)->returned;
  };
  const auto engine = c_engine(hosted);

  const wf_field state{"x", WF_NO_TYPE, {}};
  const wf_field gain{"gain", WF_NO_TYPE, integer(1)};
  auto source = sized<wf_op_source>();
  source.name = "scaled";
  source.state = {&state, 1};
  source.identity = "{0}";
  source.combine = "return {l.x + r.x};";
  source.load = "return {x * gain};";
  source.parameters = {&gain, 1};
  wf_op* made = nullptr;
  REQUIRE(wf_op_create(&source, &made) == WF_OK);
  const Owned<wf_op> op(made, wf_op_destroy);

  const std::int64_t length = 100'000;
  Array x = array_of(i32, Values(length, 1));
  Array y = blank(i32, {});
  const wf_view input = line(x, WF_I32, length);
  const wf_view output{const_cast<void*>(y.view().data()), WF_I32, 0, nullptr, nullptr};
  const wf_argument three{"gain", integer(3)};
  auto options = sized<wf_options>();
  options.parameters = &three;
  options.parameter_count = 1;
  REQUIRE(wf_reduce(engine.get(), &input, 1, &output, 1, op.get(), &options) == WF_OK);
  check_values(y, {300'000});
  CHECK(contains(host.log, "scaled"));
  CHECK(host.returned == 1);
}

TEST_CASE("a loop from C") {
  const auto engine = c_engine();
  const wf_field array{"x", WF_NO_TYPE, {}};
  const wf_field divisor{"kDivisor", WF_NO_TYPE, integer(2)};
  const wf_reduction left{"left", nullptr, WF_I64};
  const wf_step step{nullptr,
                     "for (i64 i : this_grid().strided(x.size())) left.add(x[i] /= kDivisor);"};
  auto source = sized<wf_loop_source>();
  source.outputs = {&array, 1};
  source.constants = {&divisor, 1};
  source.reductions = &left;
  source.reduction_count = 1;
  source.steps = &step;
  source.step_count = 1;
  source.condition = "return left.total() == 0;";
  wf_loop* made = nullptr;
  REQUIRE(wf_loop_create(&source, &made) == WF_OK);
  const Owned<wf_loop> loop(made, wf_loop_destroy);

  Array x = array_of(i32, {3, 1024, 9});
  Array ending = blank(i64, {2});
  const wf_argument argument{"x", of_view(line(x, WF_I32, kThree))};
  const wf_view status = line(ending, WF_I64, kTwo);
  auto options = sized<wf_loop_options>();
  options.blocks = 2;
  options.threads = 32;
  std::size_t scratch_bytes = 0;
  REQUIRE(wf_prepare_loop(engine.get(), made, &argument, 1, &options, &scratch_bytes) == WF_OK);
  CHECK(scratch_bytes > 0);
  for (const auto& [cap, wanted, converges] : {std::tuple{4, 4, 0}, {100, 7, 1}}) {
    std::int64_t rounds = 0;
    std::int32_t converged = -1;
    REQUIRE(wf_iterate_until(engine.get(), made, &argument, 1, cap, &status, &options) == WF_OK);
    REQUIRE(wf_fetch_status(engine.get(), &status, nullptr, &rounds, &converged) == WF_OK);
    CHECK(rounds == wanted);
    CHECK(converged == converges);
  }
}

TEST_CASE("what is wrong in a C call is a status, and a message of the thread's own") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  Array x = array_of(i32, {1, 2});
  const wf_view good = line(x, WF_I32, kTwo);
  const auto refused = [&](const wf_view& view, const wf_options* options, std::string_view text,
                           wf_status status = WF_INVALID_ARGUMENT) {
    check_failure(wf_scan(engine.get(), &view, 1, &good, 1, sum.get(), options), status, text);
  };
  refused({good.data, 99, 1, &kTwo, nullptr}, nullptr, "inputs has the type 99");
  refused({good.data, WF_NO_TYPE, 1, &kTwo, nullptr}, nullptr, "inputs has no type");
  refused({good.data, WF_I32, -1, &kTwo, nullptr}, nullptr, "has -1 dimensions");
  refused({good.data, WF_I32, 1, nullptr, nullptr}, nullptr, "but no shape");
  check_failure(wf_scan(nullptr, &good, 1, &good, 1, sum.get(), nullptr), WF_INVALID_ARGUMENT,
                "engine is null");
  check_failure(wf_scan(engine.get(), nullptr, 1, &good, 1, sum.get(), nullptr),
                WF_INVALID_ARGUMENT, "inputs is null");

  struct {
    wf_options known;
    std::int64_t added;
  } later{};
  refused(good, &later.known, "options.size is 0");
  later.known.size = sizeof(later);
  CHECK(wf_scan(engine.get(), &good, 1, &good, 1, sum.get(), &later.known) == WF_OK);
  later.known.block_size = 2;
  refused(good, &later.known, "but no `over`");
  later.added = 1;
  refused(good, &later.known, "newer than", WF_UNSUPPORTED);

  wf_op* op = sum.get();
  check_failure(wf_op_create_named("summ", &op), WF_INVALID_ARGUMENT, "unknown operator 'summ'");
  CHECK(op == nullptr);
  std::thread([] { CHECK(std::string_view(wf_last_error()).empty()); }).join();
}

}  // namespace
}  // namespace warpfold::test
