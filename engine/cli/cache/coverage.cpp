// The planner is not mirrored here but asked, about shapes on each side of whatever it may decide
// by.
#include "engine/cli/cache/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "engine/access.h"
#include "engine/cli/default_types.h"
#include "engine/kernel_table.h"
#include "engine/planner/planner.h"

namespace warpfold::cli {
namespace {

using Extents = std::vector<std::int64_t>;

struct Probe {
  std::string_view partition;
  Dims shape;
  Partition over;
};

// Each size up to `most` with each power of two that may divide it.
Extents lengths_up_to(std::int64_t most) {
  Extents lengths;
  for (std::int64_t scale = 1; scale <= most; scale *= 2) {
    lengths.push_back(scale);
    for (std::int64_t step = 1; step < scale && step <= 8; step *= 2)
      lengths.push_back(scale + step);
  }
  return lengths;
}

// Neighbouring axes that are both combined, or both kept, merge into one. So in every layout the
// two kinds take turns, and the innermost of each kind and the length of a row decide the rest.
void add_axis_probes(std::vector<Probe>& probes, std::size_t rank, bool last_is_combined) {
  Extents combined;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (((rank - 1 - axis) % 2 == 0) == last_is_combined) combined.push_back(std::int64_t(axis));
  }
  if (combined.empty()) return;
  const bool has_several = combined.size() > 1;
  const Extents inner_lengths = lengths_up_to(has_several ? 1 << 8 : 1 << 24);
  const Extents outer_lengths =
      has_several ? Extents{2, 3, 4, 5, 16, 17, 65, 257, 1025, 4097, 65537} : Extents{0};
  const auto add = [&](std::int64_t inner, std::int64_t outer, std::int64_t middle,
                       std::int64_t kept) {
    Extents shape(rank, 2);
    if (rank > 1) shape[rank - (last_is_combined ? 2 : 1)] = kept;
    for (const std::int64_t axis : combined) shape[axis] = middle;
    shape[combined.front()] = outer;
    shape[combined.back()] = inner;
    probes.push_back({has_several ? "axes" : "axis", shape, axes(combined)});
  };
  for (const std::int64_t inner : inner_lengths) {
    for (const std::int64_t outer : outer_lengths) {
      for (const std::int64_t middle : combined.size() > 2 ? Extents{2, 3} : Extents{2}) {
        for (const std::int64_t kept : {2, 256}) add(inner, outer, middle, kept);
      }
    }
  }
}

std::vector<Probe> all_probes() {
  std::vector<Probe> probes{{"flat", {0}, {}}, {"axis", {2, 0}, axis(1)}};
  for (const std::int64_t length : lengths_up_to(1 << 24)) {
    probes.push_back({"flat", {length}, {}});
    probes.push_back({"blocks", {2 * length + 1}, blocks(length)});
    probes.push_back({"flags", {length}, head_flags({nullptr, u8, {length}})});
  }
  for (const DType type : {i32, i64}) {
    for (const int length : {0, 100}) {
      probes.push_back({"offsets", {length}, segments({nullptr, type, {3}})});
    }
  }
  for (std::size_t rank = 1; rank <= kMaxRank; ++rank) {
    for (const bool last_is_combined : {false, true})
      add_axis_probes(probes, rank, last_is_combined);
  }
  return probes;
}

bool is_wanted(const std::vector<std::string>& wanted, std::string_view name) {
  return wanted.empty() || std::ranges::count(wanted, name) != 0;
}

// The front ends widen a sum of integers, and C++ callers mostly do not, so both are wanted.
std::vector<TypePair> with_own_types(const Op& op, const std::vector<TypePair>& given) {
  std::vector<TypePair> all = given;
  for (const TypePair& types : given) {
    const std::size_t inputs = detail::Access::handle(op).get().source.inputs.size();
    const DType usual = op.output_types(std::vector(inputs, types.input))[0];
    if (!types.output && usual != default_output_type(op, 0, types.input)) {
      all.push_back({types.input, usual});
    }
  }
  return all;
}

// The calls of one operator and type.
class Search {
 public:
  Search(const Op& op, const TypePair& types, CoveringCalls& found)
      : op_(op),
        definition_(detail::Access::handle(op).get()),
        types_(types),
        origin_(fmt::format("{} of {}", op.name(), name_of(types.input))),
        found_(found) {}

  void scan(const Probe& probe) {
    if (probe.partition == "axes") return;
    const Views from = inputs(probe.shape);
    const Views to = outputs(probe.shape);
    for (const bool exclusive : {false, true}) {
      for (const bool reverse : {false, true}) {
        consider(detail::scan_request(from, to, op_, {probe.over, exclusive, reverse}));
      }
    }
  }

  void reduce(const Probe& probe) {
    if (probe.partition == "flags") return;
    consider(detail::reduce_request(
        inputs(probe.shape), outputs(reduced_shape(probe.shape, probe.over)), op_, {probe.over}));
  }

  // Some shapes are refused, such as an empty one for argmax. Only if all are is it the types'
  // fault.
  void finish() const {
    if (seen_.empty() && !refusal_.empty()) found_.refusals.push_back(origin_ + ": " + refusal_);
  }

 private:
  [[nodiscard]] Views inputs(const Dims& shape) const {
    Views views;
    while (views.size() < definition_.source.inputs.size()) {
      views.push_back({nullptr, types_.input, shape});
    }
    return views;
  }

  [[nodiscard]] Views outputs(const Dims& shape) const {
    Views views;
    for (std::size_t number = 0; number < definition_.source.outputs.size(); ++number) {
      const DType usual = default_output_type(op_, number, types_.input);
      const bool is_index_beside_value = number > 0 && definition_.index_output == number;
      views.push_back(
          {nullptr, is_index_beside_value ? usual : types_.output.value_or(usual), shape});
    }
    return views;
  }

  void consider(const detail::Request& request) {
    // A refusal is slow, and types that do not go together would give one for every probe.
    constexpr int kEnoughRefusals = 64;
    if (seen_.empty() && refusals_ > kEnoughRefusals) return;
    try {
      const detail::Problem problem = detail::describe(request);
      if (problem.writes_nothing()) return;
      // The device decides which instructions a kernel uses, but never which kernel it is.
      if (!seen_.insert(detail::plan_schedule(problem, {}, false, {}).spec).second) return;
      found_.calls.push_back(
          {detail::save_call(detail::Access::handle(op_), request), false, origin_});
    } catch (const Error& error) {
      refusal_ = error.what();
      ++refusals_;
    }
  }

  const Op& op_;
  const detail::OpDefinition& definition_;
  TypePair types_;
  std::string origin_;
  CoveringCalls& found_;
  std::unordered_set<detail::KernelSpec, detail::HashOfBytes> seen_;
  std::string refusal_;
  int refusals_ = 0;
};

}  // namespace

CoveringCalls covering_calls(const Coverage& coverage) {
  CoveringCalls found;
  if (coverage.ops.empty()) return found;
  std::vector<Probe> probes = all_probes();
  std::erase_if(
      probes, [&](const Probe& probe) { return !is_wanted(coverage.partitions, probe.partition); });
  for (const Op& op : coverage.ops) {
    for (const TypePair& types : with_own_types(op, coverage.types)) {
      Search search(op, types, found);
      for (const Probe& probe : probes) {
        if (is_wanted(coverage.calls, "scan")) search.scan(probe);
        if (is_wanted(coverage.calls, "reduce")) search.reduce(probe);
      }
      search.finish();
    }
  }
  return found;
}

}  // namespace warpfold::cli
