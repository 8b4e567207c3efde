#include "engine/shards/state_words.h"

#include <fmt/format.h>

#include "engine/dtype_traits.h"
#include "engine/stub/user_text.h"

namespace warpfold::detail {
namespace {

std::string word_name(std::size_t number) { return fmt::format("warpfold_word{}", number); }

std::string bit_cast(DType type, const std::string& value) {
  return fmt::format("::warpfold::device::bit_cast<{}>({})", full_name(type), value);
}

std::string converted(DType type, const std::string& value) {
  return fmt::format("static_cast<{}>({})", full_name(type), value);
}

DType bits_of_size(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? u8 : u16;
  return bytes == 4 ? u32 : u64;
}

// Fields are packed one by one, because a struct's padding is undefined.
class Packer {
 public:
  // Adds a value to the words, after any that are wider. Returns the text that reads it back.
  std::string add(DType type, const std::string& value) {
    const DType bits = bits_of_size(size_of(type));
    const std::size_t shift = 8 * (bytes_ % 8);
    if (shift == 0) words.emplace_back("0");
    words.back() += fmt::format(" | {} << {}", converted(u64, bit_cast(bits, value)), shift);
    bytes_ += size_of(type);
    return bit_cast(type,
                    converted(bits, fmt::format("{} >> {}", word_name(words.size() - 1), shift)));
  }

  Texts words;

 private:
  std::size_t bytes_ = 0;
};

}  // namespace

StateWords::StateWords(const OpDefinition& op, DType accumulator)
    : source_(op_source_of(op.in(accumulator))),
      traits_{.algebra = op.in(accumulator).traits.algebra} {
  Packer packer;
  Texts fields(source_.state.size());
  for (std::size_t width = 16; width != 0; width /= 2) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const DType type = type_of(source_.state[i], accumulator);
      if (size_of(type) != width) continue;
      const std::string field = "state." + source_.state[i].name;
      if (type == complex128) {
        const std::string real = packer.add(f64, field + ".re");
        fields[i] = fmt::format("{{{}, {}}}", real, packer.add(f64, field + ".im"));
      } else {
        fields[i] = packer.add(type, field);
      }
    }
  }
  for (std::size_t i = 0; i < packer.words.size(); ++i) words_.push_back({word_name(i), u64});
  packed_ = commas(packer.words);
  unpack_ = fmt::format("return {{{}}};", commas(fields));
}

// What is added to a text stays on its first line, so that errors keep their line numbers.
OpSource StateWords::with_offset() const {
  OpSource source = source_;
  const std::string shift = fmt::format("index += {}; ", kShardOffset);
  source.parameters.push_back({kShardOffset, i64});
  if (!source.commutative && !source.load.empty()) source.load.insert(0, shift);
  if (!source.store.empty()) source.store.insert(0, shift);
  return source;
}

void StateWords::give_words(OpSource& source) const {
  source.outputs = words_;
  source.store = fmt::format("return {{{}}};", packed_);
  source.store_total.clear();
  source.empty.clear();
}

Op StateWords::summing_up(bool reverse) const {
  OpSource source = with_offset();
  give_words(source);
  if (reverse && !source.commutative) {
    source.combine = fmt::format(
        "return [&](decltype(l) l, decltype(l) r) -> decltype(l) {{ {}\n}}(r, l);", source.combine);
  }
  return derive_op(source, traits_);
}

Op StateWords::rehearsing() const {
  OpSource source = with_offset();
  give_words(source);
  source.outputs.insert(source.outputs.begin(), {"unwritten"});
  source.store = "return {};";
  source.store_total = fmt::format("return {{T(0), {}}};", packed_);
  return derive_op(source, {.algebra = traits_.algebra, .discards = true});
}

Op StateWords::joining(bool takes_words, bool gives_words) const {
  OpSource source = source_;
  source.inputs = words_;
  source.load = unpack_;
  source.commutative = false;
  if (takes_words) take_words(source);
  if (gives_words) give_words(source);
  return derive_op(source, traits_);
}

Op StateWords::scanning(bool takes_words) const {
  OpSource source = with_offset();
  if (takes_words) take_words(source);
  return derive_op(source, traits_);
}

void StateWords::take_words(OpSource& source) const {
  source.seeds = words_;
  source.seed = unpack_;
}

}  // namespace warpfold::detail
