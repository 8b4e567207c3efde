// Runs a request on an engine, and compares it with the reference.
#pragma once

#include <random>

#include "tests/support/harness.h"
#include "tests/support/reference.h"

namespace warpfold::test {

// Offsets are in items from a 256-byte boundary. The input ends where its allocation does, so that
// a memory checker sees any read past it.
struct Placement {
  int input_offset = 0;
  int output_offset = 0;
  bool in_place = false;
};

// Knows kAffine too.
Op op_named(std::string_view name);

// The output's bytes. Throws if the input, or the memory around the output, was changed.
std::string run_bytes(const Request& request, std::string_view input,
                      const Placement& placement = {}, const Engine& on = engine());

Values run(const Request& request, const Values& input, const Placement& placement = {},
           const Engine& on = engine());

// These throw, naming the first difference.
void require_same(std::string_view what, const Values& got, const Values& expected);
void require_same(const Request& request, const Values& got, const Values& expected);

// Runs the request, and checks it against values that are written out.
void check_gives(const Request& request, const Values& input, const Values& expected,
                 const Placement& placement = {});

// Random items whose results are the same in any grouping, and change often along a row.
Values exact_input(const Request& request, std::size_t size, std::mt19937_64& random);

// Random floats of mixed sign and magnitude, whose sums depend on the grouping.
std::string rough_input(DType type, std::size_t size, std::uint64_t seed);

struct Case {
  Request request;
  std::size_t size = 0;
  Placement placement = {};
  const Engine* on = &engine();
};

// Checks each against the reference, on seeded random input.
void check_cases(const std::vector<Case>& cases);

}  // namespace warpfold::test
