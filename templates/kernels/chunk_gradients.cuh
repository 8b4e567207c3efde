// The two passes of a gradient by chunks, for an adaptors/pullback.cuh. Unless the forward outputs
// hold the states, both compute them again, from the one that the chunk starts with. The direction
// of the Spec is that of the forward scan.
//
// The seeds are those of the forward call. The totals are the seeds' gradients, and beside them the
// gradients of the forward totals, which are only read.
#pragma once

#include "adaptors/optional.cuh"
#include "kernels/chunk.cuh"

namespace warpfold::device {

template <class Spec, class Op = typename Spec::Op, class Outputs = typename Spec::Outputs,
          class Results = typename Op::ResultList, class SeedList = typename Spec::Seeds,
          class TotalList = typename Spec::Totals, class RowParts = typename Op::RowList>
class ChunkGradient;

template <class Spec, class Op, class... Out, class... Results, class... Seed, class... Total,
          class... RowParts>
class ChunkGradient<Spec, Op, List<Out...>, List<Results...>, List<Seed...>, List<Total...>,
                    List<RowParts...>> {
 public:
  WF_DEVICE ChunkGradient(const Call<Spec>& call, const Chunk<Spec>& chunk)
      : call_(call), op_(call.op), chunk_(chunk) {}

  // Each leaves the span of its part of the segment that came from the chunk before.
  WF_DEVICE void leave_span() const {
    Span span = op_.identity();
    bool restarts = true;
    chunk_.for_each_part(
        [&](const Part& part) {
          if (part.opens) return;
          restarts = part.closes;
          Known known = start_of(part);
          chunk_.template for_each_item<Spec::kPack>(
              chunk_.piece_of(part), [&](u32, i64 index, const auto&... items) {
                known.take_item(items...);
                span = op_.combine(op_.span_of_item(index, known), span);
                if constexpr (!Op::kReadsStates) advance(index, known);
              });
          if (part.closes) span = op_.combine(span_of_total(part, known), span);
        },
        [](u64 /*step*/) {});
    chunk_.template leave<typename Spec::Pulls>(restarts, span);
  }

  // A thread that takes its chunks in turn hands `later` from each to the one before it.
  WF_DEVICE void write_gradients(typename Op::State& later) const {
    const Span entering = later;
    chunk_.check_segments();
    chunk_.for_each_part([&](const Part& part) { go_back(part, entering, later); },
                         [&](u64 step) { chunk_.clear(step); });
    chunk_.write_sums(chunk_.number());
  }

 private:
  using Part = ChunkPart;
  using Piece = typename Chunk<Spec>::Piece;
  using Span = typename Op::State;
  using Known = typename Op::Known;
  using Fields = typename Op::Fields;

  // A thread keeps one state for each stretch of its part, and those of one stretch.
  static WF_CONSTANT u32 kStretch = 8;

  struct Saved {
    u32 word[Op::Before::kEnd];
  };

  WF_DEVICE static void save(const Known& known, Saved& saved) {
    saved.word[0] = known.has_state ? 1 : 0;
    Op::Before::put(known.state, saved);
  }

  WF_DEVICE static Known restored(const Saved& saved) {
    Known known;
    known.has_state = saved.word[0] != 0;
    known.state = Op::Before::take(saved, known.state);
    return known;
  }

  [[nodiscard]] WF_DEVICE Known start_of(const Part& part) const {
    using Start = typename Optional<decltype(op_.inner)>::State;
    Known known;
    known.has_state = call_.seeded();
    if (!part.opens) {
      if constexpr (Op::kReadsStates) return {};
      const auto start = chunk_.template carried<typename Spec::Starts, Start>();
      known.has_state = start.is_filled[0] != 0;
      known.state = op_.inner.opened(start.value);
    } else if constexpr (sizeof...(Seed) != 0) {
      const auto row = chunk_.row_of(part);
      if (call_.seeded())
        known.state = op_.inner.opened(op_.inner.seed(Seed::at(call_.operands, row, 0)...));
    }
    return known;
  }

  WF_DEVICE void advance(i64 index, Known& known) const {
    const Fields item = op_.inner.item(index, known.inputs);
    if (known.has_state) {
      known.state = op_.joined(known.state, item);
    } else {
      known.state = item;
    }
    known.has_state = true;
  }

  // `last` has the state after the part.
  [[nodiscard]] WF_DEVICE Span span_of_total([[maybe_unused]] const Part& part,
                                             [[maybe_unused]] const Known& last) const {
    if constexpr (((RowParts::kWhole == Of::kGradient) || ...)) {
      Known known;
      known.state = last.state;
      const auto row = chunk_.row_of(part);
      ((RowParts::kWhole == Of::kGradient
            ? known.template take<RowParts>(Total::at(call_.operands, row, 0))
            : void()),
       ...);
      return op_.span_of_total(known);
    } else {
      return op_.identity();
    }
  }

  // The gradient of the state that a thread has come back to.
  struct Flow {
    Fields gradient;
    bool has_later;
  };

  // `last` has the state after the part.
  [[nodiscard]] WF_DEVICE Flow flow_into(const Part& part, const Known& last,
                                         const Span& entering) const {
    const Span later = part.closes ? span_of_total(part, last)
                       : Spec::kPass == Pass::kOrderedGradients
                           ? entering
                           : chunk_.template carried<typename Spec::Pulls, Span>();
    return {op_.pull_of(later), later.word[0] != 0};
  }

  WF_DEVICE void step_back([[maybe_unused]] const Piece& piece, [[maybe_unused]] u32 item,
                           i64 index, const Known& known, Flow& flow) const {
    [[maybe_unused]] const auto slopes = op_.step_back(index, known, flow.gradient, flow.has_later);
    (chunk_.template write<Out>(
         piece, item,
         Pack<typename Out::Item, 1>{{convert<typename Out::Item>(slopes.template of<Results>())}}),
     ...);
    flow.has_later = true;
  }

  [[nodiscard]] WF_DEVICE Flow back_over_given_states(const Part& part,
                                                      const Span& entering) const {
    const Known start = start_of(part);
    const Piece piece = chunk_.piece_of(part);
    const u32 opening = part.opens ? in_scan_order<Spec>(0, part.count) : ~0U;
    Flow flow = flow_into(part, start, entering);
    chunk_.template for_each_item<Spec::kPack, true>(
        piece, [&](u32 item, i64 index, const auto&... items) {
          Known known;
          known.take_item(items...);
          if (item == opening) {
            known.state = start.state;
            known.has_state = start.has_state;
          }
          step_back(piece, item, index, known, flow);
        });
    return flow;
  }

  [[nodiscard]] WF_DEVICE Flow back_by_stretches(const Part& part, const Span& entering) const {
    Saved stretches[kGradientChunkSteps / kStretch];
    Saved states[kStretch];
    Known known = start_of(part);
    chunk_.template for_each_item<Spec::kPack>(
        chunk_.piece_of(part), [&](u32 item, i64 index, const auto&... items) {
          const u32 place = in_scan_order<Spec>(item, part.count);
          if (place % kStretch == 0) save(known, stretches[place / kStretch]);
          known.take_item(items...);
          advance(index, known);
        });
    Flow flow = flow_into(part, known, entering);
    WF_UNROLL(1)
    for (u32 end = part.count; end != 0;) {
      const u32 first = (end - 1) / kStretch * kStretch;
      const Piece piece = chunk_.piece_of(part, first, end - first);
      known = restored(stretches[first / kStretch]);
      chunk_.template for_each_item<1>(piece, [&](u32 item, i64 index, const auto&... items) {
        save(known, states[item]);
        if (item == in_scan_order<Spec>(piece.count - 1, piece.count)) return;
        known.take_item(items...);
        advance(index, known);
      });
      chunk_.template for_each_item<1, true>(piece, [&](u32 item, i64 index, const auto&... items) {
        Known own = restored(states[item]);
        own.take_item(items...);
        step_back(piece, item, index, own, flow);
      });
      end = first;
    }
    return flow;
  }

  WF_DEVICE void go_back(const Part& part, const Span& entering, Span& leaving) const {
    const auto [gradient, has_later] = [&] {
      if constexpr (Op::kReadsStates) {
        return back_over_given_states(part, entering);
      } else {
        return back_by_stretches(part, entering);
      }
    }();
    if (!part.opens)
      leaving = has_later ? op_.span_of(gradient, gradient, gradient) : op_.identity();
    if (part.opens && chunk_.is_active()) (give_row<Total, RowParts>(part, gradient), ...);
  }

  template <class Array, class RowPart>
  WF_DEVICE void give_row([[maybe_unused]] const Part& part,
                          [[maybe_unused]] const Fields& flow) const {
    if constexpr (RowPart::kWhole == Of::kState) {
      const auto row = chunk_.row_of(part);
      target(Array::result(call_.operands, row, 0)) =
          convert<typename Array::Item>(RowPart::of(flow));
    }
  }

  const Call<Spec>& call_;
  const Op& op_;
  const Chunk<Spec>& chunk_;
};

template <class Spec>
WF_DEVICE void chunk_gradients(const Call<Spec>& call) {
  auto later = call.op.identity();
  for_each_chunk(call, [&](const Chunk<Spec>& chunk) {
    ChunkGradient<Spec> gradient(call, chunk);
    if constexpr (Spec::kPass == Pass::kSpans) {
      gradient.leave_span();
    } else {
      gradient.write_gradients(later);
    }
  });
}

}  // namespace warpfold::device
