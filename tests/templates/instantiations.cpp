// Instantiates each built-in kernel template, in the shape of a generated stub.
#define WF_FEATURE_LEVEL 90
#include "adaptors/carrying.cuh"
#include "adaptors/flagged.cuh"
#include "adaptors/optional.cuh"
#include "adaptors/recurrence_adjoints.cuh"
#include "adaptors/wide.cuh"
#include "adaptors/words.cuh"
#include "kernels/chunks.cuh"
#include "kernels/columns.cuh"
#include "kernels/direct_columns.cuh"
#include "kernels/runs.cuh"
#include "kernels/segmented_columns.cuh"
#include "kernels/segments.cuh"
#include "kernels/select.cuh"
#include "kernels/serial.cuh"
#include "kernels/short_rows.cuh"
#include "kernels/walked_columns.cuh"
#include "operator_scope.cuh"
#include "shortcuts/affine.cuh"
#include "shortcuts/moments.cuh"
#include "shortcuts/product.cuh"
#include "standard_names.cuh"
#include "table.cuh"

namespace warpfold::device {

constexpr u32 kSampleWords = 32;

template <class In, class T, class Out>
struct Sum {
  using State = T;
  static constexpr bool kExact = !kIsFloat<T>;
  static constexpr bool kNests = kIsSame<T, f32>;
  static constexpr bool kHasEmpty = true;
  static constexpr bool kIsChecked = !kNests;
  using Shortcut = void;
  [[nodiscard]] State identity() const { return {}; }
  [[nodiscard]] State combine(State l, State r) const { return add(l, r); }
  [[nodiscard]] State seed(State value) const { return value; }
  [[nodiscard]] State load(i64 /*index*/, In item) const { return convert<State>(item); }
  [[nodiscard]] bool keeps(i64 /*index*/, In item) const { return convert<bool>(item); }
  void store(State state, i64 /*index*/, In /*item*/, Out& result) const { finish(state, result); }
  void store_empty(Out& result) const { result = {}; }
  void finish(State state, Out& result) const { result = convert<Out>(state); }
  void finish_empty(Out& result) const { result = {}; }

