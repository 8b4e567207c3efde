#include "engine/cli/npy_header.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include "engine/call/shape.h"
#include "engine/op/dtype_traits.h"
#include "runtime/fail.h"

namespace warpfold::cli {
namespace {

using runtime::fail;

constexpr std::size_t kMaxNumpyRank = 64;

// Such as "f4", or nothing for bf16.
std::optional<std::string> type_code(const detail::TypeTraits& traits) {
  if (traits.type == bf16) return std::nullopt;
  constexpr std::string_view kLetters = "biufc";  // in the order of TypeKind
  return fmt::format("{}{}", kLetters[static_cast<std::size_t>(traits.kind)], traits.size);
}

// A little of the file's own text, made safe for a terminal.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 24));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file_name) : rest_(text), file_name_(file_name) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    expect("{");
    for_each_item("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        parse_type(header);
      } else if (key == "fortran_order") {
        header.fortran_order = take("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = shape();
      } else {
        malformed(fmt::format("unknown key '{}'", excerpt(key)));
      }
      keys.insert(key);
    });
    if (keys.size() != 3) malformed("it needs descr, fortran_order and shape");
    skip_space();
    if (!rest_.empty()) unexpected("its end");
    return header;
  }

 private:
  [[noreturn]] void malformed(const std::string& reason) const {
    fail(ErrorCode::kInvalidArgument, "{} has a malformed .npy header: {}", file_name_, reason);
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    malformed(fmt::format("expected {} at '{}'", wanted, excerpt(rest_)));
  }

  [[noreturn]] void unsupported(std::string_view what) const {
    fail(ErrorCode::kUnsupported,
         "{} has the unsupported dtype {}; convert it to bool, an integer of up to 64 bits, "
         "float16, float32, float64, complex64 or complex128",
         file_name_, what);
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
  }

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) unexpected(token);
  }

  // Items between commas, with perhaps one more comma before `closer`.
  template <class Item>
  void for_each_item(std::string_view closer, Item item) {
    while (!take(closer)) {
      item();
      if (!take(",")) return expect(closer);
    }
  }

  std::string_view quoted() {
    const char quote = take("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  void parse_type(NpyHeader& header) {
    if (take("[")) unsupported("of a structured array");
    const std::string_view descr = quoted();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* found = std::find_if(detail::kTypes.begin(), detail::kTypes.end(),
                                     [&](const auto& traits) { return type_code(traits) == code; });
    if (found == detail::kTypes.end()) unsupported(fmt::format("'{}'", excerpt(descr)));
    header.dtype = found->type;
    header.big_endian = descr.starts_with('>');
  }

  std::vector<std::int64_t> shape() {
    std::vector<std::int64_t> extents;
    expect("(");
    for_each_item(")", [&] {
      if (extents.size() == kMaxNumpyRank) malformed("the shape has more than 64 dimensions");
      std::int64_t& extent = extents.emplace_back();
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error == std::errc::result_out_of_range) malformed("an extent overflows 64 bits");
      if (error != std::errc{}) unexpected("an extent");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      take("L");  // Python 2 wrote long integers so
    });
    return extents;
  }

  std::string_view rest_;
  std::string_view file_name_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text, std::string_view file_name) {
  return Parser(text, file_name).parse();
}

std::string format_npy_header(DType dtype, const std::vector<std::int64_t>& shape) {
  const detail::TypeTraits& traits = detail::traits_of(dtype);
  const std::optional<std::string> code = type_code(traits);
  if (!code) fail(ErrorCode::kUnsupported, "a .npy file cannot hold bf16; use --dtype f16 or f32");
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                     traits.size == 1 ? '|' : '<', *code, detail::shape_text(shape));
}

}  // namespace warpfold::cli
