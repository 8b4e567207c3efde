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

#include "convert.cuh"

namespace warpfold::device {

// The operator's structs, and whether a state comes before the item.
enum class Of { kInputs, kState, kGradient, kFlag, kNothing };

// A `T` that lies `Offset` bytes into one of them.
template <Of Whole, class T, u32 Offset = 0>
struct Part {
  static WF_CONSTANT Of kWhole = Whole;
  static WF_CONSTANT u32 kWords = Words<T>::kCount;

  template <class Struct>
  WF_DEVICE static T& of(const Struct& whole) {
    return *reinterpret_cast<T*>(reinterpret_cast<u8*>(const_cast<Struct*>(&whole)) + Offset);
  }

  template <class Struct, class Item>
  WF_DEVICE static void set(Struct& whole, const Item& item) {
    of(whole) = convert<T>(item);
  }

  template <class Struct>
  WF_DEVICE static void pack(const Struct& whole, u32* words) {
    const auto own = bit_cast<Words<T>>(of(whole));
    WF_UNROLL(kWords)
    for (u32 i = 0; i < kWords; ++i) words[i] = own.word[i];
  }

  template <class Struct>
  WF_DEVICE static void unpack(const u32* words, Struct& whole) {
    Words<T> own;
    WF_UNROLL(kWords)
    for (u32 i = 0; i < kWords; ++i) own.word[i] = words[i];
    of(whole) = bit_cast<T>(own);
  }
};

template <class T>
WF_DEVICE T sum_of(T a, const T& b) {
  if constexpr (kIsSmall<T>) {
    for_each_element<T>([&](u32 i) { a[i] = sum_of(a[i], b[i]); });
    return a;
  } else {
    return a + b;
  }
}

// The gradient of a value that was converted, from that of the result.
template <class From, class To>
WF_DEVICE void pull_copy(const From& from, To& to) {
  if constexpr (kIsSmall<To>) {
    for_each_element<To>([&](u32 i) { pull_copy(from[i], to[i]); });
  } else if constexpr (kIsComplex<From> && !kIsComplex<To>) {
    to = convert<To>(from.re);
  } else {
    to = convert<To>(from);
  }
}

// Every float in it is a NaN, so that a result shows it if it depends on what was left out.
template <class Struct>
WF_DEVICE Struct unknown() {
  Words<Struct> words;
  WF_UNROLL(Words<Struct>::kCount)
  for (u32& word : words.word) word = ~0U;
  return bit_cast<Struct>(words);
}

// Some fields of a state, as the words of a span from `First` on.
template <u32 First, class Parts>
struct Kept;

template <u32 First, class... Parts>
struct Kept<First, List<Parts...>> {
  static WF_CONSTANT u32 kEnd = (First + ... + Parts::kWords);

  template <class Fields, class Span>
  WF_DEVICE static void put([[maybe_unused]] const Fields& fields, Span& span) {
    [[maybe_unused]] u32* words = span.word + First;
    ((Parts::pack(fields, words), words += Parts::kWords), ...);
  }

  // The other fields are those of `rest`.
  template <class Span, class Fields>
  WF_DEVICE static Fields take(const Span& span, Fields rest) {
    [[maybe_unused]] const u32* words = span.word + First;
    ((Parts::unpack(words, rest), words += Parts::kWords), ...);
    return rest;
  }

  template <class Fields>
  WF_DEVICE static Fields sum([[maybe_unused]] const Fields& a, [[maybe_unused]] const Fields& b) {
    Fields both{};
    (Parts::set(both, sum_of(Parts::of(a), Parts::of(b))), ...);
    return both;
  }
};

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

enum class Forward { kInclusive, kExclusive, kReduce };

// Its scan is exclusive, so an item's state is the span of all those after it. A reduce's gradient
// enters as the seed. An item whose index is the parameter `FirstIndex` has no state before it.
//
// The first three lists are the parts of a span, and the others those that the arrays hold.
template <class Inner, Forward Kind, auto FirstIndex, class Starts, class Totals, class Pulls,
          class Items, class Results, class Seeds, class SeedResults>
struct Pullback;

template <class Inner, Forward Kind, auto FirstIndex, class Starts, class Totals, class Pulls,
          class... ItemParts, class... ResultParts, class... SeedParts, class... SeedResultParts>
struct Pullback<Inner, Kind, FirstIndex, Starts, Totals, Pulls, List<ItemParts...>,
                List<ResultParts...>, List<SeedParts...>, List<SeedResultParts...>> {
  using Fields = typename Inner::Fields;
  using Inputs = typename Inner::Inputs;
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

  [[nodiscard]] WF_DEVICE State identity() const { return {}; }

  [[nodiscard]] WF_DEVICE State combine(const State& later, const State& earlier) const {
    if (later.word[0] == 0) return earlier;
    if (earlier.word[0] == 0) return later;
    const Fields start = Start::take(earlier, unknown<Fields>());
    const Fields total = Total::take(earlier, unknown<Fields>());
    return span_of(start, joined(total, Total::take(later, unknown<Fields>())),
                   Pull::sum(pull_of(earlier), pulled(start, total, pull_of(later)).to_left));
  }

  template <class... Items>
  [[nodiscard]] WF_DEVICE State load(i64 index, const Items&... items) const {
    Known known;
    (known.template take<ItemParts>(items), ...);
    const Step step = step_of(index, known);
    return span_of(
        step.before, step.item,
        Kind == Forward::kInclusive ? pulled(step.before, step.item, step.own).to_left : step.own);
  }

  template <class... Values>
  [[nodiscard]] WF_DEVICE State seed(const Values&... values) const {
    Known known;
    (known.template take<SeedParts>(values), ...);
    Fields pull{};
    Inputs unused{};
    inner.pull_store(known.state, 0, known.inputs, known.gradient, pull, unused);
    return span_of(known.state, known.state, pull);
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
    if constexpr (kIsInMemory<Fields>) {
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
    if constexpr (Kind != Forward::kReduce) {
      const bool is_after = Kind == Forward::kInclusive && step.has_before;
      inner.pull_store(is_after ? joined(step.before, step.item) : step.before, index, known.inputs,
                       known.gradient, step.own, step.direct);
    }
    return step;
  }

  template <class... Parts, class... ItemsAndResults>
  WF_DEVICE void store_as(List<Parts...> /*parts*/, const State& later, i64 index,
                          ItemsAndResults&... rest) const {
    Known known;
    (known.template take<Parts>(rest), ...);
    const Step step = step_of(index, known);
    Fields whole = pull_of(later);
    if constexpr (Kind == Forward::kInclusive) whole = Pull::sum(whole, step.own);
    // Nothing depends on the last item of an exclusive scan, even if its vjp is not finite.
    const bool is_used = Kind == Forward::kInclusive || later.word[0] != 0;
    if (step.has_before) whole = pulled(step.before, step.item, whole).to_right;
    Inputs loaded{};
    if (is_used) inner.pull_load(index, known.inputs, whole, loaded);
    (give<Parts>(loaded, step.direct, rest), ...);
  }

  template <class Part, class Item>
  WF_DEVICE static void give([[maybe_unused]] const Inputs& loaded,
                             [[maybe_unused]] const Inputs& direct, [[maybe_unused]] Item& result) {
    if constexpr (requires { typename Part::Gradient; }) {
      auto gradient = Part::Gradient::of(loaded);
      if constexpr (Inner::kStoresInputs) gradient = sum_of(gradient, Part::Gradient::of(direct));
      result = convert<Item>(gradient);
    }
  }

  Inner inner;
};

}  // namespace warpfold::device
