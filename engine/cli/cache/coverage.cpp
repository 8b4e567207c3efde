// Which kernels exist for an operation is asked of the planner. This only lists the operations.
#include "engine/cli/cache/coverage.h"

#include <algorithm>
#include <set>

#include "engine/call/invocation.h"
#include "engine/cli/default_types.h"
#include "engine/plan/planner.h"

namespace warpfold::cli {
namespace {

// It stands for all shapes whose axes merge as its own do.
struct Pattern {
  std::string_view partition;
  Dims shape;
  Partition over;
};

// Neighbouring axes that are both combined, or both kept, merge into one, so the two kinds take
// turns. Where the last is combined, its extent decides whether the items lie in rows or columns.
std::vector<Pattern> all_patterns() {
  std::vector<Pattern> patterns{{"flat", {2}, {}},
                                {"blocks", {5}, blocks(2)},
                                {"flags", {2}, head_flags({nullptr, u8, {2}})},
                                {"offsets", {2}, segments({nullptr, i32, {3}})},
                                {"offsets", {2}, segments({nullptr, i64, {3}})}};
  for (std::size_t rank = 1; rank <= kMaxRank; ++rank) {
    for (const auto& [last_is_kept, last] : {std::pair{1U, 2}, {0U, 2}, {0U, 256}}) {
      std::vector<std::size_t> combined;
      for (std::size_t axis = (rank - 1 + last_is_kept) % 2; axis < rank; axis += 2)
        combined.push_back(axis);
      std::vector<std::int64_t> shape(rank, 2);
      shape.back() = last;
      if (!combined.empty())
        patterns.push_back({combined.size() > 1 ? "axes" : "axis", shape, axes(combined)});
    }
  }
  return patterns;
}

bool is_wanted(const std::vector<std::string>& wanted, std::string_view name) {
  return wanted.empty() || std::ranges::count(wanted, name) != 0;
}

// The front ends widen a sum of integers, and C++ callers mostly do not, so both are wanted.
std::vector<TypePair> with_own_types(const Op& op, const std::vector<TypePair>& given) {
  std::vector<TypePair> all = given;
  for (const TypePair& types : given) {
    const std::size_t inputs = op.definition()->source.inputs.size();
    const DType usual = op.output_types(std::vector(inputs, types.input))[0];
    if (!types.output && usual != default_output_type(op, 0, types.input)) {
      all.push_back({types.input, usual});
    }
  }
  return all;
}

// The kernels of one operator and type.
class Search {
 public:
  Search(const Op& op, const TypePair& types, CoveringKernels& found)
      : op_(op),
        types_(types),
        origin_(fmt::format("{} of {}", op.name(), name_of(types.input))),
        found_(found) {}

  void scan(const Pattern& pattern) {
    if (pattern.partition == "axes") return;
    for (const bool exclusive : {false, true}) {
      for (const bool reverse : {false, true}) {
        add(pattern.shape, pattern.shape, ScanOptions{pattern.over, exclusive, reverse});
      }
    }
  }

  void reduce(const Pattern& pattern) {
    if (pattern.partition == "flags") return;
    add(pattern.shape, reduced_shape(pattern.shape, pattern.over), ReduceOptions{pattern.over});
  }

  // Some calls are refused, such as an exclusive one with an unsigned index. Only if all are is it
  // the types' fault.
  void finish() const {
    if (seen_.empty() && !refusal_.empty()) found_.refusals.push_back(origin_ + ": " + refusal_);
  }

 private:
  void add(const Dims& from, const Dims& to, const auto& options) try {
    const detail::OpDefinition& definition = *op_.definition();
    const std::vector inputs(definition.source.inputs.size(), View(nullptr, types_.input, from));
    Views outputs;
    for (std::size_t number = 0; number < definition.source.outputs.size(); ++number) {
      const DType usual = default_output_type(op_, number, types_.input);
      const bool is_index_beside_value = number > 0 && definition.index_output == number;
      outputs.push_back(
          {nullptr, is_index_beside_value ? usual : types_.output.value_or(usual), to});
    }
    const detail::Invocation made(inputs, outputs, op_, options);
    const detail::Problem problem(made.call);
    for (const detail::KernelSpec& spec : detail::possible_kernels(problem)) {
      const detail::Blueprint kernel{problem.op, nullptr, spec};
      if (seen_.insert(kernel.key()).second)
        found_.kernels.push_back({kernel, made.call.name(), false, origin_});
    }
  } catch (const Error& error) {
    refusal_ = error.what();
  }

  const Op& op_;
  TypePair types_;
  std::string origin_;
  CoveringKernels& found_;
  std::set<std::string> seen_;
  std::string refusal_;
};

}  // namespace

CoveringKernels covering_kernels(const Coverage& coverage) {
  CoveringKernels found;
  for (const Op& op : coverage.ops) {
    for (const TypePair& types : with_own_types(op, coverage.types)) {
      Search search(op, types, found);
      for (const Pattern& pattern : all_patterns()) {
        if (!is_wanted(coverage.partitions, pattern.partition)) continue;
        if (is_wanted(coverage.calls, "scan")) search.scan(pattern);
        if (is_wanted(coverage.calls, "reduce")) search.reduce(pattern);
      }
      search.finish();
    }
  }
  return found;
}

}  // namespace warpfold::cli
