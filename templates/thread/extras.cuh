// The part of the thread layer that only users' code needs. It is apart from thread.cuh because
// every line that a scan includes adds to the time of its first call.
#pragma once

#include "arithmetic.cuh"
#include "thread/dim3.cuh"

namespace warpfold::device {

inline constexpr Dim3 kBlockShape{WF_BLOCK_SHAPE};
inline constexpr u32 kBlockThreads = volume(kBlockShape);

// Keeps an argument out of the deduction of `T`, so that `atomic_add(&wide, 1)` compiles.
template <class T>
struct Undeduced {
  using Type = T;
};

template <class T>
using Given = typename Undeduced<T>::Type;

}  // namespace warpfold::device

#ifdef __CUDACC__
#include "thread/cuda_extras.cuh"
#else
#include "thread/emulated_extras.cuh"
#endif

// An object in shared memory. Each use of the macro is one, as each __shared__ variable is.
#define WF_SHARED(...) (::warpfold::device::shared_object<__VA_ARGS__, true>([] {}))
