// Serial models of the operators that scenarios use, a row at a time.
#pragma once

#include <random>

#include "tests/support/scenario.h"

namespace warpfold::test {

inline constexpr std::uint32_t kMixerSalt = 0x9e3779b9;

struct Model {
  explicit Model(const Request& given);

  // One list of `size` items for each input.
  [[nodiscard]] std::vector<Values> random_inputs(std::size_t size, std::mt19937_64& random) const;
  [[nodiscard]] Values random_seed(std::mt19937_64& random) const;

  struct Row {
    std::vector<Values> scanned;  // by output
    Values totals;
  };

  // `seed` is empty, or has a value for each seed.
  [[nodiscard]] Row run(const std::vector<Values>& items, const Values& seed,
                        std::int64_t first_index) const;

  Request request;
  Op op;
  std::vector<DType> inputs;
  std::vector<DType> outputs;
  std::vector<DType> seeds;
  Arguments parameters;
};

}  // namespace warpfold::test
