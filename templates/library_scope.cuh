// The device library: the names that a loop's or a kernel's source may use, beside an operator's.
// That source is compiled in a namespace inside this one. docs/device-library.md describes them.
// A name that CUDA has would hide CUDA's, so only cuda_names.cuh gives those.
#pragma once

#include "array.cuh"
#include "cuda_names.cuh"
#include "groups/async_copy.cuh"
#include "groups/cluster.cuh"
#include "groups/grid.cuh"
#include "operator_scope.cuh"
#include "standard_names.cuh"
#include "stored.cuh"
#include "teams.cuh"

// NOLINTBEGIN(misc-unused-using-decls, misc-unused-alias-decls, bugprone-reserved-identifier)
namespace warpfold_operator {

namespace _Device = ::warpfold::device;

namespace library {

namespace ops = _Device::ops;

using f16 = _Device::Stored<_Device::Format::kF16, f32>;
using bf16 = _Device::Stored<_Device::Format::kBF16, f32>;
using bool8 = _Device::Stored<_Device::Format::kBool, bool>;

using _Device::on_items::add, _Device::on_items::multiply, _Device::on_items::minimum,
    _Device::on_items::maximum, _Device::on_items::lowest, _Device::on_items::highest,
    _Device::on_items::is_nan, _Device::on_items::is_infinite, _Device::on_items::convert,
    _Device::on_items::fast_exp, _Device::on_items::fast_exp2, _Device::on_items::fast_log1p,
    _Device::on_items::fast_sqrt, _Device::on_items::fast_reciprocal;

using _Device::Array, _Device::ItemOf, _Device::bit_cast, _Device::kIsSame, _Device::kIsFloat,
    _Device::kIsComplex;

using _Device::Dim3, _Device::kWarpSize, _Device::kBlockThreads, _Device::thread_position,
    _Device::block_position, _Device::block_shape, _Device::grid_shape, _Device::thread_index,
    _Device::block_index, _Device::block_count, _Device::global_index, _Device::global_count,
    _Device::lane_index, _Device::warp_index, _Device::is_first_thread, _Device::dynamic_shared;

using _Device::for_users::sync_block, _Device::for_users::sync_block_count,
    _Device::for_users::sync_block_all, _Device::for_users::sync_block_any, _Device::fence_block,
    _Device::fence_device, _Device::fence_system, _Device::sleep_ns;

using _Device::atomic_load, _Device::atomic_store, _Device::atomic_exchange,
    _Device::atomic_compare_exchange, _Device::atomic_update, _Device::atomic_add,
    _Device::atomic_sub, _Device::atomic_min, _Device::atomic_max, _Device::atomic_and,
    _Device::atomic_or, _Device::atomic_xor, _Device::atomic_wait;

using _Device::Arrival, _Device::Block, _Device::Cluster, _Device::CoalescedGroup, _Device::Grid,
    _Device::WarpTile, _Device::this_block, _Device::this_cluster, _Device::this_grid,
    _Device::this_tile, _Device::this_warp, _Device::coalesced_lanes, _Device::split,
    _Device::copy_async, _Device::wait_copies, _Device::wait_prior;

using _Device::cuda_names::__syncthreads, _Device::cuda_names::__syncthreads_count,
    _Device::cuda_names::__syncthreads_and, _Device::cuda_names::__syncthreads_or,
    _Device::cuda_names::__syncwarp, _Device::cuda_names::__ballot_sync,
    _Device::cuda_names::__any_sync, _Device::cuda_names::__all_sync,
    _Device::cuda_names::__shfl_sync, _Device::cuda_names::__shfl_up_sync,
    _Device::cuda_names::__shfl_down_sync, _Device::cuda_names::__shfl_xor_sync;
#ifndef __CUDACC__
using namespace _Device::emulated_names;
#endif

using _Device::Region, _Device::fork_join, _Device::simd;

}  // namespace library
}  // namespace warpfold_operator
// NOLINTEND(misc-unused-using-decls, misc-unused-alias-decls, bugprone-reserved-identifier)
