#include "engine/op/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace warpfold::detail {
namespace {

// With `defined` and `typeof`, which a preprocessor and some compilers keep for themselves.
constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default defined delete do double dynamic_cast else enum explicit"
    " export extern false float for friend goto if inline int long mutable namespace new noexcept"
    " not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual"
    " void volatile wchar_t while xor xor_eq ";

}  // namespace

bool is_listed(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::optional<std::string_view> why_not_a_name(std::string_view name) {
  if (name.size() > kMaxNameBytes) return "is longer than 128 bytes";
  if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, is_word)) {
    return "is not an identifier; use ASCII letters, digits and _, and no digit first";
  }
  if (is_listed(kKeywords, name)) return "is a C++ keyword";
  if (name.size() > 1 && name[0] == '_' && (name[1] == '_' || is_upper(name[1]))) {
    return "starts as the compiler's own names do";
  }
  return std::nullopt;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t kShownBytes = 40;
  std::string shown = "'";
  for (const char c : text.substr(0, kShownBytes)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte < ' ' || byte >= 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + (text.size() > kShownBytes ? "...'" : "'");
}

}  // namespace warpfold::detail
