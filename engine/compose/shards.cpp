// A call on a sharded array: each rank sums its shard up, all ranks gather those states, and each
// joins the ones that it needs.
#include "engine/compose/shards.h"

#include <warpfold/shards.h>

#include "engine/compose/sequence.h"

namespace warpfold::detail {
namespace {

// The state of each row lies in one array for each of its words, and those of a rank lie together.
class ShardedCall {
 public:
  ShardedCall(const Call& call, const Shard& shard, const Problem& problem, Sequence& sequence)
      : call_(call),
        shard_(shard),
        rows_(problem.rows),
        shape_(item_shape(call)),
        sequence_(sequence),
        words_(call.op, sequence.accumulator),
        pitch_(static_cast<std::int64_t>(words_.count() * rows_.count)),
        mine_(sequence.take(u64, {pitch_})),
        all_(sequence.take(u64, {shard.ranks, pitch_})),
        own_(split(mine_, row_shape_of(call, shape_, rows_), {})),
        inputs_(list_of(call, Role::kInput)),
        outputs_(list_of(call, Role::kOutput)),
        init_(list_of(call, Role::kInit)),
        parameters_(list_of(call, Role::kParameter)) {}

  void compose() const {
    sum_up();
    sequence_.gather = {mine_.offset, all_.offset, 8 * static_cast<std::size_t>(pitch_)};
    if (call_.reduces()) return join(shard_.ranks, outputs_, false);
    // This rank's own words are free once they are gathered.
    const bool resumes = shard_.earlier != 0 && rows_.length != 0;
    if (resumes) join(shard_.earlier, own_, true);
    sequence_.add(
        Function::kScan, inputs_, outputs_, resumes ? words_.resuming() : call_.op,
        {.modes = call_.modes, .init = resumes ? own_ : init_, .parameters = parameters_});
    if (call_.array(Role::kTotal) != nullptr)
      join(shard_.ranks, list_of(call_, Role::kTotal), false);
  }

 private:
  // An array for each word.
  [[nodiscard]] OperandList split(Operand first, const Dims& shape, const Dims& strides) const {
    first.shape = shape;
    first.strides = strides;
    OperandList words(words_.count(), first);
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i].offset += static_cast<std::int64_t>(8 * i * rows_.count);
    return words;
  }

  // A scan that nests needs its own total.
  void sum_up() const {
    const bool reverse = call_.modes.reverse;
    if (call_.reduces() || !call_.op->nests(sequence_.accumulator)) {
      return sequence_.add(Function::kReduce, inputs_, own_, words_.summing_up(reverse),
                           {.parameters = parameters_});
    }
    sequence_.add(Function::kScan, inputs_, outputs_, words_.rehearsing(),
                  {.modes = {.reverse = reverse}, .total = own_, .parameters = parameters_});
  }

  // Combines the seed and the states of the first `count` ranks, in the order of the scan. They
  // take the place of the items, along the first of the call's axes, or else along a new one.
  void join(std::int64_t count, const OperandList& results, bool gives_words) const {
    const bool reverse = call_.modes.reverse;
    std::vector<std::int64_t> shape(shape_.begin(), shape_.end());
    std::vector<std::int64_t> strides(shape.size());
    std::optional<std::size_t> along;
    std::int64_t inner = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; inner *= shape[axis]) {
      if (rows_.axes[axis]) shape[along.emplace(axis)] = 1;
      strides[axis] = inner;
    }
    if (!along) {
      shape.insert(shape.begin(), 1);
      strides.insert(strides.begin(), 0);
    }
    shape[along.value_or(0)] = count;
    strides[along.value_or(0)] = reverse ? -pitch_ : pitch_;
    Operand first = all_;
    if (reverse) first.offset += 8 * (shard_.ranks - 1) * pitch_;
    sequence_.add(Function::kReduce, split(first, shape, strides), results,
                  words_.joining(gives_words),
                  {.init = init_,
                   .parameters = parameters_,
                   .shape = shape,
                   .axes = along ? std::nullopt : std::optional(Dims{0})});
  }

  const Call& call_;
  const Shard& shard_;
  const Rows& rows_;
  Dims shape_;
  Sequence& sequence_;
  StateWords words_;
  std::int64_t pitch_;  // words of a rank
  Operand mine_;
  Operand all_;
  OperandList own_;
  OperandList inputs_;
  OperandList outputs_;
  OperandList init_;
  OperandList parameters_;
};

}  // namespace

void check_shardable(const Call& call) {
  if (is_cut(call)) call.refuse<ErrorCode::kUnsupported>("`over` must be flat or axes");
  if (call.has(Role::kLength)) call.refuse<ErrorCode::kUnsupported>("it takes no `length`");
  if (call.op->has_shapes()) {
    call.refuse<ErrorCode::kUnsupported>("the fields of {} may have no shapes", call.op->title());
  }
}

void compose_shards(const Call& call, Sequence& sequence) {
  check_shardable(call);
  const Shard shard = call.shard.value_or(Shard{});
  if (shard.earlier < 0 || shard.earlier >= shard.ranks || shard.ranks > kMaxRanks) {
    call.refuse("{} of {} ranks cannot come earlier", shard.earlier, shard.ranks);
  }
  const Problem problem(call);
  sequence.accumulator = problem.operation.accumulator;
  if (const std::uint32_t bytes = struct_bytes(call.op->source.state, sequence.accumulator);
      bytes > kMaxSmallStateBytes) {
    call.refuse<ErrorCode::kUnsupported>(
        "the state of {} is {} bytes; across shards the limit is {}", call.op->title(), bytes,
        kMaxSmallStateBytes);
  }
  ShardedCall(call, shard, problem, sequence).compose();
}

StateWords::StateWords(const OpHandle& op, DType accumulator) : op_(specialised(op, accumulator)) {
  words_.resize((field_bytes(op_->source.state, accumulator) + 7) / 8, {"word", u64});
}

OpHandle StateWords::summing_up(bool reverse) const {
  const OpHandle inner =
      reverse && !op_->source.commutative ? adapt(op_, {"words", "Reversed"}) : op_;
  return adapt(inner, {.header = "words",
                       .wrapper = "GivingWords",
                       .totals = words_,
                       .seeds = std::vector<Field>{}});
}

OpHandle StateWords::rehearsing() const {
  return adapt(op_, {.header = "words",
                     .wrapper = "GivingWords",
                     .totals = words_,
                     .seeds = std::vector<Field>{},
                     .traits = OpTraits{.discards = true}});
}

OpHandle StateWords::joining(bool gives_words) const {
  const OpHandle joining = adapt(op_, {.header = "words",
                                       .wrapper = "LoadingWords",
                                       .inputs = words_,
                                       .calls_load = false,
                                       .traits = OpTraits{.is_serial = true}});
  return gives_words
             ? adapt(joining, {.header = "words", .wrapper = "GivingWords", .totals = words_})
             : joining;
}

OpHandle StateWords::resuming() const {
  return adapt(op_, {.header = "words", .wrapper = "SeededByWords", .seeds = words_});
}

}  // namespace warpfold::detail
