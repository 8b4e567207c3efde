// Scan and reduce of rows that fit in one warp's shared memory.
//
// Each warp stages some whole rows and works alone. A group of lanes shares a row, a piece each,
// so the grouping of a row's items does not depend on where the row lies.
#pragma once

#include "kernels/warp_buffer.cuh"
#include "warp.cuh"

namespace warpfold::device {

template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void short_rows(const Call<Spec>& call) {
  const Arguments& arguments = call.arguments;
  const auto& op = call.op;
  const u32 rows_per_warp = arguments.short_rows.rows_per_warp;
  const u64 first_row = (static_cast<u64>(block_index()) * kWarps + warp_index()) * rows_per_warp;
  const u32 rows = items_before(arguments.rows, first_row, rows_per_warp);
  if (rows == 0) return;
  const u32 length = static_cast<u32>(arguments.row_length);
  const u32 staged = items_before(arguments.size, first_row * length, rows * length);
  const auto origin = call.rows_from(first_row);
  call.await_memory();
  // A reduce of rows of whole vectors is up to 5% faster if the lanes load them themselves.
  const WarpBuffer<Spec, (kHasBulkCopy && (Spec::kScan || Spec::kPack == 1))> buffer(
      call, 0, first_row * length, staged);
  buffer.wait();

  const u32 lane_bits = arguments.short_rows.lane_bits;
  const u32 lanes = 1U << lane_bits;
  const u32 rank = lane_index() & (lanes - 1);
  const u32 offset = in_scan_order<Spec>(rank, lanes) * arguments.piece;
  const u32 full_count = items_before(length, offset, arguments.piece);

  WF_UNROLL(1)
  for (u32 done = 0; done < rows; done += kWarpSize >> lane_bits) {
    const u32 row = done + (lane_index() >> lane_bits);
    const u32 first = row * length + offset;
    const Stretch<true> piece{first, items_before(staged, first, full_count), offset};
    // Lanes past the last row take part in the shuffles, but have no seed of their own.
    const State seed = call.seed(origin, smaller(row, rows - 1));
    if constexpr (Spec::kScan) {
      State before = op.identity();
      if (lanes != 1)
        before = warp_shift_scan(op, scan_lanes(op, buffer.fold(piece), lanes), lanes);
      const auto prefix = extended(op, Prefix<State>{seed}, before);
      const bool starts_row = offset == 0;
      const bool ends_row = offset + piece.count == length || first + piece.count == staged;
      const State after =
          buffer.scan(piece, prefix, (Spec::kReverse ? ends_row : starts_row) && !call.seeded());
      if (piece.count != 0 && (Spec::kReverse ? starts_row : ends_row)) {
        call.finish(origin, row, after);
      }
    } else {
      const State total = warp_reduce(op, buffer.fold(piece), lanes);
      if (rank == 0 && row < rows) call.finish(origin, row, op.combine(seed, total), length == 0);
    }
  }
  if constexpr (Spec::kScan) {
    buffer.store(0, staged);
    warp_store_wait();
  }
}

}  // namespace warpfold::device
