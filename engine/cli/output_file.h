// The files that a user names for a command to write.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace warpfold::cli {

// Throws if write_output() would be refused. It touches nothing.
void check_output(const std::filesystem::path& path);

// A regular file is replaced whole or left as it was. A pipe or a device is written into.
void write_output(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

// The regular file to replace for `path`. Throws if there is none, or it may not be written.
std::filesystem::path replaceable_file(const std::filesystem::path& path);

}  // namespace warpfold::cli
