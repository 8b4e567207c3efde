// Gives a job's pointers their C++ types.
#pragma once

#include <cuda_bf16.h>

#include <cstdint>
#include <stdexcept>

#include "benchmarks/device_data.h"

namespace warpfold::bench {

// The types that CUB is built for too.
template <class Visitor>
auto with_peer_types(const Job& job, Visitor visit) {
  const auto as = [&](auto input, auto output) {
    return visit(static_cast<decltype(input)*>(job.input),
                 static_cast<decltype(output)*>(job.output));
  };
  const auto is = [&](DType input, DType output) {
    return job.workload.input == input && job.workload.output == output;
  };
  if (is(f32, f32)) return as(float{}, float{});
  if (is(bf16, bf16)) return as(__nv_bfloat16{}, __nv_bfloat16{});
  if (is(u8, u8)) return as(std::uint8_t{}, std::uint8_t{});
  if (is(u64, u64)) return as(std::uint64_t{}, std::uint64_t{});
  if (is(u8, u64)) return as(std::uint8_t{}, std::uint64_t{});
  if (is(i32, i64)) return as(std::int32_t{}, std::int64_t{});
  throw std::logic_error("the benchmark has no kernels for the types of " + job.workload.id);
}

template <class Visitor>
auto with_types(const Job& job, Visitor visit) {
  const auto as = [&](auto item) {
    using T = decltype(item);
    return visit(static_cast<T*>(job.input), static_cast<T*>(job.output));
  };
  if (job.workload.output == f64) return as(double{});
  if (job.workload.input == i64) return as(std::uint64_t{});
  if (job.workload.output == i32) return as(std::int32_t{});
  return with_peer_types(job, visit);
}

}  // namespace warpfold::bench
