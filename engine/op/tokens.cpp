#include "engine/op/tokens.h"

#include <algorithm>
#include <unordered_set>

#include "engine/op/names.h"

namespace warpfold::detail {
namespace {

constexpr std::string_view kTypeWords =
    " T auto bool complex64 complex128 const constexpr double f32 f64 float i8 i16 i32 i64 int long"
    " u8 u16 u32 u64 unsigned ";

constexpr std::string_view kPlainKeywords = " and else false if not or return static_cast true ";

constexpr std::string_view kPureFunctions =
    " abs add ceil convert exp fabs fabsf floor fma fmax fmaxf fmin fminf highest hypot is_infinite"
    " is_nan isfinite isinf isnan log log2 log10 lowest max maximum min minimum multiply pow sqrt"
    " sqrtf ";

// The length of the literal that starts `text`, up to its closing quote.
std::size_t literal_size(std::string_view text) {
  std::size_t size = 1;
  while (size < text.size() && text[size] != text[0] && text[size] != '\n') {
    size += text[size] == '\\' ? 2 : 1;
  }
  return size + 1;
}

// With its suffix, separators and signed exponent.
std::size_t number_size(std::string_view text) {
  std::size_t size = 1;
  for (; size < text.size(); ++size) {
    const char c = text[size];
    const bool is_sign = (c == '+' || c == '-') &&
                         std::string_view("eEpP").find(text[size - 1]) != std::string_view::npos;
    if (!is_word(c) && c != '.' && c != '\'' && !is_sign) break;
  }
  return size;
}

std::size_t token_size(std::string_view text) {
  if (text.starts_with("//")) return text.find('\n');
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text[0] == '"' || text[0] == '\'') return literal_size(text);
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return number_size(text);
  }
  return std::max<std::size_t>(std::ranges::find_if_not(text, is_word) - text.begin(), 1);
}

}  // namespace

Tokens::Tokens(std::string_view text) {
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_size(text));
    text.remove_prefix(token.size());
    const bool is_blank = static_cast<unsigned char>(token[0]) <= ' ';
    if (!is_blank && !token.starts_with("//") && !token.starts_with("/*")) tokens_.push_back(token);
  }
}

bool Tokens::is_member(std::size_t index) const { return index != 0 && tokens_[index - 1] == "."; }

std::size_t Tokens::count(std::string_view token) const {
  return std::ranges::count(tokens_, token);
}

bool Tokens::names(std::string_view name, std::string_view except) const {
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const bool is_excepted = i + 2 < tokens_.size() && is_member(i + 2) && tokens_[i + 2] == except;
    if (tokens_[i] == name && !is_member(i) && !is_excepted) return true;
  }
  return false;
}

bool Tokens::calls(std::string_view object, std::string_view member) const {
  for (std::size_t i = 2; i < tokens_.size(); ++i) {
    if (tokens_[i] == member && is_member(i) && tokens_[i - 2] == object && !is_member(i - 2)) {
      return true;
    }
  }
  return false;
}

// A directive or a pointer could bring in anything.
bool Tokens::may_reach_memory() const {
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const std::string_view token = tokens_[i];
    const std::string_view next = i + 1 < tokens_.size() ? tokens_[i + 1] : "";
    const bool ends_type = (token == "*" || token == "&") && is_listed(" ) > * const ", next);
    if (token == "#" || token == "[" || ends_type) return true;
  }
  return false;
}

bool Tokens::is_uniform(const std::vector<std::string_view>& uniform,
                        const std::vector<std::string_view>& varying, const Tokens& helpers) const {
  if (may_reach_memory()) return false;
  const std::unordered_set<std::string_view> of_helpers(helpers.tokens_.begin(),
                                                        helpers.tokens_.end());
  std::unordered_set<std::string_view> variables;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const std::string_view token = tokens_[i];
    if (is_member(i) && token == "prefix") return false;
    if (is_member(i) || !is_word(token[0]) || is_digit(token[0]) || is_listed(kTypeWords, token) ||
        is_listed(kPlainKeywords, token) || std::ranges::count(uniform, token) != 0) {
      continue;
    }
    // The helpers may have given the word a meaning of their own.
    if (std::ranges::count(varying, token) != 0 || of_helpers.contains(token)) return false;
    if (i != 0 && is_listed(kTypeWords, tokens_[i - 1]) && i + 1 < tokens_.size() &&
        tokens_[i + 1] == "=") {
      variables.insert(token);
    }
    if (!variables.contains(token) && !is_listed(kPureFunctions, token)) return false;
  }
  return true;
}

}  // namespace warpfold::detail
