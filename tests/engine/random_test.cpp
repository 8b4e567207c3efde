#include <cmath>

#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int times) { return below(times) == 0; }

  // As likely to be between 1 and 2 as between 1,000 and 2,000.
  std::int64_t up_to_bits(int bits) { return std::llround(std::exp2(below(bits * 4096) / 4096.0)); }

  DType type() { return kAllTypes[below(kAllTypes.size())]; }

 private:
  std::mt19937_64 random_;
};

Request random_operation(Dice& dice) {
  Request request;
  request.is_scan = !dice.one_in(3);
  request.input = dice.type();
  request.output = dice.one_in(2) ? dice.type() : request.input;
  if (dice.one_in(5)) request.accumulator = dice.type();
  const bool has_floats =
      is_real(request.input) || is_real(request.output) || is_real(accumulator_of(request));
  constexpr std::array kOps{"sum", "sum", "prod", "min", "max", "and", "or", "xor"};
  request.op = kOps[dice.below(has_floats ? 5 : 8)];
  request.exclusive = request.is_scan && dice.one_in(2);
  request.reverse = request.is_scan && dice.one_in(2);
  return request;
}

TEST_CASE("random types, operators, sizes, blocks, options and alignments") {
  Dice dice(2026);
  std::vector<Case> cases;
  // Several cases share an operation, and so its few kernels.
  for (int operation = 0; operation < (on_gpu() ? 120 : 40); ++operation) {
    Request request = random_operation(dice);
    const Engine* on = dice.one_in(4) ? &portable_engine() : &engine();
    for (int repeat = 0; repeat < 6; ++repeat) {
      request.block = dice.one_in(3) ? 0 : dice.up_to_bits(16);
      request.init = dice.one_in(2) ? std::optional<Value>(dice.below(2)) : std::nullopt;
      const bool fits_in_place =
          request.is_scan && size_of(request.input) == size_of(request.output);
      const Placement placement{dice.below(2) * dice.below(16), dice.below(2) * dice.below(16),
                                fits_in_place && dice.one_in(3)};
      const auto size = static_cast<std::size_t>(dice.up_to_bits(11) * (1 + dice.below(100)));
      cases.push_back({request, size, placement, on});
    }
  }
  check_cases(cases);
}

}  // namespace
}  // namespace warpfold::test
