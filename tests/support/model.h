// The operators that scenarios use, with their types and random inputs.
#pragma once

#include <random>

#include "tests/support/scenario.h"

namespace warpfold::test {

struct Model {
  explicit Model(const Request& given);

  // One list of `size` items for each input.
  [[nodiscard]] std::vector<Values> random_inputs(std::size_t size, std::mt19937_64& random) const;
  [[nodiscard]] Values random_seed(std::mt19937_64& random) const;

  Request request;
  Op op;
  std::vector<DType> inputs;
  std::vector<DType> outputs;
  std::vector<DType> seeds;
  Arguments parameters;
};

}  // namespace warpfold::test
