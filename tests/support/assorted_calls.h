// A call of every kind, as a program might make them.
#pragma once

#include <warpfold/warpfold.h>

#include <vector>

namespace warpfold::test {

// Runs them all, and returns a number from the result of each.
std::vector<double> run_assorted_calls(const Engine& engine);

// What that returns. Each call has a kernel of its own.
inline const std::vector<double>& assorted_results() {
  static const std::vector<double> results{20'000, 19, 2, 11, -7};
  return results;
}

}  // namespace warpfold::test
