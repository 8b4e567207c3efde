// Scan and reduce of rows that fit in one warp's shared memory.
//
// Each warp stages some whole rows and works alone. A group of lanes shares a row, a piece each,
// so the grouping of a row's items does not depend on where the row lies.
#pragma once

#include "convert.cuh"
#include "kernels/warp_buffer.cuh"
#include "tile/piece.cuh"
#include "warp.cuh"

namespace warpfold::device {

template <class Spec, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void short_rows(const Arguments& arguments, const typename Op::State& given_seed) {
  await_earlier_kernels();
  const u64 first_row =
      (static_cast<u64>(block_index()) * kWarps + warp_index()) * arguments.rows_per_warp;
  const u32 rows = items_before(arguments.rows, first_row, arguments.rows_per_warp);
  if (rows == 0) return;
  const u32 length = static_cast<u32>(arguments.row_length);
  const u32 staged = items_before(arguments.size, first_row * length, rows * length);
  u64* barrier = reinterpret_cast<u64*>(shared_memory()) + warp_index();
  const WarpBuffer<Spec> buffer(arguments, first_row * length, staged, barrier, [] {});

  const bool seeded = arguments.seeded != 0;
  const State seed = seeded ? given_seed : Op::identity();
  const u32 lane_bits = Spec::kSharesRows ? arguments.lane_bits : 0;
  const u32 lanes = 1U << lane_bits;
  const u32 rank = lane_index() & (lanes - 1);
  const u32 offset = in_scan_order<Spec>(rank, lanes) * arguments.piece;
  const u32 full_count = items_before(length, offset, arguments.piece);

  WF_UNROLL(1)
  for (u32 done = 0; done < rows; done += kWarpSize >> lane_bits) {
    const u32 row = done + (lane_index() >> lane_bits);
    const u32 first = row * length + offset;
    const u32 count = items_before(staged, first, full_count);
    const auto* items = buffer.items() + first;
    if constexpr (Spec::kScan) {
      State prefix = seed;
      if constexpr (Spec::kSharesRows) {
        const State through = warp_inclusive_scan<Op>(fold_piece<Spec>(items, count), lanes);
        prefix = Op::combine(seed, warp_shift_scan<Op>(through, lanes));
      }
      const bool opens_row =
          Spec::kReverse ? offset + count == length || first + count == staged : offset == 0;
      scan_piece<Spec>(buffer.results() + first, items, count, prefix, opens_row && !seeded);
    } else {
      const State total = warp_reduce<Op>(fold_piece<Spec>(items, count), lanes);
      if (rank == 0 && row < rows) {
        static_cast<typename Spec::Output*>(arguments.output)[first_row + row] =
            length == 0 && !seeded ? Spec::of_nothing() : Spec::store(Op::combine(seed, total));
      }
    }
  }
  if constexpr (Spec::kScan) {
    buffer.store(0, staged);
    warp_store_wait();
  }
}

}  // namespace warpfold::device
