// The calls of Engine on a sharded array. The ranks first agree on what the call is.
#include <numeric>

#include "engine/call/invocation.h"
#include "engine/compose/shards.h"
#include "engine/op/source_members.h"
#include "engine/run/engine_state.h"

namespace warpfold {
namespace detail {
namespace {

using runtime::fail;

// What a rank knows of its own part of a call.
struct ShardHeader {
  std::uint64_t length = 0;
  std::uint64_t rows = 0;
  std::uint64_t signature = 0;  // of all that must be the same on every rank
  std::uint64_t failed = 0;
};

// What the ranks tell each other. It borrows everything, and `call` starts each message.
class Exchange {
 public:
  // Throws if `shards` is wrong, or would have to wait for a stream that is being captured.
  Exchange(EngineState& engine, const Shards& shards, std::string_view call, Stream stream)
      : engine_(engine),
        shards_(shards),
        communicator_(shards.communicator),
        call_(call),
        queue_(engine.backend().queue(stream)) {
    const int size = communicator_.size;
    if (size > kMaxRanks) {
      fail(ErrorCode::kUnsupported, "{}: {} ranks are more than the limit of {}", call, size,
           kMaxRanks);
    }
    if (communicator_.rank < 0 || communicator_.rank >= size) {
      fail(ErrorCode::kInvalidArgument, "{}: the communicator's rank is {}, but its size is {}",
           call, communicator_.rank, size);
    }
    if (!communicator_.all_gather) {
      fail(ErrorCode::kInvalidArgument, "{}: the communicator has no all_gather", call);
    }
    if (!shards.lengths.empty() && std::cmp_not_equal(shards.lengths.size(), size)) {
      fail(ErrorCode::kInvalidArgument, "{}: lengths has {} values, but there are {} ranks", call,
           shards.lengths.size(), size);
    }
    for (const std::int64_t length : shards.lengths) {
      if (length >= 0 && length <= kMaxItems) continue;
      fail(ErrorCode::kInvalidArgument, "{}: lengths has {}, which is not between 0 and 2^40", call,
           length);
    }
    if ((communicator_.on_host || shards.lengths.empty()) &&
        engine.backend().is_capturing(queue_)) {
      fail(ErrorCode::kInvalidArgument, "{}: the stream is being captured, so {}", call,
           communicator_.on_host
               ? "the communicator must work on the device, as NCCL's does"
               : "the ranks cannot wait for each other's lengths; give `lengths`");
    }
  }

  // Every rank's. Throws if one of them does not fit the others, or another rank has failed.
  [[nodiscard]] std::vector<std::int64_t> lengths(const ShardHeader& mine) const {
    if (!shards_.lengths.empty()) {
      const std::int64_t given = shards_.lengths[communicator_.rank];
      if (std::cmp_equal(given, mine.length)) return shards_.lengths;
      fail(ErrorCode::kInvalidArgument, "{}: lengths[{}] is {}, but this rank's rows have {} items",
           call_, communicator_.rank, given, mine.length);
    }
    const std::vector<ShardHeader> headers = all_headers(mine);
    for (std::size_t rank = 0; rank < headers.size(); ++rank) {
      if (headers[rank].failed == 0) continue;
      fail(ErrorCode::kInvalidArgument, "{}: the call of rank {} was refused", call_, rank);
    }
    std::vector<std::int64_t> lengths;
    for (const ShardHeader& header : headers) {
      if (header.rows != headers[0].rows) {
        fail(ErrorCode::kInvalidArgument, "{}: rank {} has {} rows, but rank 0 has {}", call_,
             lengths.size(), header.rows, headers[0].rows);
      }
      if (header.signature != headers[0].signature) {
        fail(ErrorCode::kInvalidArgument,
             "{}: ranks 0 and {} differ in the operator, its types, an option or the shape of the "
             "rows",
             call_, lengths.size());
      }
      lengths.push_back(static_cast<std::int64_t>(header.length));
    }
    return lengths;
  }

  // In place of that, so that the others throw too and do not wait for ever.
  void report_failure() const {
    if (shards_.lengths.empty()) static_cast<void>(all_headers({.failed = 1}));
  }

  // Both are device memory.
  void all_gather(const void* mine, void* all, std::size_t bytes) const {
    if (!communicator_.on_host) return communicator_.all_gather(mine, all, bytes, queue_.stream);
    std::vector<std::uint64_t> sent(bytes / 8);
    std::vector<std::uint64_t> received(sent.size() * communicator_.size);
    engine_.backend().download(queue_, sent.data(), mine, bytes);
    communicator_.all_gather(sent.data(), received.data(), bytes, queue_.stream);
    engine_.backend().upload(queue_, all, received.data(), received.size() * 8);
  }

