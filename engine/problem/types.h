// The types that a request computes in, and host values in those types.
#pragma once

#include "engine/problem/problem.h"

namespace warpfold::detail {

// What the domain takes instead, such as "floats", or nothing if it takes `type`.
std::string_view domain_needs(Domain domain, DType type, bool is_accumulator);

// Throws if the operator cannot take the arrays' types.
DType choose_accumulator(const Request& request);

// As among the arrays on one side of a call.
DType widest_of(std::span<const DType> types);

// Op::output_types.
std::vector<DType> usual_output_types(const OpDefinition& op, std::span<const DType> inputs);

// CuPy and JAX follow NumPy. PyTorch has no unsigned results.
enum class Convention { kNumPy, kPyTorch };

// The types of results that a front end is not told. They are the usual ones, except that sums and
// products of integers and bools have 64 bits.
std::vector<DType> default_output_types(const OpDefinition& op, std::span<const DType> inputs,
                                        Convention convention);

// The host cannot see a seed on the device, so an integer type must hold every value of `from`.
void check_seed_type(std::string_view call, const Role& role, DType from, DType to);

// Throws unless `type` is an integer type that holds `highest`.
void check_holds(std::string_view call, const Role& role, DType type, std::uint64_t highest);

// Throws if `type` cannot hold the value. `what` is "init", or a parameter's name.
ValueBits encode_value(std::string_view call, std::string_view what, const Scalar& value,
                       DType type);

// In the order of the operator's parameters. Throws for a name that is wrong or missing.
void encode_parameters(const Request& request, DType accumulator, SmallList<ValueBits>& values);

}  // namespace warpfold::detail
