// The gradient of any scan, as one scan the other way.
//
// A span of items stands for (start, total, pull): the forward state before it, its items combined,
// and the gradient that its outputs send to `start`. The state after it is combine(start, total),
// so one vjp of `combine` carries a gradient back across a span of any length, and
//
//   join(a, b) = (a.start, combine(a.total, b.total), a.pull + dl(a.start, a.total, b.pull))
//
// is associative. Each of the three keeps only the fields that the operator's vjp needs.
#pragma once

#include "adaptors/parts.cuh"

namespace warpfold::device {

// In an exclusive scan, it stores the state before each item. `Stored` has a part for each input
// too, which is of nothing.
template <class Optional, class Stored, class Totals>
struct Recording;

template <class Optional, class... Stored, class... Totals>
struct Recording<Optional, List<Stored...>, List<Totals...>> : Optional {
  using State = typename Optional::State;
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kNeedsItems = false;

  template <class... ItemsAndResults>
  WF_DEVICE void store(const State& state, i64 /*index*/, ItemsAndResults&... rest) const {
    (give<Stored>(state, rest), ...);
  }

  template <class... Results>
  WF_DEVICE void finish(const State& state, Results&... results) const {
    (give<Totals>(state, results), ...);
  }

  template <class Part, class Result>
  WF_DEVICE void give([[maybe_unused]] const State& state, [[maybe_unused]] Result& result) const {
    if constexpr (Part::kWhole == Of::kFlag) {
      result = convert<Result>(state.is_filled[0]);
    } else if constexpr (Part::kWhole == Of::kState) {
      result = convert<Result>(Part::of(this->inner.opened(state.value)));
    }
  }
};

// Which results for each item have gradients. A reduce has none.
enum class Forward { kInclusive, kExclusive, kNone };

// Its scan is exclusive, so an item's state is the span of all those after it. A total's gradient
// enters as the seed. An item whose index is the parameter `FirstIndex` has no state before it.
//
// The first list has what it needs of the state before an item, the next three are the parts of a
// span, and the others those that the arrays hold.
template <class Inner, Forward Kind, auto FirstIndex, class Befores, class Starts, class Totals,
          class Pulls, class Items, class Results, class Seeds, class SeedResults>
struct Pullback;

template <class Inner, Forward Kind, auto FirstIndex, class Befores, class Starts, class Totals,
          class Pulls, class... ItemParts, class... ResultParts, class... SeedParts,
          class... SeedResultParts>
struct Pullback<Inner, Kind, FirstIndex, Befores, Starts, Totals, Pulls, List<ItemParts...>,
                List<ResultParts...>, List<SeedParts...>, List<SeedResultParts...>> {
  using Fields = typename Inner::Fields;
  using Inputs = typename Inner::Inputs;
  using Before = Kept<1, Befores>;
  using Start = Kept<1, Starts>;
  using Total = Kept<Start::kEnd, Totals>;
  using Pull = Kept<Total::kEnd, Pulls>;
  // The first word is 0 if the span is empty.
  struct State {
    u32 word[Pull::kEnd];
  };
  using Shortcut = void;
  static WF_CONSTANT bool kExact = false;
  static WF_CONSTANT bool kNests = false;
  static WF_CONSTANT bool kHasEmpty = false;
  static WF_CONSTANT bool kIsChecked = false;
  // Whether the arrays hold the state before each item.
  static WF_CONSTANT bool kReadsStates = ((ItemParts::kWhole == Of::kState) || ...);

  [[nodiscard]] WF_DEVICE State identity() const { return {}; }

  [[nodiscard]] WF_DEVICE State combine(const State& later, const State& earlier) const {
    if (later.word[0] == 0 || earlier.word[0] == 0) {
      return later.word[0] == 0 ? State(earlier) : State(later);
    }
    const Fields start = Start::take(earlier, unknown<Fields>());
    const Fields total = Total::take(earlier, unknown<Fields>());
    return span_of(start, joined(total, Total::take(later, unknown<Fields>())),
                   added(pull_of(earlier), pulled(start, total, pull_of(later)).to_left));
  }

  template <class... Items>
  [[nodiscard]] WF_DEVICE State load(i64 index, const Items&... items) const {
    Known known;
    known.take_item(items...);
    return span_of_item(index, known);
  }

  template <class... Values>
  [[nodiscard]] WF_DEVICE State seed(const Values&... values) const {
    Known known;
    (known.template take<SeedParts>(values), ...);
    return span_of_total(known);
  }

  template <class... ItemsAndResults>
  WF_DEVICE void store(const State& later, i64 index, ItemsAndResults&... rest) const {
    store_as(List<ItemParts..., Result<ResultParts>...>{}, later, index, rest...);
  }

  template <class... Results>
  WF_DEVICE void finish(const State& all, Results&... results) const {
    ((results = convert<Results>(SeedResultParts::of(pull_of(all)))), ...);
  }

  // What the arrays say of an item, or of a row.
  struct Known {
    template <class Part, class Item>
    WF_DEVICE void take([[maybe_unused]] const Item& item) {
      if constexpr (Part::kWhole == Of::kInputs) Part::set(inputs, item);
      if constexpr (Part::kWhole == Of::kState) Part::set(state, item);
      if constexpr (Part::kWhole == Of::kGradient) Part::set(gradient, item);
      if constexpr (Part::kWhole == Of::kFlag) has_state = convert<bool>(item);
    }

    template <class... Items>
    WF_DEVICE void take_item(const Items&... items) {
      (take<ItemParts>(items), ...);
    }

    Inputs inputs = unknown<Inputs>();
    Fields state = unknown<Fields>();
    typename Inner::Outputs gradient{};
    bool has_state = true;
  };

  struct Step {
    Fields item;
    Fields before;  // if there is none, some state that the operator could meet
    bool has_before;
    Fields own;  // the gradient that the item's outputs send to the state that they are made from
    Inputs direct;  // and to its inputs
  };

  struct Pulled {
    Fields to_left;
    Fields to_right;
  };

  // The gradients of an item's inputs, through its state and through `store`.
  struct Slopes {
    template <class Part>
    [[nodiscard]] WF_DEVICE auto of() const {
      auto gradient = Part::of(loaded);
      if constexpr (Inner::kStoresInputs) gradient = sum_of(gradient, Part::of(direct));
      return gradient;
    }

    Inputs loaded;
    Inputs direct;
  };

  using ResultList = List<ResultParts...>;
  using RowList = List<SeedResultParts...>;

  template <class Part>
  struct Result {
    using Gradient = Part;
    static WF_CONSTANT Of kWhole = Of::kNothing;
  };

  [[nodiscard]] WF_DEVICE Fields joined(const Fields& l, const Fields& r) const {
    return inner.opened(inner.combine(inner.closed(l), inner.closed(r)));
  }

  [[nodiscard]] WF_DEVICE Pulled pulled(const Fields& l, const Fields& r,
                                        const Fields& grad) const {
    Pulled both{};
    if constexpr (Inner::kHasLongVjp) {
      pull_once(l, r, grad, both);
    } else {
      inner.pull_combine(l, r, grad, both.to_left, both.to_right);
    }
    return both;
  }

  // Each caller needs only one side, but three copies would take twice as long to compile.
  WF_OUTLINED void pull_once(const Fields& l, const Fields& r, const Fields& grad,
                             Pulled& both) const {
    Pulled own{};
    inner.pull_combine(l, r, grad, own.to_left, own.to_right);
    both = own;
  }

  [[nodiscard]] WF_DEVICE Fields added(const Fields& a, const Fields& b) const {
    if constexpr (requires { inner.add_pulls(a, b); }) {
      return inner.add_pulls(a, b);
    } else {
      return Pull::sum(a, b);
    }
  }

  WF_DEVICE static Fields pull_of(const State& span) { return Pull::take(span, Fields{}); }

  WF_DEVICE static State span_of(const Fields& start, const Fields& total, const Fields& pull) {
    State span;
    span.word[0] = 1;
    Start::put(start, span);
    Total::put(total, span);
    Pull::put(pull, span);
    return span;
  }

  [[nodiscard]] WF_DEVICE Step step_of(i64 index, const Known& known) const {
    Step step{inner.item(index, known.inputs),
              known.state,
              known.has_state && index != inner.*FirstIndex,
              {},
              {}};
    if (!step.has_before) {
      if constexpr (Kind == Forward::kExclusive && requires { inner.identity(); }) {
        step.before = inner.opened(inner.identity());
      } else {
        step.before = step.item;
      }
    }
    if constexpr (Kind != Forward::kNone) {
      const bool is_after = Kind == Forward::kInclusive && step.has_before;
      inner.pull_store(is_after ? joined(step.before, step.item) : step.before, index, known.inputs,
                       known.gradient, step.own, step.direct);
    }
    return step;
  }

  [[nodiscard]] WF_DEVICE State span_of_item(i64 index, const Known& known) const {
    const Step step = step_of(index, known);
    return span_of(
        step.before, step.item,
        Kind == Forward::kInclusive ? pulled(step.before, step.item, step.own).to_left : step.own);
  }

  // It comes after every item, so its start and its total are never used.
  [[nodiscard]] WF_DEVICE State span_of_total(const Known& known) const {
    Fields pull{};
    Inputs unused{};
    inner.pull_total(known.state, 0, known.inputs, known.gradient, pull, unused);
    return span_of(known.state, known.state, pull);
  }

  // `flow` is the gradient of the state after the item, from all that is later, and becomes that of
  // the state before it. If nothing is later it is 0, even where the vjp is not finite.
  WF_DEVICE Slopes step_back(i64 index, const Known& known, Fields& flow, bool has_later) const {
    const Step step = step_of(index, known);
    Slopes slopes{{}, step.direct};
    if constexpr (Kind == Forward::kInclusive) flow = added(flow, step.own);
    if (Kind == Forward::kInclusive || has_later) {
      const Pulled both = step.has_before ? pulled(step.before, step.item, flow) : Pulled{{}, flow};
      inner.pull_load(index, known.inputs, both.to_right, slopes.loaded);
      flow = both.to_left;
    }
    if constexpr (Kind == Forward::kExclusive) flow = added(flow, step.own);
    return slopes;
  }

  template <class... Parts, class... ItemsAndResults>
  WF_DEVICE void store_as(List<Parts...> /*parts*/, const State& later, i64 index,
                          ItemsAndResults&... rest) const {
    Known known;
    (known.template take<Parts>(rest), ...);
    Fields flow = pull_of(later);
    const Slopes slopes = step_back(index, known, flow, later.word[0] != 0);
    (give<Parts>(slopes, rest), ...);
  }

  template <class Part, class Item>
  WF_DEVICE static void give([[maybe_unused]] const Slopes& slopes, [[maybe_unused]] Item& result) {
    if constexpr (requires { requires Part::Gradient::kWhole == Of::kInputs; }) {
      result = convert<Item>(slopes.template of<typename Part::Gradient>());
    }
  }

  Inner inner;
};

}  // namespace warpfold::device