 private:
  [[nodiscard]] std::vector<ShardHeader> all_headers(const ShardHeader& mine) const {
    std::vector<ShardHeader> headers(communicator_.size);
    if (communicator_.on_host) {
      communicator_.all_gather(&mine, headers.data(), sizeof(mine), queue_.stream);
      return headers;
    }
    const std::shared_ptr<void> held =
        engine_.scratch().borrow(queue_, (headers.size() + 1) * sizeof(mine));
    auto* staged = static_cast<ShardHeader*>(held.get());
    engine_.backend().upload(queue_, staged, &mine, sizeof(mine));
    communicator_.all_gather(staged, staged + 1, sizeof(mine), queue_.stream);
    engine_.backend().download(queue_, headers.data(), staged + 1, headers.size() * sizeof(mine));
    return headers;
  }

  EngineState& engine_;
  const Shards& shards_;
  const Communicator& communicator_;
  std::string_view call_;
  runtime::Queue queue_;
};

// Throws if this rank's part of the call is wrong.
ShardHeader check_own_part(EngineState& engine, const Call& call, const Bindings& bindings) {
  check_shardable(call);
  if (bindings.scratch) {
    call.refuse<ErrorCode::kUnsupported>("it takes no `scratch`; give the engine an allocator");
  }
  const Problem problem(call);
  const MemoryRules rules(call);
  rules.check(call, bindings);
  engine.check_reach(call, bindings, rules, engine.backend().queue(bindings.stream));

  std::vector<ValueBits> numbers;
  numbers.reserve(problem.numbers.size());
  for (const Number& number : problem.numbers) numbers.push_back(number.bits(call, bindings));
  const SourceKey key =
      key_of(call.function, call.op, call.modes, problem.operation.accumulator, problem.seeded,
             numbers, row_shape_of(call, item_shape(call), problem.rows));
  return {problem.rows.length, problem.rows.count,
          std::stoull(std::string(key.data(), 16), nullptr, 16)};
}

template <class... Given>
void run_sharded(EngineState& engine, const Shards& shards, Function function, Stream stream,
                 const Given&... given) {
  const Exchange exchange(engine, shards, kFunctionNames.at(static_cast<std::size_t>(function)),
                          stream);
  std::optional<Invocation> made;
  ShardHeader mine;
  try {
    made.emplace(given..., function).call.shard = Shard{};
    mine = check_own_part(engine, made->call, made->bindings);
  } catch (const Error&) {
    exchange.report_failure();
    throw;
  }
  const std::vector<std::int64_t> lengths = exchange.lengths(mine);
  const auto items_in = [&](std::int64_t first, std::int64_t end) {
    return std::accumulate(lengths.begin() + first, lengths.begin() + end, std::int64_t{0});
  };
  Call& call = made->call;
  const std::int64_t rank = shards.communicator.rank;
  const std::int64_t ranks = shards.communicator.size;
  const std::int64_t first = call.modes.reverse ? rank + 1 : 0;
  const std::int64_t end = call.modes.reverse ? ranks : rank;
  call.shard = {ranks, items_in(first, end) != 0 ? end - first : 0, items_in(0, rank),
                items_in(0, ranks)};
  if (items_in(0, ranks) == 0 || mine.rows == 0) {
    call.caller =
        std::exchange(call.function, call.reduces() ? Function::kReduce : Function::kScan);
    call.shard.reset();
  }
  made->bindings.all_gather = [&](const void* own, void* all, std::size_t bytes) {
    exchange.all_gather(own, all, bytes);
  };
  engine.run(call, made->bindings);
}

}  // namespace
}  // namespace detail

void Engine::scan_sharded(const Shards& shards, const Views& inputs, const Views& outputs,
                          const Op& op, const ScanOptions& options) const {
  detail::run_sharded(*state_, shards, detail::Function::kScanSharded, options.stream, inputs,
                      outputs, op, options);
}

void Engine::reduce_sharded(const Shards& shards, const Views& inputs, const Views& outputs,
                            const Op& op, const ReduceOptions& options) const {
  detail::run_sharded(*state_, shards, detail::Function::kReduceSharded, options.stream, inputs,
                      outputs, op, options);
}

}  // namespace warpfold
