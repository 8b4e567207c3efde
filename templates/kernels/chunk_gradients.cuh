// The two passes of a gradient by chunks, for an adaptors/pullback.cuh. Both compute the states
// again, from the one that the chunk starts with. The direction of the Spec is that of the forward
// scan.
//
// The seeds are those of the forward call. The totals are the seeds' gradients, and beside them the
// gradients of the forward totals, which are only read.
#pragma once

#include "adaptors/optional.cuh"
#include "adaptors/parts.cuh"
#include "kernels/chunk.cuh"
#include "kernels/lane_sums.cuh"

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
          chunk_.for_each_item(part, 0, part.count, [&](u64, i64 index, const auto&... items) {
            known.take_item(items...);
            span = op_.combine(op_.span_of_item(index, known), span);
            advance(index, known);
          });
          if (part.closes) span = op_.combine(span_of_total(part, known), span);
        },
        [](u64 /*step*/) {});
    chunk_.template leave<typename Spec::Pulls>(restarts, span);
  }

  // A thread that takes its chunks in turn hands `later` from each to the one before it.
  WF_DEVICE void write_gradients(typename Op::State& later) {
    const Span entering = later;
    chunk_.check_segments();
    chunk_.for_each_part([&](const Part& part) { go_back(part, entering, later); },
                         [&]([[maybe_unused]] u64 step) { (give<Out>(step, {}), ...); });
    ((Out::kFetch == Fetch::kOnce
          ? chunk_.template write<Out>(chunk_.number(), sums_.ItemIn<Out>::value)
          : void()),
     ...);
  }

 private:
  using Part = ChunkPart<Spec>;
  using Span = typename Op::State;
  using Known = typename Op::Known;
  using Fields = typename Op::Fields;

  // A thread keeps one state for each stretch of its part, and those of one stretch.
  static WF_CONSTANT u32 kStretch = 8;

  struct Saved {
    u32 word[Op::Before::kEnd];
  };

  struct Sums : ItemIn<Out>... {};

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

  WF_DEVICE void go_back(const Part& part, const Span& entering, Span& leaving) {
    Saved stretches[kGradientChunkSteps / kStretch];
    Saved states[kStretch];
    Known known = start_of(part);
    chunk_.for_each_item(part, 0, part.count, [&](u64 place, i64 index, const auto&... items) {
      if (place % kStretch == 0) save(known, stretches[place / kStretch]);
      known.take_item(items...);
      advance(index, known);
    });
    const Span later = part.closes ? span_of_total(part, known)
                       : Spec::kPass == Pass::kOrderedGradients
                           ? entering
                           : chunk_.template carried<typename Spec::Pulls, Span>();
    Fields flow = op_.pull_of(later);
    bool has_later = later.word[0] != 0;
    WF_UNROLL(1)
    for (u64 end = part.count; end != 0;) {
      const u64 first = (end - 1) / kStretch * kStretch;
      known = restored(stretches[first / kStretch]);
      chunk_.for_each_item(part, first, end - first - 1,
                           [&](u64 place, i64 index, const auto&... items) {
                             save(known, states[place - first]);
                             known.take_item(items...);
                             advance(index, known);
                           });
      save(known, states[end - first - 1]);
      chunk_.template for_each_item<true>(
          part, first, end - first, [&](u64 place, i64 index, const auto&... items) {
            Known own = restored(states[place - first]);
            own.take_item(items...);
            [[maybe_unused]] const auto slopes = op_.step_back(index, own, flow, has_later);
            (give<Out>(part.step(place),
                       convert<typename Out::Item>(slopes.template of<Results>())),
             ...);
            has_later = true;
          });
      end = first;
    }
    if (!part.opens) leaving = has_later ? op_.span_of(flow, flow, flow) : op_.identity();
    if (part.opens && chunk_.is_active()) (give_row<Total, RowParts>(part, flow), ...);
  }

  template <class Array>
  WF_DEVICE void give(u64 step, const typename Array::Item& gradient) {
    if constexpr (Array::kFetch == Fetch::kOnce) {
      sums_.ItemIn<Array>::value = sum_of(sums_.ItemIn<Array>::value, gradient);
    } else if constexpr (Array::kFetch == Fetch::kShared) {
      write_lane_sums(chunk_.template address<Array>(step), gradient, chunk_.is_active());
    } else {
      chunk_.template write<Array>(step, gradient);
    }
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
  Sums sums_;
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
