#include "engine/kernel_spec.h"

#include <fmt/format.h>

#include <array>

#include "engine/dtype_traits.h"

namespace warpfold::detail {
namespace {

constexpr std::string_view kStub = R"(#define WF_FEATURE_LEVEL {feature_level}
#include "kernels/{kernel}.cuh"

namespace warpfold::device {{

using State = {accumulator};

struct Operator {{
  using State = device::State;
  static constexpr bool kExact = {exact};
  WF_DEVICE static State identity() {{ return static_cast<State>({identity}); }}
  WF_DEVICE static State combine(State l, State r) {{ return static_cast<State>({combine}); }}
}};

struct Spec {{
  using Input = {input};
  using Output = {output};
  using Op = Operator;
  static constexpr bool kScan = {scan};
  static constexpr bool kExclusive = {exclusive};
  static constexpr bool kReverse = {reverse};
  static constexpr bool kSharesRows = {shares_rows};
  static constexpr bool kLooksBack = {looks_back};
  static constexpr u32 kPack = {pack};
  WF_DEVICE static State load(Input item) {{ return convert<State>(item); }}
  WF_DEVICE static Output store(State state) {{ return convert<Output>(state); }}
  WF_DEVICE static Output of_nothing() {{
    using State = {output_arithmetic};
    return convert<Output>(static_cast<State>({empty}));
  }}
}};

WF_KERNEL(kThreads) void {symbol}(Arguments arguments, State seed) {{
  {kernel}<Spec>(arguments, seed);
}}
WF_EXPORT_KERNEL({symbol})

}}  // namespace warpfold::device
)";

std::string_view storage_name(DType type) { return type == boolean ? "bool8" : name_of(type); }

std::string describe(const KernelSpec& spec) {
  constexpr std::array<std::string_view, 4> kRowClasses{"a thread a row", "lanes share a row",
                                                        "a block a row", "look-back"};
  const Operation& operation = spec.operation;
  std::string text =
      fmt::format("{} {} {}", operation.call(), operation.op->name, name_of(operation.input));
  if (operation.output != operation.input) text += fmt::format(" to {}", name_of(operation.output));
  if (operation.accumulator != operation.output) {
    text += fmt::format(" in {}", name_of(operation.accumulator));
  }
  return fmt::format("{} ({}{}{}, packs of {}{})", text, operation.exclusive ? "exclusive, " : "",
                     operation.reverse ? "reverse, " : "",
                     kRowClasses.at(static_cast<std::size_t>(spec.row_class)), spec.pack,
                     spec.feature_level < 80 ? ", portable" : "");
}

}  // namespace

std::size_t KernelSpecHash::operator()(const KernelSpec& spec) const noexcept {
  const Operation& operation = spec.operation;
  auto hash = reinterpret_cast<std::size_t>(operation.op);
  const auto mix = [&](auto... parts) {
    ((hash = 31 * hash + static_cast<std::size_t>(parts)), ...);
  };
  mix(operation.primitive, operation.input, operation.output, operation.accumulator,
      operation.exclusive, operation.reverse, spec.row_class, spec.pack, spec.architecture);
  return hash;
}

runtime::KernelSource generate_source(const KernelSpec& spec) {
  using fmt::arg;
  const Operation& operation = spec.operation;
  const OpDefinition& op = *operation.op;
  const std::string_view kernel = spec.row_class < RowClass::kBlock ? "short_rows" : "long_rows";
  const std::string symbol = fmt::format("warpfold_{}_{}", operation.call(), kernel);
  return {symbol, describe(spec),
          fmt::format(kStub, arg("feature_level", spec.feature_level), arg("kernel", kernel),
                      arg("symbol", symbol), arg("accumulator", name_of(operation.accumulator)),
                      arg("input", storage_name(operation.input)),
                      arg("output", storage_name(operation.output)),
                      arg("output_arithmetic", name_of(arithmetic_type(operation.output))),
                      arg("exact", !(op.rounds_floats && is_float(operation.accumulator))),
                      arg("identity", op.identity), arg("empty", op.empty),
                      arg("combine", op.combine), arg("scan", operation.is_scan()),
                      arg("exclusive", operation.exclusive), arg("reverse", operation.reverse),
                      arg("shares_rows", spec.row_class != RowClass::kThread),
                      arg("looks_back", spec.row_class == RowClass::kLookBack),
                      arg("pack", spec.pack))};
}

}  // namespace warpfold::detail
