// The calls of Engine on a sharded array: each rank sums its shard up, all ranks gather those
// states, and each joins the ones that it needs.
#include <algorithm>
#include <numeric>

#include "engine/access.h"
#include "engine/problem/types.h"
#include "engine/shards/exchange.h"
#include "engine/shards/state_words.h"
#include "engine/steps.h"
#include "runtime/digest.h"
#include "runtime/fail.h"

namespace warpfold {
namespace detail {
namespace {

using runtime::fail;
using Kind = Access::PartitionKind;

Problem describe_shard(Request request, OpDefinition& stand_in) {
  if (const Kind kind = Access::kind(*request.over); kind != Kind::kFlat && kind != Kind::kAxes) {
    fail(ErrorCode::kUnsupported, "{}: `over` must be flat or axes", request.call());
  }
  if (request.scratch) {
    fail(ErrorCode::kUnsupported, "{}: it takes no `scratch`; give the engine an allocator",
         request.call());
  }
  // Whether there are no items is a question for the whole array.
  stand_in = *request.op;
  stand_in.needs_items = false;
  request.op = &stand_in;
  return describe(request);
}

std::uint64_t signature_of(const Request& request, const Problem& problem) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", request.call(), name_of(problem.operation.accumulator),
                  request.exclusive, request.reverse, problem.seeded,
                  shape_text(reduced_shape(request.inputs[0].shape(), *request.over)),
                  std::string_view(request.op->key.data(), request.op->key.size()));
  const auto add = [&](const ValueBits& value) {
    text += fmt::format(" {} {}", value[0], value[1]);
  };
  for (const Operand& seed : problem.seeds) add(seed.value);
  for (const ValueBits& parameter : problem.parameters) add(parameter);
  return std::stoull(runtime::digest_of(text).substr(0, 16), nullptr, 16);
}

Dims prefixed(std::int64_t first, std::span<const std::int64_t> rest) {
  std::vector<std::int64_t> all{first};
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

// The state of each row lies in one array for each of its words, and those of a rank lie together.
class ShardedCall {
 public:
  ShardedCall(const Request& request, const Problem& problem, const Exchange& exchange,
              std::size_t rank, std::vector<std::int64_t> lengths)
      : request_(request),
        exchange_(exchange),
        accumulator_(problem.operation.accumulator),
        words_(*request.op, accumulator_),
        rows_(problem.rows.count),
        reduced_axes_(problem.rows.axes),
        row_shape_(reduced_shape(request.inputs[0].shape(), *request.over)),
        rank_(rank),
        lengths_(std::move(lengths)),
        nests_(request.primitive == Primitive::kScan && problem.op->nests(accumulator_)),
        rehearses_(nests_ || (request.reverse && problem.op->traits.algebra == Algebra::kAffine)),
        summing_up_(rehearses_ ? words_.rehearsing() : words_.summing_up(request.reverse)),
        with_offset_(request.parameters) {
    with_offset_.push_back({kShardOffset, items_in(0, rank_)});
  }

  void operator()(Steps& steps) const {
    const std::size_t ranks = lengths_.size();
    const View mine = steps.take(u64, {words_.count(), rows_});
    const View all = steps.take(u64, {ranks, words_.count(), rows_});
    sum_up(steps, split(mine));
    if (!steps.is_rehearsal()) {
      exchange_.all_gather(mine.data(), const_cast<void*>(all.data()), 8 * words_.count() * rows_);
    }
    if (request_.primitive == Primitive::kScan && lengths_[rank_] != 0) scan(steps, mine, all);
    if (std::ranges::all_of(request_.totals, &View::is_unused)) return;
    join(steps, mine, all, ranks, request_.totals, false);
  }

 private:
  [[nodiscard]] std::int64_t items_in(std::size_t first, std::size_t end) const {
    return std::accumulate(lengths_.data() + first, lengths_.data() + end, std::int64_t{0});
  }

  // A view of each word of the rows' states, from `first` words into `memory`.
  [[nodiscard]] Views split(const View& memory, std::size_t first, const Dims& shape,
                            const Dims& strides) const {
    auto* start = static_cast<std::uint64_t*>(const_cast<void*>(memory.data()));
    Views views;
    for (std::size_t word = 0; word < words_.count(); ++word) {
      views.push_back(
          {start != nullptr ? start + first + word * rows_ : start, u64, shape, strides});
    }
    return views;
  }

  [[nodiscard]] Views split(const View& memory) const { return split(memory, 0, row_shape_, {}); }

  // A scan that nests needs its own total. So does a reversed one that has a shortcut, since a
  // reduce cannot take that backwards.
  void sum_up(Steps& steps, const Views& words) const {
    if (!rehearses_) {
      return steps.reduce(
          request_.inputs, words, summing_up_,
          {.over = *request_.over, .accumulator = accumulator_, .parameters = with_offset_});
    }
    Views outputs{request_.outputs[0]};
    Views totals{unused};
    for (const View& word : words) {
      outputs.push_back(unused);
      totals.push_back(word);
    }
    steps.scan(request_.inputs, outputs, summing_up_,
               {.over = *request_.over,
                .reverse = request_.reverse,
                .accumulator = accumulator_,
                .total = totals,
                .parameters = with_offset_});
  }

  // Combines the seed and the states of the first `count` ranks, in the order of the scan. For a
  // scan that nests it takes them one at a time, through `carry`, and so strictly from the left.
  void join(Steps& steps, const View& carry, const View& all, std::size_t count,
            const Views& outputs, bool gives_words) const {
    const auto pitch = static_cast<std::int64_t>(words_.count() * rows_);
    const Strides inner = strides_of(request_.call(), {"state"}, {nullptr, u64, row_shape_});
    Views results;
    for (const View& view : outputs) results.push_back(without_kept_axes(view));
    Seed init;
    for (const SeedValue& seed : request_.init) {
      const View* array = Access::array(seed);
      init.push_back(array != nullptr ? without_kept_axes(*array) : seed);
    }
    const std::size_t each = nests_ ? 1 : count;
    for (std::size_t done = 0; done < count; done += each) {
      const bool is_last = done + each == count;
      const Views states =
          split(all, (request_.reverse ? lengths_.size() - 1 - done : done) * pitch,
                prefixed(static_cast<std::int64_t>(each), row_shape_),
                prefixed(request_.reverse ? -pitch : pitch, {inner.data(), row_shape_.size()}));
      steps.reduce(states, is_last ? results : split(carry),
                   words_.joining(done != 0, gives_words || !is_last),
                   {.over = axis(0),
                    .init = done == 0 ? init : seeds_in(carry),
                    .accumulator = accumulator_,
                    .parameters = request_.parameters});
    }
  }

  [[nodiscard]] Seed seeds_in(const View& memory) const {
    Seed seeds;
    for (const View& word : split(memory)) seeds.push_back(word);
    return seeds;
  }

  // The join has other axes than the caller's reduce.
  [[nodiscard]] View without_kept_axes(const View& view) const {
    if (view.is_unused() || view.shape() == row_shape_ ||
        count_items(request_.call(), "init", view.shape()) != rows_) {
      return view;
    }
    const Strides all = strides_of(request_.call(), {"output"}, view);
    std::vector<std::int64_t> strides;
    for (std::size_t axis = 0; axis < request_.inputs[0].shape().size(); ++axis) {
      if (!reduced_axes_[axis]) strides.push_back(all[axis]);
    }
    return {const_cast<void*>(view.data()), view.dtype(), row_shape_, strides};
  }

  // `carry` is free once the states are gathered.
  void scan(Steps& steps, const View& carry, const View& all) const {
    const std::size_t ranks = lengths_.size();
    const bool is_first = (request_.reverse ? items_in(rank_ + 1, ranks) : items_in(0, rank_)) == 0;
    Seed init;
    if (is_first) {
      init = request_.init;
    } else {
      join(steps, carry, all, request_.reverse ? ranks - 1 - rank_ : rank_, split(carry), true);
      init = seeds_in(carry);
    }
    steps.scan(request_.inputs, request_.outputs, words_.scanning(!is_first),
               {.over = *request_.over,
                .exclusive = request_.exclusive,
                .reverse = request_.reverse,
                .init = init,
                .accumulator = accumulator_,
                .parameters = with_offset_});
  }

  const Request& request_;
  const Exchange& exchange_;
  DType accumulator_;
  StateWords words_;
  std::uint64_t rows_;
  AxisSet reduced_axes_;
  Dims row_shape_;
  std::size_t rank_;
  std::vector<std::int64_t> lengths_;
  bool nests_;
  bool rehearses_;
  Op summing_up_;
  Arguments with_offset_;
};

void check_index_types(const Request& request, std::uint64_t length) {
  const auto check = [&](const View& view, const Role& role) {
    if (request.op->index_output != role.number) return;
    check_holds(request.call(), role, view.dtype(), length - 1);
  };
  for_each_used(request.outputs, "output", check);
  for_each_used(request.totals, totals_role(request), check);
}

void run_sharded(EngineState& engine, const Shards& shards, Request request, const char* call) {
  request.caller = call;
  const Exchange exchange(engine, shards, call, request.stream);
  OpDefinition stand_in;
  Problem problem;
  Uses uses(call);
  try {
    problem = describe_shard(request, stand_in);
    check_memory(request, problem, uses);
    engine.check_reach(uses, engine.backend().queue(request.stream));
  } catch (const Error&) {
    exchange.report_failure();
    throw;
  }
  std::vector<std::int64_t> lengths =
      exchange.lengths({.length = problem.rows.length,
                        .rows = problem.rows.count,
                        .signature = signature_of(request, problem)});
  const std::int64_t length = std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0});
  if (length == 0 || problem.rows.count == 0) return engine.run(request);
  check_index_types(request, length);
  Steps(engine, call, request.stream, std::nullopt)
      .perform(
          ShardedCall(request, problem, exchange, shards.communicator.rank, std::move(lengths)),
          uses);
}

}  // namespace
}  // namespace detail

void Engine::scan_sharded(const Shards& shards, const Views& inputs, const Views& outputs,
                          const Op& op, const ScanOptions& options) const {
  detail::run_sharded(*state_, shards, detail::scan_request(inputs, outputs, op, options),
                      "scan_sharded");
}

void Engine::reduce_sharded(const Shards& shards, const Views& inputs, const Views& outputs,
                            const Op& op, const ReduceOptions& options) const {
  detail::run_sharded(*state_, shards, detail::reduce_request(inputs, outputs, op, options),
                      "reduce_sharded");
}

}  // namespace warpfold
