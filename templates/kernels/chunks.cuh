// The two passes of a scan by chunks.
#pragma once

#include "kernels/chunk.cuh"

namespace warpfold::device {

// Each leaves its part of the segment that goes on into the next.
template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void total_of_chunk(const Call<Spec>& call, const Chunk<Spec>& chunk) {
  State total = call.op.identity();
  bool restarts = true;
  chunk.for_each_part(
      [&](const ChunkPart& part) {
        if (part.closes) return;
        restarts = part.opens;
        total = chunk.fold(chunk.piece_of(part));
        if (part.opens) total = call.op.combine(call.seed(chunk.row_of(part), 0), total);
      },
      [](u64 /*step*/) {});
  chunk.template leave<typename Spec::Starts>(restarts, total);
}

template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void scan_chunk(const Call<Spec>& call, const Chunk<Spec>& chunk) {
  chunk.check_segments();
  chunk.for_each_part(
      [&](const ChunkPart& part) {
        const auto row = chunk.row_of(part);
        const Prefix<State> start{part.opens
                                      ? call.seed(row, 0)
                                      : chunk.template carried<typename Spec::Starts, State>()};
        const State last = chunk.scan(chunk.piece_of(part), start, part.opens && !call.seeded());
        if (part.closes && chunk.is_active())
          call.finish(row, 0, last, part.opens && part.count == 0);
      },
      [&](u64 step) {
        if (call.arguments.zeroes_gaps != 0) chunk.clear(step);
      });
  chunk.write_sums(chunk.number());
}

template <class Spec>
WF_DEVICE void chunks(const Call<Spec>& call) {
  for_each_chunk(call, [&](const Chunk<Spec>& chunk) {
    if constexpr (Spec::kPass == Pass::kTotals) {
      total_of_chunk(call, chunk);
    } else {
      scan_chunk(call, chunk);
    }
  });
}

}  // namespace warpfold::device
