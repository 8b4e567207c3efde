// The two passes of an inclusive scan by chunks.
#pragma once

#include "kernels/chunk.cuh"

#ifndef __CUDACC__
#include "kernels/laws.cuh"
#endif

namespace warpfold::device {

// Each leaves its part of the segment that goes on into the next.
template <class Spec, class State = typename Spec::Op::State>
WF_DEVICE void total_of_chunk(const Call<Spec>& call, const Chunk<Spec>& chunk) {
  State total = call.op.identity();
  bool restarts = true;
  chunk.for_each_part(
      [&](const ChunkPart<Spec>& part) {
        if (part.closes) return;
        restarts = part.opens;
        if (part.opens) total = call.seed(chunk.row_of(part), 0);
        chunk.for_each_item(part, 0, part.count, [&](u64, i64 index, const auto&... items) {
          total = call.op.combine(total, call.op.load(index, items...));
        });
      },
      [](u64 /*step*/) {});
  chunk.template leave<typename Spec::Starts>(restarts, total);
}

template <class Spec, class... Out, class Op = typename Spec::Op, class State = typename Op::State>
WF_DEVICE void scan_chunk(const Call<Spec>& call, const Chunk<Spec>& chunk,
                          List<Out...> /*outputs*/) {
  struct Results : ItemIn<Out>... {};
  chunk.check_segments();
  chunk.for_each_part(
      [&](const ChunkPart<Spec>& part) {
        const auto row = chunk.row_of(part);
        State state =
            part.opens ? call.seed(row, 0) : chunk.template carried<typename Spec::Starts, State>();
#ifndef __CUDACC__
        [[maybe_unused]] Laws<Spec> laws(call.op);
#endif
        chunk.for_each_item(part, 0, part.count, [&](u64 place, i64 index, const auto&... items) {
#ifndef __CUDACC__
          if constexpr (Op::kIsChecked) laws.take(index, items...);
#endif
          Results results;
          state = call.op.combine(state, call.op.load(index, items...));
          call.op.store(state, index, items..., results.ItemIn<Out>::value...);
          (chunk.template write<Out>(part.step(place), results.ItemIn<Out>::value), ...);
        });
        if (part.closes && chunk.is_active())
          call.finish(row, 0, state, part.opens && part.count == 0);
      },
      [&](u64 step) {
        if (call.arguments.zeroes_gaps != 0) (chunk.template write<Out>(step, {}), ...);
      });
}

template <class Spec>
WF_DEVICE void chunks(const Call<Spec>& call) {
  for_each_chunk(call, [&](const Chunk<Spec>& chunk) {
    if constexpr (Spec::kPass == Pass::kTotals) {
      total_of_chunk(call, chunk);
    } else {
      scan_chunk(call, chunk, typename Spec::Outputs{});
    }
  });
}

}  // namespace warpfold::device
