#include "engine/shards/state_words.h"

#include <fmt/format.h>

#include "engine/dtype_traits.h"
#include "engine/programs/tokens.h"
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

StateWords::StateWords(const OpDefinition& op, DType accumulator) : source_(op_source_of(op)) {
  // A helper's macro may name it too.
  const auto sees_index = [&](const std::string& body) {
    return !body.empty() && (Tokens(body).names("index") || Tokens(source_.helpers).names("index"));
  };
  load_sees_index_ = !source_.commutative && sees_index(source_.load);
  store_sees_index_ = sees_index(source_.store);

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
  pack_ = fmt::format("return {{{}}};", commas(packer.words));
  unpack_ = fmt::format("return {{{}}};", commas(fields));
}

// What is added to a text stays on its first line, so that errors keep their line numbers.
OpSource StateWords::with_offset() const {
  OpSource source = source_;
  const std::string shift = fmt::format("index += {}; ", kShardOffset);
  if (sees_index()) source.parameters.push_back({kShardOffset, i64});
  if (load_sees_index_) source.load.insert(0, shift);
  if (store_sees_index_) source.store.insert(0, shift);
  return source;
}

void StateWords::give_words(OpSource& source) const {
  source.outputs = words_;
  source.store = pack_;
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
  return Op(source);
}

Op StateWords::joining(bool gives_words) const {
  OpSource source = source_;
  source.inputs = words_;
  source.load = unpack_;
  source.commutative = false;
  if (gives_words) give_words(source);
  return Op(source);
}

Op StateWords::scanning(bool takes_words) const {
  OpSource source = with_offset();
  if (takes_words) {
    source.seeds = words_;
    source.seed = unpack_;
  }
  return Op(source);
}

}  // namespace warpfold::detail
