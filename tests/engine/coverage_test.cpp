// `warpfold cache warm --ops` must leave no contiguous call to compile.
#include "engine/cli/cache/coverage.h"

#include <fmt/ranges.h>

#include <random>
#include <set>

#include "engine/cli/default_types.h"
#include "tests/support/harness.h"
#include "tests/support/planning.h"

namespace warpfold::test {
namespace {

class Drawer {
 public:
  explicit Drawer(std::uint64_t seed) : random_(seed) {}

  bool coin() { return random_() % 2 == 0; }

  // Up to about 2^bits, and often a multiple of a power of two.
  std::int64_t extent(std::uint64_t bits) {
    const std::uint64_t magnitude = random_() % (bits + 1);
    return static_cast<std::int64_t>((1 + random_() % (1ULL << magnitude))
                                     << (coin() ? 0 : random_() % 3));
  }

  Dims shape() {
    std::vector<std::int64_t> extents(1 + random_() % kMaxRank);
    std::int64_t items = 1;
    for (std::int64_t& each : extents) {
      each = coin() ? 2 + static_cast<std::int64_t>(random_() % 3) : extent(random_() % 22);
      if (items * each > 1LL << 32) each = 2;
      items *= each;
    }
    if (random_() % 50 == 0) extents[0] = 0;
    return items < 1LL << 36 ? Dims(extents) : shape();
  }

  Partition partition(const Dims& shape, bool is_scan) {
    std::vector<std::size_t> some;
    switch (random_() % 8) {
      case 0: return {};
      case 1: return blocks(extent(20));
      case 2: return segments({nullptr, coin() ? i32 : i64, {1 + extent(12)}});
      case 3: return axis(random_() % shape.size());
      default:
        if (is_scan)
          return coin() ? head_flags({nullptr, boolean, shape}) : axis(random_() % shape.size());
        for (std::size_t each = 0; each < shape.size(); ++each) {
          if (coin()) some.push_back(each);
        }
        return axes(some);
    }
  }

 private:
  std::mt19937_64 random_;
};

void check_covered(const Op& op, const cli::TypePair& types, std::uint64_t seed) {
  std::set<std::string> covered;
  std::set<std::string> descriptions;
  for (const detail::WantedKernel& wanted : cli::covering_kernels({{op}, {types}}).kernels) {
    const runtime::Stub kernel = stub_of(wanted.kernel);
    covered.insert(kernel.text);
    descriptions.insert(kernel.description);
  }
  CHECK(descriptions.size() == covered.size());
  const OpSource& source = op.definition()->source;
  Drawer draw(seed);
  std::set<std::string> checked;
  for (int round = 0; round < 20'000; ++round) {
    const bool is_scan = round % 3 == 0;
    const Dims shape = draw.shape();
    const Partition over = draw.partition(shape, is_scan);
    const Views inputs(std::vector(source.inputs.size(), View(nullptr, types.input, shape)));
    Views outputs;
    while (outputs.size() < source.outputs.size()) {
      outputs.push_back(
          {nullptr,
           types.output.value_or(cli::default_output_type(op, outputs.size(), types.input)),
           is_scan ? shape : reduced_shape(shape, over)});
    }
    const ScanOptions scan{over, draw.coin(), draw.coin()};
    const ReduceOptions reduce{over};
    const Invocation made =
        is_scan ? Invocation(inputs, outputs, op, scan) : Invocation(inputs, outputs, op, reduce);
    std::vector<detail::Blueprint> kernels;
    try {
      kernels = kernels_of(made.call);
    } catch (const Error&) {
      continue;  // such as the argmax of nothing
    }
    if (kernels.empty() || !checked.insert(kernels[0].key()).second) continue;
    const runtime::Stub needed = stub_of(kernels[0]);
    CHECK_MESSAGE(
        covered.contains(needed.text),
        fmt::format("{} for shape ({}) over ({})", needed.description, fmt::join(shape, ", "),
                    fmt::join(over.parts().axes.value_or(Dims{}), ", ")));
  }
  CHECK(checked.size() > covered.size() * 3 / 4);
}

TEST_CASE("every kernel that random contiguous calls need is covered") {
  std::uint64_t seed = 0;
  check_covered(ops::sum, {f32}, ++seed);
  check_covered(ops::max, {u8}, ++seed);
  check_covered(ops::sum, {u8, i64}, ++seed);
  check_covered(ops::prod, {complex128}, ++seed);
  check_covered(ops::var, {bf16}, ++seed);
  check_covered(ops::argmax, {f64}, ++seed);
  check_covered(ops::max_with_index, {i16}, ++seed);
  check_covered(ops::recurrence, {f32}, ++seed);
}

TEST_CASE("an operator and a type that do not go together are reported") {
  const cli::CoveringKernels found =
      cli::covering_kernels({{ops::bit_and}, {{f32}, {i32}}, {"reduce"}, {"offsets"}});
  CHECK(found.kernels.size() == 2);
  REQUIRE(found.refusals.size() == 1);
  CHECK(contains(found.refusals[0], "and of f32"));
}

}  // namespace
}  // namespace warpfold::test
