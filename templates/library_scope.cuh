// The device library: the names that a loop's or a kernel's source may use, beside an operator's.
// That source is compiled in a namespace inside this one. docs/device-library.md describes them.
#pragma once

#include "array.cuh"
#include "groups/async_copy.cuh"
#include "groups/cluster.cuh"
#include "groups/grid.cuh"
#include "operator_scope.cuh"
#include "teams.cuh"

// NOLINTBEGIN(misc-unused-using-decls, misc-unused-alias-decls, readability-identifier-naming)
namespace warpfold_operator::library {

namespace wf_device = ::warpfold::device;
namespace ops = wf_device::ops;

using f16 = wf_device::Stored<wf_device::f16, f32>;
using bf16 = wf_device::Stored<wf_device::bf16, f32>;
using bool8 = wf_device::Stored<wf_device::bool8, bool>;

using wf_device::Array, wf_device::ItemOf, wf_device::bit_cast, wf_device::kIsSame,
    wf_device::kIsFloat, wf_device::kIsComplex;

using wf_device::Dim3, wf_device::kWarpSize, wf_device::kBlockThreads, wf_device::thread_position,
    wf_device::block_position, wf_device::block_shape, wf_device::grid_shape,
    wf_device::thread_index, wf_device::block_index, wf_device::block_count,
    wf_device::global_index, wf_device::global_count, wf_device::lane_index, wf_device::warp_index,
    wf_device::is_first_thread, wf_device::dynamic_shared;

using wf_device::sync_block, wf_device::sync_block_count, wf_device::sync_block_all,
    wf_device::sync_block_any, wf_device::fence_block, wf_device::fence_device,
    wf_device::fence_system, wf_device::sleep_ns;

using wf_device::atomic_load, wf_device::atomic_store, wf_device::atomic_exchange,
    wf_device::atomic_compare_exchange, wf_device::atomic_update, wf_device::atomic_add,
    wf_device::atomic_sub, wf_device::atomic_min, wf_device::atomic_max, wf_device::atomic_and,
    wf_device::atomic_or, wf_device::atomic_xor, wf_device::atomic_wait;

using wf_device::Arrival, wf_device::Block, wf_device::Cluster, wf_device::CoalescedGroup,
    wf_device::Grid, wf_device::WarpTile, wf_device::this_block, wf_device::this_cluster,
    wf_device::this_grid, wf_device::this_tile, wf_device::this_warp, wf_device::coalesced_lanes,
    wf_device::split, wf_device::copy_async, wf_device::wait_copies, wf_device::wait_prior;

using wf_device::Region, wf_device::fork_join, wf_device::simd;

}  // namespace warpfold_operator::library
// NOLINTEND(misc-unused-using-decls, misc-unused-alias-decls, readability-identifier-naming)
