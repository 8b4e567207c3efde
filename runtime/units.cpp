#include "runtime/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "runtime/fail.h"
#include "runtime/parse_number.h"

namespace warpfold::runtime {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kNumberCharacters = "0123456789.";
constexpr double kLargest = 0x1p62;

struct Term {
  std::optional<double> number;
  std::string_view typed_unit;
  std::string unit;  // in lower case
};

std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view trimmed(std::string_view text) {
  take(text, text.find_first_not_of(kSpaces));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

// A number and what follows it, up to the next number.
Term take_term(std::string_view& text) {
  Term term;
  term.number = parse_number<double>(take(text, text.find_first_not_of(kNumberCharacters)));
  term.typed_unit = trimmed(take(text, text.find_first_of(kNumberCharacters)));
  term.unit = lower_case(term.typed_unit);
  return term;
}

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") return 1;
  const std::size_t prefix = std::string_view("kmgtp").find(unit[0]);
  const std::string_view rest = unit.substr(1);
  if (prefix == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return std::pow(rest == "b" ? 1000.0 : 1024.0, static_cast<double>(prefix + 1));
}

struct TimeUnit {
  std::array<std::string_view, 3> names;
  std::int64_t seconds;
};

constexpr std::int64_t kDay = 86'400;
constexpr std::array<TimeUnit, 7> kTimeUnits{{{{"s", "sec", "second"}, 1},
                                              {{"m", "min", "minute"}, 60},
                                              {{"h", "hr", "hour"}, 3600},
                                              {{"d", "day", "day"}, kDay},
                                              {{"w", "wk", "week"}, 7 * kDay},
                                              {{"mo", "mon", "month"}, 30 * kDay},
                                              {{"y", "yr", "year"}, 365 * kDay}}};

std::optional<double> seconds_in(std::string_view unit) {
  // Only words have plurals: "ms" is not minutes.
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  for (const TimeUnit& known : kTimeUnits) {
    if (std::ranges::count(known.names, unit) != 0) return static_cast<double>(known.seconds);
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  std::string_view rest = trimmed(text);
  const Term term = take_term(rest);
  const std::optional<double> scale = bytes_in(term.unit);
  // "0.5" has lost its unit, and "1.000" may be a thousand.
  const bool is_part_of_a_byte = scale == 1.0 && text.find('.') != std::string_view::npos;
  if (!term.number || !scale || !rest.empty() || is_part_of_a_byte) {
    fail(ErrorCode::kInvalidArgument, "'{}' is not a size, such as 500M, 500MB or 0.5GiB", text);
  }
  const double bytes = std::round(*term.number * *scale);
  if (bytes > kLargest) fail(ErrorCode::kInvalidArgument, "the size '{}' is too large", text);
  return static_cast<std::uint64_t>(bytes);
}

std::chrono::seconds parse_duration(std::string_view text) {
  std::string_view rest = trimmed(text);
  if (rest == "0") return {};
  double seconds = 0;
  do {
    const Term term = take_term(rest);
    const std::optional<double> scale = seconds_in(term.unit);
    if (term.typed_unit == "M") {
      fail(ErrorCode::kInvalidArgument, "'{}' may be minutes or months; write min or mo", text);
    }
    if (!term.number || !scale) {
      fail(ErrorCode::kInvalidArgument,
           "'{}' is not a duration with a unit, such as 30d, 12h, 90min or 2w", text);
    }
    seconds += *term.number * *scale;
  } while (!rest.empty());
  if (seconds > 100.0 * 365 * kDay) {
    fail(ErrorCode::kInvalidArgument, "the duration '{}' is more than 100 years", text);
  }
  return std::chrono::seconds(std::llround(seconds));
}

std::uint64_t parse_cap(std::string_view text, std::uint64_t (*parse)(std::string_view)) {
  const std::string word = lower_case(trimmed(text));
  return word == "unlimited" || word == "none" ? kUnlimited : parse(text);
}

bool parse_switch(std::string_view text) {
  const std::string word = ' ' + lower_case(trimmed(text)) + ' ';
  if (std::string_view(" 1 true yes y on ").find(word) != std::string_view::npos) return true;
  if (std::string_view(" 0 false no n off ").find(word) != std::string_view::npos) return false;
  fail(ErrorCode::kInvalidArgument, "'{}' is neither 1 nor 0", text);
}

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = parse_number<std::uint64_t>(trimmed(text))) return *count;
  fail(ErrorCode::kInvalidArgument, "'{}' is not a whole number, such as 5000", text);
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  std::size_t prefix = 0;
  double size = static_cast<double>(bytes) / 1024;
  while (size >= 1023.95) {
    size /= 1024;
    ++prefix;
  }
  return fmt::format("{:.1f} {}iB", size, kPrefixes[prefix]);
}

std::string duration_text(std::chrono::seconds duration) {
  const TimeUnit* unit = kTimeUnits.data();
  while (unit->seconds < kDay && duration.count() >= unit[1].seconds) ++unit;
  return fmt::format("{}{}", duration.count() / unit->seconds, unit->names[0]);
}

}  // namespace warpfold::runtime
