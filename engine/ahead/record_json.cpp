#include "engine/ahead/record_json.h"

#include <fmt/ranges.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "engine/access.h"
#include "engine/ahead/record_members.h"
#include "engine/operators/names.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

using Json = nlohmann::ordered_json;
using Integer = std::variant<std::int64_t, std::uint64_t>;

// Each is well beyond what a record has. They keep a wrong file from taking long to refuse.
constexpr int kMaxDepth = 16;
constexpr std::size_t kMaxMembers = 20'000;
constexpr std::size_t kMaxLineBytes = 16 << 20;
constexpr std::size_t kMaxValues = kMaxSourceBytes + kMaxMembers;  // a text may be a list of bytes

// JSON has no string for text that is not UTF-8, such as a comment in Latin-1.
Json encode_text(const std::string& text) {
  try {
    static_cast<void>(Json(text).dump());
    return text;
  } catch (const Json::type_error&) {
    return std::vector<unsigned char>(text.begin(), text.end());
  }
}

template <class T>
bool is_default(const T& value) {
  if constexpr (kIsOptional<T> || std::same_as<T, bool>) {
    return !value;
  } else if constexpr (kIsVector<T> || std::same_as<T, std::string>) {
    return value.empty();
  } else if constexpr (OneOf<T, Domain, Algebra>) {
    return value == T{};
  } else {
    return false;
  }
}

