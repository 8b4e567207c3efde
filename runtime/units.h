// Sizes and durations, as people type and read them. No locale has a say.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace warpfold::runtime {

// Case and spaces are ignored. These throw kInvalidArgument, with examples.

// As GNU tools have it, "500M" and "500MiB" count in 1,024s and "500MB" in 1,000s.
std::uint64_t parse_size(std::string_view text);

// "30d", "2 weeks" or "1h30m". A month is 30 days and a year 365.
std::chrono::seconds parse_duration(std::string_view text);

std::uint64_t parse_count(std::string_view text);

inline constexpr std::uint64_t kUnlimited = UINT64_MAX;

// "unlimited", or what `parse` takes.
std::uint64_t parse_cap(std::string_view text, std::uint64_t (*parse)(std::string_view));

// "1", "true", "yes" and "on", or their opposites.
bool parse_switch(std::string_view text);

// "1.5 MiB"
std::string size_text(std::uint64_t bytes);

// "3d", in the largest unit that fits.
std::string duration_text(std::chrono::seconds duration);

}  // namespace warpfold::runtime
