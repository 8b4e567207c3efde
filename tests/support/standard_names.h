// The body of a checked kernel, which both the emulator and NVRTC must accept.
#pragma once

namespace warpfold::test {

inline constexpr const char* kStandardNames = R"(
  static_assert(sizeof(exp10(1.0F)) == sizeof(float));
  const uint32_t seven = bytes[1];
  const float half = seven / 14.0F;
  EXPECT(max(half, 0) == 0.5F && min(half, 0) == 0 && max(int64_t{-1}, 2) == 2);
  EXPECT(__popc(seven) == 3 && __clz(seven) == 29 && __ffs(seven) == 1 && __brev(seven) >> 29 == 7);
  EXPECT(__int_as_float(__float_as_int(half)) == half && __float2int_rn(half) == 0);
  EXPECT(fabs(__expf(half) - exp(0.5)) < 1e-5 && fabs(lgammaf(seven) - log(720)) < 1e-5);
  EXPECT(isinf(INFINITY) && isnan(NAN) && half < FLT_MAX && UINT32_MAX > seven);
  EXPECT(fabs(erfinv(erf(half)) - half) < 1e-5 && fabs(rsqrt(half) - sqrt(2)) < 1e-5);
  const int lane = threadIdx.x;
  EXPECT(__shfl_sync(~0U, lane, 3, 8) == lane / 8 * 8 + 3 && __shfl_xor_sync(~0U, lane, 1) == (lane ^ 1));
  EXPECT(__shfl_down_sync(~0U, lane, 2) == (lane < 30 ? lane + 2 : lane));
  EXPECT(__shfl_up_sync(~0U, lane, 1, 4) == (lane % 4 == 0 ? lane : lane - 1));
  EXPECT(__ballot_sync(~0U, lane < 2) == 3 && __any_sync(~0U, lane == 5) && !__all_sync(~0U, lane));
  auto* sum = reinterpret_cast<unsigned long long*>(work.data());
  atomicAdd(sum, 2);
  __threadfence();
  __syncwarp();
  EXPECT(__syncthreads_count(lane < 9) == 9 && __syncthreads_or(lane == 1) && *sum == 64);
  EXPECT(pow(half, 2) == 0.25 && abs(-half) == half && fma(half, 2, 1) == 2);
)";

}  // namespace warpfold::test
