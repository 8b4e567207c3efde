// Instantiates each kernel template, in the shape of a generated stub.
#define WF_FEATURE_LEVEL 90
#include "kernels/long_rows.cuh"
#include "kernels/short_rows.cuh"

namespace warpfold::device {

template <class T>
struct Sum {
  using State = T;
  static constexpr bool kExact = !kIsFloat<T>;
  static State identity() { return {}; }
  static State combine(State l, State r) { return add(l, r); }
};

template <class In, class State, class Out, bool Scan>
struct Sample {
  using Input = In;
  using Output = Out;
  using Op = Sum<State>;
  static constexpr bool kScan = Scan;
  static constexpr bool kExclusive = Scan;
  static constexpr bool kReverse = Scan;
  static constexpr bool kSharesRows = true;
  static constexpr bool kLooksBack = true;
  static constexpr u32 kPack = 2;
  static State load(Input item) { return convert<State>(item); }
  static Output store(State state) { return convert<Output>(state); }
  static Output of_nothing() { return {}; }
};

WF_KERNEL(kThreads) void all_kernels(Arguments arguments) {
  long_rows<Sample<f16, f64, bf16, true>>(arguments, 0);
  long_rows<Sample<bool8, u64, f16, true>>(arguments, 0);
  long_rows<Sample<f32, i8, i8, false>>(arguments, 0);
  short_rows<Sample<f32, f32, f32, true>>(arguments, 0);
  short_rows<Sample<u8, u8, bool8, false>>(arguments, 0);
}
WF_EXPORT_KERNEL(all_kernels)

}  // namespace warpfold::device