template <class T>
Json encode(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::same_as<T, Integer>) {
    return std::visit([](auto number) { return Json(number); }, value);
  } else if constexpr (std::same_as<T, std::string>) {
    return encode_text(value);
  } else if constexpr (std::same_as<T, DType>) {
    return name_of(value);
  } else if constexpr (std::is_enum_v<T>) {
    constexpr auto kNames = names_of(T{});
    return kNames[std::min(static_cast<std::size_t>(value), kNames.size() - 1)];
  } else if constexpr (kIsOptional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (kIsVector<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (OneOf<T, Op, Predicate>) {
    const OpDefinition& definition = Access::handle(value).get();
    if (definition.is_built_in) return definition.source.name;
    return definition.is_predicate ? encode(predicate_source_of(definition))
                                   : encode(op_source_of(definition));
  } else {
    Json object = Json::object();
    visit_members(value, [&](const char* name, const auto& member) {
      if (!is_default(member)) object[name] = encode(member);
    });
    return object;
  }
}

// A part of the line, with the name of the member that holds it.
struct Node {
  const Json& json;
  std::string_view name;

  void require(bool is_right, std::string_view wanted) const {
    if (!is_right) runtime::fail(ErrorCode::kInvalidArgument, "\"{}\" must be {}", name, wanted);
  }
};

std::string decode_text(const Node& node) {
  if (node.json.is_string()) return node.json.get<std::string>();
  node.require(node.json.is_array(), "a string");
  std::string text;
  for (const Json& byte : node.json) {
    node.require(byte.is_number_unsigned() && byte.get<std::uint64_t>() < 256, "a string");
    text += static_cast<char>(byte.get<std::uint64_t>());
  }
  return text;
}

Integer decode_integer(const Node& node) {
  node.require(node.json.is_number_integer(), "a whole number");
  const bool is_large = node.json.is_number_unsigned() &&
                        node.json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  return is_large ? Integer(node.json.get<std::uint64_t>())
                  : Integer(node.json.get<std::int64_t>());
}

template <class T>
T decode(const Node& node);

template <class T>
T decode_object(const Node& node) {
  node.require(node.json.is_object(), "an object");
  T value{};
  for (const auto& [key, json] : node.json.template get_ref<const Json::object_t&>()) {
    const Node child{json, key};
    bool is_known = std::same_as<T, CallRecord> && child.name == kManifestMark;
    visit_members(value, [&]<class Member>(std::string_view name, Member& member) {
      if (name != child.name) return;
      member = decode<Member>(child);
      is_known = true;
    });
    if (!is_known) {
      runtime::fail(ErrorCode::kInvalidArgument, "{} is no member of \"{}\"",
                    detail::quoted(child.name), node.name);
    }
  }
  // No kernel depends on a parameter's value, and every type has this one.
  if constexpr (std::same_as<T, Parameter>) value.fallback = 0;
  return value;
}

template <class T>
T decode(const Node& node) {
  const Json& json = node.json;
  if constexpr (std::same_as<T, bool>) {
    node.require(json.is_boolean(), "true or false");
    return json.get<bool>();
  } else if constexpr (std::same_as<T, Integer>) {
    return decode_integer(node);
  } else if constexpr (std::same_as<T, std::int64_t>) {
    node.require(decode_integer(node).index() == 0, "less than 2^63");
    return json.get<std::int64_t>();
  } else if constexpr (std::same_as<T, std::string>) {
    return decode_text(node);
  } else if constexpr (std::same_as<T, DType>) {
    return parse_dtype(decode_text(node));
  } else if constexpr (std::is_enum_v<T>) {
    constexpr auto kNames = names_of(T{});
    const std::string text = decode_text(node);
    const auto found = std::find(kNames.begin(), kNames.end(), text);
    node.require(
        found != kNames.end(),
        fmt::format("{} or {}", fmt::join(kNames.begin(), kNames.end() - 1, ", "), kNames.back()));
    return static_cast<T>(found - kNames.begin());
  } else if constexpr (kIsOptional<T>) {
    return json.is_null() ? T() : T(decode<typename T::value_type>(node));
  } else if constexpr (kIsVector<T>) {
    node.require(json.is_array(), "a list");
    node.require(json.size() <= kMaxStateBytes, "shorter");
    T list;
    for (const Json& item : json) list.push_back(decode<typename T::value_type>({item, node.name}));
    return list;
  } else if constexpr (std::same_as<T, Op>) {
    return json.is_string() ? parse_op(decode_text(node)) : Op(decode<OpSource>(node));
  } else if constexpr (std::same_as<T, Predicate>) {
    return json.is_string() ? parse_predicate(decode_text(node))
                            : Predicate(decode<PredicateSource>(node));
  } else {
    return decode_object<T>(node);
  }
}

Json parse_json(std::string_view line) {
  if (line.size() > kMaxLineBytes) {
    runtime::fail(ErrorCode::kInvalidArgument, "it is past a line's limit of 16 MiB");
  }
  std::size_t members = 0;
  std::size_t values = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json&) {
    members += event == Json::parse_event_t::key || event == Json::parse_event_t::object_start ||
               event == Json::parse_event_t::array_start;
    if (depth > kMaxDepth || members > kMaxMembers || ++values > kMaxValues) {
      runtime::fail(ErrorCode::kInvalidArgument, "it is too deep or too large to be a call");
    }
    return true;
  };
  try {
    return Json::parse(line, check);
  } catch (const Json::parse_error& error) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "it is not JSON at byte {}; a manifest has one whole object on each line",
                  error.byte);
  } catch (const Json::out_of_range&) {
    runtime::fail(ErrorCode::kInvalidArgument, "it has a number that is too large");
  }
}

}  // namespace

std::string format_record(const CallRecord& record) {
  Json line{{kManifestMark, kManifestVersion}};
  line.update(encode(record));
  return line.dump();
}

CallRecord parse_record(std::string_view line) {
  const Json json = parse_json(line);
  const auto mark = json.find(std::string(kManifestMark));
  if (mark == json.end()) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "it has no \"{}\"; record a manifest with WARPFOLD_MANIFEST", kManifestMark);
  }
  if (const auto version = decode<std::int64_t>({*mark, kManifestMark});
      version != kManifestVersion) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "it is in format {}, and this release reads {}; use a newer Warpfold", version,
                  kManifestVersion);
  }
  return decode<CallRecord>({json, "the call"});
}

}  // namespace warpfold::detail
