// The names that an operator's source may use. That source is compiled in a namespace inside this
// one, so its own names hide these, and it sees no other part of the templates.
#pragma once

#include "convert.cuh"
#include "scaled.cuh"

// NOLINTBEGIN(misc-unused-using-decls)
namespace warpfold_operator {

using ::warpfold::device::i8, ::warpfold::device::i16, ::warpfold::device::i32,
    ::warpfold::device::i64, ::warpfold::device::u8, ::warpfold::device::u16,
    ::warpfold::device::u32, ::warpfold::device::u64, ::warpfold::device::f32,
    ::warpfold::device::f64, ::warpfold::device::complex64, ::warpfold::device::complex128,
    ::warpfold::device::Scaled;

using ::warpfold::device::add, ::warpfold::device::multiply, ::warpfold::device::minimum,
    ::warpfold::device::maximum, ::warpfold::device::lowest, ::warpfold::device::highest,
    ::warpfold::device::is_nan, ::warpfold::device::is_infinite, ::warpfold::device::convert,
    ::warpfold::device::fast_exp, ::warpfold::device::fast_exp2, ::warpfold::device::fast_log1p,
    ::warpfold::device::fast_sqrt, ::warpfold::device::fast_reciprocal;

}  // namespace warpfold_operator
// NOLINTEND(misc-unused-using-decls)
