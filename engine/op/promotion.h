// The types that an operator takes, and those that it gives for inputs of several.
#pragma once

#include "engine/op/definition.h"

namespace warpfold::detail {

// What the domain takes instead, such as "floats", or nothing if it takes `type`.
std::string_view domain_needs(Domain domain, DType type, bool is_accumulator);

// `b` wins a tie.
DType wider_of(DType a, DType b);

// Among arrays on one side of a call no order counts. A float always wins, and a signed and an
// unsigned type give a signed one that holds both, if there is one.
void widen(std::optional<DType>& widest, DType type);

// Op::output_types.
std::vector<DType> usual_output_types(const OpDefinition& op, std::span<const DType> inputs);

// CuPy and JAX follow NumPy. PyTorch has no unsigned results.
enum class Convention { kNumPy, kPyTorch };

// The types of results that a front end is not told. They are the usual ones, except that sums and
// products of integers and bools have 64 bits.
std::vector<DType> default_output_types(const OpDefinition& op, std::span<const DType> inputs,
                                        Convention convention);

}  // namespace warpfold::detail