  const Operands<kSampleWords>& operands;
  const FaultPort* port;
};

template <class In, class State, class Out, bool Scan, bool Dense = true, bool SharesRows = true>
struct Sample {
  using Op = Sum<In, State, Out>;
  using Inputs = List<ItemArray<In, 6, Dense, Dense, 0>>;
  using Outputs = List<ItemArray<Out, 12, Dense, Dense, sizeof(In) == sizeof(Out) ? 0 : kOwnArea>>;
  using Totals = List<RowArray<Out, 18>>;
  using Seeds = List<RowValue<State, 21>>;
  using Rejected = List<>;
  using Begins = void;
  using Ends = void;
  using SegmentCount = void;
  using Length = void;
  using Count = void;
  using Offset = i32;
  static constexpr bool kListsPlaces = false;
  static constexpr bool kJoinsLines = Scan;
  static constexpr bool kHasChunks = false;
  static constexpr bool kIsWide = false;
  static constexpr bool kScan = Scan;
  static constexpr bool kExclusive = Scan;
  static constexpr bool kReverse = Scan;
  static constexpr bool kDiscards = false;
  static constexpr bool kTakesAnyBits = true;
  static constexpr bool kFlagged = false;
  static constexpr bool kSharesRows = SharesRows;
  static constexpr bool kLooksBack = true;
  static constexpr bool kHasFewTiles = Scan && SharesRows;
  static constexpr bool kPrefetches = Scan;
  static constexpr bool kCommutes = SharesRows;
  static constexpr u32 kTurns = 2;
  static constexpr u32 kPack = 2;
  static constexpr u32 kItemDims = 2;
  static constexpr u32 kColumnDims = 2;
  static constexpr u32 kRowDims = 2;
  static constexpr u32 kWords = kSampleWords;
};

struct FlaggedSample : Sample<f32, f32, f32, true> {
  using Op = Flagged<Sum<f32, f32, f32>, true, true, f32>;
  using Inputs = List<ItemArray<bool8, 24, true, true, 0>, ItemArray<f32, 6, true, true, 1>>;
  using Totals = List<>;
  static constexpr bool kFlagged = true;
};

struct KeyedSample : FlaggedSample {
  using Op = Keyed<Sum<f32, f32, f32>, true, f32>;
  using Inputs =
      List<ItemArray<bf16, 24, true, true, 0>, ItemArray<bf16, 27, true, true, 1, Fetch::kNext>,
           ItemArray<f32, 6, true, true, 2>>;
};

template <bool Scan>
struct SegmentedSample : Sample<f32, f32, f32, Scan> {
  using Begins = RowArray<u64, 24>;
  using Ends = RowArray<i8, 27>;
  using SegmentCount = RowArray<i32, 30>;
};

struct WideSample : SegmentedSample<true> {
  using Pair = Small<f32, 2>;
  using Op = Wide<Sum<f32, f64, f32>, 2>;
  using Inputs = List<ItemArray<Pair, 6, false, false, 0, Fetch::kOwn, InMemory<8, 0>>>;
  using Outputs = List<ItemArray<Pair, 12, false, false, kNoArea, Fetch::kOwn, InMemory<4, 0>>>;
  using Totals = List<RowArray<Pair, 18, InMemory<4, 0>>>;
  using Seeds = List<RowValue<f64, 21>>;
  static constexpr bool kIsWide = true;
};

template <Pass Which, Fetch Reads, Fetch Writes>
struct ChunkSample : SegmentedSample<true> {
  using Op = Sum<f32, f64, f32>;
  using Inputs = List<ItemArray<f32, 6, false, false, 0, Reads, InMemory<4, 0>>>;
  using Outputs = List<ItemArray<f32, 12, false, false, kNoArea, Writes, InMemory<4, 0>>>;
  using Seeds = List<RowValue<f64, 21>>;
  using Starts = RowArray<u32, 30>;
  static constexpr Pass kPass = Which;
  static constexpr bool kHasChunks = true;
  static constexpr bool kHasLongSteps = Which == Pass::kTotals;
  static constexpr u32 kItemDims = 1;
};

struct BlocksSample : Sample<f32, f64, f32, true> {
  using Op = Optional<Sum<f32, f64, f32>>;
  using Length = RowArray<u32, 30>;
};

struct PartitionSample : Sample<f32, u64, i64, false> {
  using Rejected = List<ItemArray<f16, 24, false, false, 0>>;
  using Count = RowArray<i32, 30>;
  static constexpr bool kListsPlaces = true;
};

struct RunsSample : PartitionSample {
  using Op = BesideKeys<Sum<f32, f32, i64>>;
  using Inputs = List<ItemArray<u8, 24, false, false, 0>, ItemArray<f32, 6, true, true, 1>>;
  using Seeds = List<>;
};

template <class T>
struct ProductFields {
  T x;
  i32 exponent;
};

template <class T>
struct AffineFields {
  T a;
  T b;
  i32 a_exponent;
  i32 b_exponent;
};

struct MomentFields {
  f32 count;
  f32 mean;
  f32 low;
  f32 squares;
};

// It shows the compiler a shortcut, and computes nothing of use.
template <template <class...> class Which, class Own, bool Nests>
struct WithShortcut : Sample<f32, f32, f32, true> {
  struct Op {
    using State = Own;
    using Fields = Own;
    using Shortcut = Which<Own>;
    static constexpr bool kExact = !Nests;
    static constexpr bool kNests = Nests;
    static constexpr bool kHasEmpty = false;
    static constexpr bool kIsChecked = false;
    [[nodiscard]] State identity() const { return {}; }
    [[nodiscard]] State combine(const State& l, const State& r) const {
      if constexpr (requires { Shortcut::combine(l, r); }) return Shortcut::combine(l, r);
      return r;
    }
    [[nodiscard]] State opened(const State& state) const { return state; }
    [[nodiscard]] State closed(const State& state) const { return state; }
    [[nodiscard]] State seed(f32 x) const { return load(0, x); }
    [[nodiscard]] State raw_load(i64 /*index*/, f32 x, f32 /*other*/ = 0) const {
      return bit_cast<State>(x);
    }
    [[nodiscard]] State load(i64 index, f32 x, f32 /*other*/ = 0) const {
      return Shortcut::normalised(raw_load(index, x));
    }
    void store(State state, i64 /*index*/, f32 /*item*/, f32& y) const { finish(state, y); }
    void finish(State state, f32& y) const { y = bit_cast<f32>(state); }

