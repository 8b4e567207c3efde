#include "tests/support/cases.h"

#include <fmt/format.h>

#include <cmath>

namespace warpfold::test {
namespace {

constexpr char kGuardByte = '\xa5';
constexpr std::size_t kTrailerBytes = 64;

Seed seed_of(const Request& request) {
  if (!request.init) return {};
  if (is_real(accumulator_of(request))) return static_cast<double>(*request.init);
  if (*request.init < 0) return static_cast<std::int64_t>(*request.init);
  return static_cast<std::uint64_t>(*request.init);
}

std::string describe(const Request& request) {
  return fmt::format("{} {} of {} to {} in {}, block {}{}{}{}", request.is_scan ? "scan" : "reduce",
                     request.op, name_of(request.input), name_of(request.output),
                     name_of(accumulator_of(request)), request.block,
                     request.exclusive ? ", exclusive" : "", request.reverse ? ", reverse" : "",
                     request.init ? ", seeded" : "");
}

Buffer upload(const Engine& on, const std::string& bytes) {
  return to_device(std::vector<char>(bytes.begin(), bytes.end()), on);
}

std::string download(const Buffer& buffer) {
  const std::vector<char> bytes = to_host<char>(buffer);
  return {bytes.begin(), bytes.end()};
}

Value exact_item(const Request& request, std::size_t size, std::mt19937_64& random) {
  const std::string_view op = request.op;
  const DType type = request.input;
  const std::uint64_t bits = random();
  const bool is_rare = random() % (size / 16 + 2) == 0;
  const auto integer = [&](std::uint64_t value) {
    return cast(static_cast<Value>(type == boolean ? value & 1 : value), u64, type);
  };
  if (is_real(type) || is_real(accumulator_of(request))) {
    const Value sign = lowest_of(type) < 0 && bits >> 63 != 0 ? -1 : 1;
    if (op == "prod") return sign * std::min<Value>(is_rare ? 2 : 1, highest_of(type));
    const std::uint64_t limit = op == "sum" || !is_rare ? 8 : 128;
    const Value magnitude = std::min(static_cast<Value>(bits % limit), highest_of(type));
    return is_real(type) ? sign * magnitude : sign * magnitude + 0;
  }
  const std::uint64_t rare_bit = is_rare ? std::uint64_t{1} << bits % (8 * size_of(type)) : 0;
  if (op == "and" || (type == boolean && (op == "prod" || op == "min"))) return integer(~rare_bit);
  if (op == "or" || (type == boolean && op != "xor")) return integer(rare_bit);
  // An even factor would soon make every product zero.
  if (op == "prod") return integer(bits | 1);
  return integer(op == kAffine ? bits | std::uint64_t{1} << 32 : bits);
}

}  // namespace

Op op_named(std::string_view name) {
  if (name != kAffine) return parse_op(name);
  return Op({.name = std::string(kAffine),
             .state = {{"map"}},
             .identity = "{1ULL << 32}",
             .combine =
                 "const u64 gain = r.map >> 32;\n"
                 "return {(l.map >> 32) * gain << 32 | u32(gain * u32(l.map) + u32(r.map))};"});
}

std::string run_bytes(const Request& request, std::string_view input, const Placement& placement,
                      const Engine& on) {
  const std::size_t size = input.size() / size_of(request.input);
  const Partition over = request.block != 0 ? blocks(request.block) : Partition{};
  const Dims shape = request.is_scan ? Dims{size} : reduced_shape({size}, over);
  const std::size_t output_bytes = (shape.empty() ? 1 : shape[0]) * size_of(request.output);
  const std::size_t input_start = placement.input_offset * size_of(request.input);
  const std::size_t output_start =
      placement.in_place ? input_start : placement.output_offset * size_of(request.output);

  const std::string input_image = std::string(input_start, kGuardByte).append(input);
  Buffer source = upload(on, input_image);
  Buffer separate =
      upload(on, std::string(output_start + output_bytes + kTrailerBytes, kGuardByte));
  Buffer& target = placement.in_place ? source : separate;
  const View x{static_cast<char*>(source.data()) + input_start, request.input, {size}};
  const View y{static_cast<char*>(target.data()) + output_start, request.output, shape};
  if (request.is_scan) {
    on.scan(x, y, op_named(request.op),
            {over, request.exclusive, request.reverse, seed_of(request), request.accumulator});
  } else {
    on.reduce(x, y, op_named(request.op), {over, seed_of(request), request.accumulator});
  }

  std::string around = download(target);
  std::string output = around.substr(output_start, output_bytes);
  around.erase(output_start, output_bytes);
  if (around.find_first_not_of(kGuardByte) != std::string::npos ||
      (!placement.in_place && download(source) != input_image)) {
    throw std::runtime_error(describe(request) + ": it wrote outside its output");
  }
  return output;
}

Values run(const Request& request, const Values& input, const Placement& placement,
           const Engine& on) {
  return decode(run_bytes(request, encode(input, request.input), placement, on), request.output);
}

void require_same(std::string_view what, const Values& got, const Values& expected) {
  if (got.size() != expected.size()) {
    throw std::runtime_error(
        fmt::format("{}: {} results, not {}", what, got.size(), expected.size()));
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (same(got[i], expected[i])) continue;
    throw std::runtime_error(
        fmt::format("{}: result {} of {} is {}, not {}", what, i, got.size(), got[i], expected[i]));
  }
}

void require_same(const Request& request, const Values& got, const Values& expected) {
  require_same(describe(request), got, expected);
}

void check_gives(const Request& request, const Values& input, const Values& expected,
                 const Placement& placement) {
  CHECK_NOTHROW(require_same(request, run(request, input, placement), expected));
}

Values exact_input(const Request& request, std::size_t size, std::mt19937_64& random) {
  Values values(size);
  for (Value& value : values) value = exact_item(request, size, random);
  return values;
}

std::string rough_input(DType type, std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Values values(size);
  for (Value& value : values) {
    const auto digits = static_cast<Value>(static_cast<std::int64_t>(random()));
    value = cast(std::ldexp(digits, -72 + static_cast<int>(random() % 12)), i64, type);
  }
  return encode(values, type);
}

void check_cases(const std::vector<Case>& cases) {
  in_parallel(cases.size(), [&](std::size_t index) {
    const auto& [request, size, placement, on] = cases[index];
    std::mt19937_64 random(index);
    const Values input = exact_input(request, size, random);
    try {
      require_same(request, run(request, input, placement, *on), reference(request, input));
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("case {}, size {}, offsets {} and {}{}: {}", index, size,
                                           placement.input_offset, placement.output_offset,
                                           placement.in_place ? ", in place" : "", error.what()));
    }
  });
}

}  // namespace warpfold::test
