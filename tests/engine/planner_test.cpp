// The planner alone, with no device.
#include "engine/plan/planner.h"

#include <map>
#include <set>

#include "tests/support/cases.h"
#include "tests/support/planning.h"

namespace warpfold::test {
namespace {

using detail::RowClass;
using detail::Schedule;

Schedule plan(bool is_scan, DType input, DType output, std::int64_t rows, std::int64_t length,
              const runtime::DeviceProperties& on = kH100) {
  const View x{nullptr, input, {rows, length}};
  const View y{nullptr, output, is_scan ? x.shape() : Dims{rows}};
  return is_scan ? schedule_of(Invocation(x, y, ops::sum, ScanOptions{.over = axis(1)}), on)
                 : schedule_of(Invocation(x, y, ops::sum, ReduceOptions{.over = axis(1)}), on);
}

auto grouping_of(const Schedule& schedule) {
  const device::Arguments& arguments = schedule.arguments;
  return std::tuple(schedule.spec.row_class, schedule.spec.pack, arguments.piece,
                    schedule.spec.row_class < RowClass::kBlock ? arguments.short_rows.lane_bits
                                                               : arguments.long_rows.rounds);
}

// Calls `holds(is_scan, input, output, length)` for each width of type and many lengths.
template <class Property>
void check_everywhere(Property holds) {
  std::string failure;
  for (const bool is_scan : {true, false}) {
    for (const DType input : {u8, u16, u32, u64}) {
      for (const DType output : {u8, u16, u32, u64}) {
        for (std::int64_t length = 1; length < 1LL << 36; length += 1 + length / 200) {
          if (holds(is_scan, input, output, length) || !failure.empty()) continue;
          failure = std::string(is_scan ? "scan " : "reduce ") + std::string(name_of(input)) +
                    " to " + std::string(name_of(output)) + " of " + std::to_string(length);
        }
      }
    }
  }
  CHECK_MESSAGE(failure.empty(), failure);
}

TEST_CASE("each class of row is reached") {
  CHECK(plan(true, f32, f32, 1000, 1024).spec.row_class == RowClass::kLanes);
  CHECK(plan(true, f32, f32, 1000, 8192).spec.row_class == RowClass::kBlock);
  CHECK(plan(true, f32, f32, 1000, 8192).scratch_bytes == 0);
  CHECK(plan(true, f32, f32, 1, 1 << 20).spec.row_class == RowClass::kFewTiles);
  CHECK(plan(true, f32, f32, 1, 1 << 21).spec.row_class == RowClass::kLookBack);
}

TEST_CASE("an SM of sm_90 takes at most 12 blocks that each reduce a row") {
  runtime::DeviceProperties smaller = kH100;
  smaller.architecture = 86;
  CHECK(plan(false, f32, f32, 1000, 2560).shared_bytes >= 18 << 10);
  CHECK(plan(false, f32, f32, 1000, 2560, smaller).shared_bytes < 12 << 10);
}

TEST_CASE("a training run's lengths need few kernels") {
  for (const DType type : {f32, bf16}) {
    std::set<std::string> sums;
    std::set<std::string> recurrences;
    const auto add = [](std::set<std::string>& keys, const Invocation& made) {
      for (const detail::Blueprint& kernel : detail::kernels_of(made.call))
        keys.insert(kernel.key());
    };
    for (std::int64_t length = 16; length <= 16384; length += 1 + length / 50) {
      const View x{nullptr, type, {8, 64, length}};
      const ScanOptions options{.over = axis(2)};
      add(sums, Invocation(x, x, ops::sum, options));
      add(recurrences, Invocation(Views{x, x}, x, ops::recurrence, options));
      add(recurrences, Invocation(GradientArrays{{x, x}, x, x, {x, x}}, ops::recurrence, options));
    }
    CHECK(sums.size() <= 4);
    CHECK(recurrences.size() <= 8);
  }
}

TEST_CASE("grouping depends on neither the device nor the number of rows") {
  check_everywhere([](bool is_scan, DType input, DType output, std::int64_t length) {
    return grouping_of(plan(is_scan, input, output, 1, length, {75, 4 << 20})) ==
           grouping_of(plan(is_scan, input, output, kMaxItems / length, length));
  });
}

TEST_CASE("the threads cover each row, in the shared memory that every GPU grants") {
  check_everywhere([](bool is_scan, DType input, DType output, std::int64_t length) {
    const Schedule schedule = plan(is_scan, input, output, kMaxItems / length, length);
    const device::Arguments& arguments = schedule.arguments;
    const std::uint64_t pieces = schedule.spec.row_class < RowClass::kBlock
                                     ? 1U << arguments.short_rows.lane_bits
                                     : std::uint64_t{device::kThreads} *
                                           arguments.long_rows.rounds *
                                           std::max(1U, arguments.tiles_per_row);
    return pieces * arguments.piece >= arguments.row_length &&
           arguments.piece % schedule.spec.pack == 0 && schedule.shared_bytes <= 48 << 10;
  });
}

TEST_CASE("any item and state fit in shared memory, in every arrangement") {
  std::mt19937_64 random(4);
  const auto any_size = [&] {
    return static_cast<std::int64_t>(1 + random() % (1ULL << random() % 13));
  };
  std::uint32_t most = 0;
  for (int round = 0; round < 400; ++round) {
    OpSource source{.identity = "-", .combine = "-", .load = "-", .store = "-"};
    const auto add_fields = [&](std::vector<Field>& fields, std::size_t count) {
      while (fields.size() < count) fields.push_back({"f" + std::to_string(fields.size()), u64});
    };
    const auto any_count = [&] { return std::array<std::size_t, 4>{1, 2, 5, 16}[random() % 4]; };
    for (auto* fields : {&source.state, &source.inputs, &source.outputs})
      add_fields(*fields, any_count());
    const Op op(source);
    for (int sizes = 0; sizes < 100; ++sizes) {
      const Dims shape{any_size(), any_size(), any_size()};
      const auto views = [&](std::size_t count) {
        return std::vector(count,
                           View(nullptr, std::array{u8, u16, u32, u64}[random() % 4], shape));
      };
      const Partition over =
          std::array{axis(0),
                     axis(1),
                     axis(2),
                     segments({nullptr, i32, {any_size() + 1}}),
                     head_flags({nullptr, u8, shape}),
                     by_key({nullptr, complex128, shape}),
                     by_key({nullptr, complex128, shape}).along(1),
                     blocks(any_size()).along(2),
                     segments({nullptr, i32, {any_size() + 1}}).along(random() % 3)}[random() % 9];
      const Schedule schedule =
          schedule_of(Invocation(views(source.inputs.size()), views(source.outputs.size()), op,
                                 ScanOptions{.over = over}));
      most = std::max(most, schedule.shared_bytes);
    }
  }
  CHECK(most <= 48 << 10);
}

TEST_CASE("so does a stage on standby, beside its turn") {
  std::mt19937_64 random(5);
  const auto any_size = [&] {
    return static_cast<std::int64_t>(1 + random() % (2 << random() % 13));
  };
  const auto any_type = [&] { return std::array{f16, f32, f64}[random() % 3]; };
  std::uint32_t most = 0;
  for (int round = 0; round < 4000; ++round) {
    const Dims shape{any_size(), any_size(), any_size()};
    const auto view = [&] {
      return View(nullptr, round % 5 == 0 ? complex128 : any_type(), shape);
    };
    const Partition over =
        std::array{axis(0),
                   axis(1),
                   axis(2),
                   head_flags({nullptr, u8, shape}),
                   segments({nullptr, i32, {any_size() + 1}}),
                   segments({nullptr, i32, {any_size() + 1}}).along(1)}[random() % 6];
    const Invocation made(GradientArrays{{view(), view()}, view(), view(), {view(), view()}},
                          ops::recurrence, ScanOptions{.over = over});
    const detail::CallPlan plan(made.call, detail::Sequence(made.call), kH100, {});
    for (const detail::Stage& stage : plan.stages) most = std::max(most, stage.launch.shared_bytes);
  }
  CHECK(most <= 48 << 10);
}

TEST_CASE("a layout is taken in the order of its memory, where the order of items allows") {
  const View fortran{nullptr, f32, {300, 400, 500}, {1, 300, 120'000}};
  const auto operation = [](const Invocation& made) { return schedule_of(made).spec.operation; };
  CHECK(operation(Invocation(fortran, fortran, ops::sum, ScanOptions{.over = axis(0)}))
            .inputs[0]
            .form == detail::Form::kDense);
  CHECK(
      operation(Invocation(fortran, fortran, ops::sum, ScanOptions{.over = axis(2)})).arrangement ==
      detail::Arrangement::kColumns);
  const View one{nullptr, i64, {}};
  CHECK(operation(Invocation(fortran, one, ops::sum, ReduceOptions{})).item_dims == 1);
  CHECK(operation(Invocation(fortran, one, ops::argmax, ReduceOptions{})).item_dims == 3);
}

TEST_CASE("scratch is under a thousandth of a large input") {
  check_everywhere([](bool is_scan, DType input, DType output, std::int64_t length) {
    const Schedule schedule = plan(is_scan, input, output, (1 << 24) / length + 1, length);
    return 1000 * schedule.scratch_bytes < schedule.arguments.size * size_of(input);
  });
}

TEST_CASE("and under a twentieth of one that is scanned along a middle axis") {
  for (const Dims& shape : {Dims{8, 4096, 2048}, Dims{1, 4096, 2048}, Dims{3, 100'000, 64},
                            Dims{64, 700, 1000}, Dims{2, 1'000'000, 5}}) {
    for (const DType type : {bf16, f32, f64}) {
      const View x{nullptr, type, shape};
      const std::size_t bytes = shape[0] * shape[1] * shape[2] * size_of(type);
      const auto scratch = [&](const Views& inputs, const Views& outputs, const Op& op) {
        return schedule_of(Invocation(inputs, outputs, op, ScanOptions{.over = axis(1)}))
            .scratch_bytes;
      };
      CHECK(scratch({x, x}, x, ops::recurrence) < 2 * bytes / 20);
      CHECK(scratch(x, {x, View{nullptr, i64, shape}}, ops::max_with_index) < bytes / 20);
      CHECK(scratch(x, x, ops::prod) < bytes / 20);
    }
  }
}

TEST_CASE("short rows never have more than four lanes meet in a bank") {
  for (const DType type : {f32, f64}) {
    int worst = 0;
    for (std::size_t length = 1; length * size_of(type) <= detail::Tuning{}.short_row_bytes;
         ++length) {
      const Schedule schedule = plan(true, type, type, 1 << 20, static_cast<std::int64_t>(length));
      const std::size_t pack_bytes = schedule.spec.pack * size_of(type);
      const std::size_t lanes = std::size_t{1} << schedule.arguments.short_rows.lane_bits;
      std::map<std::size_t, int> hits;
      for (std::size_t lane = 0; lane < 128 / pack_bytes; ++lane) {
        const std::size_t first = lane / lanes * length + lane % lanes * schedule.arguments.piece;
        worst = std::max(worst, ++hits[first * size_of(type) % 128]);
      }
    }
    CHECK(worst <= 4);
  }
}

}  // namespace
}  // namespace warpfold::test