    const Operands<kSampleWords>& operands;
    const FaultPort* port;
    f32 parameter0 = 0;
    i64 parameter1 = 0;
  };
};

using Recurrence = WithShortcut<AffineShortcut, AffineFields<f32>, false>;

template <u32 Number, Fetch Which = Fetch::kOwn>
using Floats = ItemArray<f32, 6 + 3 * Number, true, true, Number, Which>;

struct AdjointSample : Recurrence {
  using Op = Carrying<RecurrenceAdjoint<Recurrence::Op, false, GatesThen::kMending, f32>>;
  using Inputs = List<Floats<0>, Floats<1>, Floats<2, Fetch::kNext>>;
  using Outputs = List<Floats<0>, Floats<1>>;
};

struct MendingSample : AdjointSample {
  using Op = Mending<Recurrence::Op, false, false, true, f32>;
  using Inputs = List<Floats<0>, Floats<1>, Floats<2>, Floats<3>, Floats<4>>;
  using Totals = List<>;
};

struct SlopesSample : MendingSample {
  using Op = GateSlopes<Recurrence::Op>;
  using Inputs = List<Floats<0>, Floats<1>, Floats<2>>;
  using Outputs = List<Floats<0>>;
};

struct JoiningSample : Sample<u64, u64, u64, false> {
  using Op = GivingWords<SeededByWords<LoadingWords<Reversed<Sum<u64, u64, u64>>>>>;
};

template <bool Scan>
struct PlainColumns : Sample<f32, f32, f32, Scan> {
  static constexpr u32 kItemDims = 1;
};

WF_KERNEL(kThreads, 1) void all_kernels(Arguments arguments, Operands<kSampleWords> operands) {
  long_rows(Call<Sample<f16, f64, bf16, true>>(arguments, operands));
  long_rows(Call<Sample<bool8, u64, f16, false, false>>(arguments, operands));
  long_rows(Call<FlaggedSample>(arguments, operands));
  short_rows(Call<Sample<f32, complex64, complex128, true, false>>(arguments, operands));
  short_rows(Call<Sample<u8, u8, bool8, false>>(arguments, operands));
  columns(Call<Sample<f32, i8, i8, true>>(arguments, operands));
  columns(Call<Sample<f32, f32, f32, false, false, false>>(arguments, operands));
  columns(Call<PlainColumns<true>>(arguments, operands));
  columns(Call<PlainColumns<false>>(arguments, operands));
  walked_columns(Call<PlainColumns<true>>(arguments, operands));
  direct_columns(Call<PlainColumns<true>>(arguments, operands));
  direct_columns(Call<PlainColumns<false>>(arguments, operands));
  direct_columns(Call<Sample<u8, u8, u8, true, false, false>>(arguments, operands));
  segments(Call<Sample<f32, f32, f32, true>>(arguments, operands));
  segments(Call<Sample<f32, f32, f32, false>>(arguments, operands));
  long_rows(
      Call<WithShortcut<ProductShortcut, ProductFields<complex64>, true>>(arguments, operands));
  short_rows(Call<AdjointSample>(arguments, operands));
  stand_by(arguments, [&] { short_rows(Call<MendingSample>(arguments, operands)); });
  short_rows(Call<SlopesSample>(arguments, operands));
  serial(Call<JoiningSample>(arguments, operands));
  short_rows(Call<WithShortcut<MomentsShortcut, MomentFields, false>>(arguments, operands));
  select(Call<Sample<f32, u64, f32, false>>(arguments, operands));
  select(Call<PartitionSample>(arguments, operands));
  runs(Call<RunsSample>(arguments, operands));
  long_rows(Call<KeyedSample>(arguments, operands));
  segmented_columns(Call<SegmentedSample<true>>(arguments, operands));
  segmented_columns(Call<SegmentedSample<false>>(arguments, operands));
  segmented_columns(Call<BlocksSample>(arguments, operands));
  segmented_columns(Call<WideSample>(arguments, operands));
  chunks(Call<ChunkSample<Pass::kTotals, Fetch::kNext, Fetch::kOwn>>(arguments, operands));
  chunks(Call<ChunkSample<Pass::kScan, Fetch::kHeld, Fetch::kOnce>>(arguments, operands));
  chunks(Call<ChunkSample<Pass::kScan, Fetch::kShared, Fetch::kShared>>(arguments, operands));
  const Table<f16, f32, 2, false> table(nullptr, operands.word, &arguments.port, 0);
  *operands.address<f32, 0>() = table[table.size()] + table(table.extent(0), 1);
}
WF_EXPORT_KERNEL(all_kernels)

}  // namespace warpfold::device
