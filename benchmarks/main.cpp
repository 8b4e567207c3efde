// Measures Warpfold, a copy and CUB, and prints JSON for scoreboard.py.
#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "benchmarks/cub_peers.h"
#include "benchmarks/cuda_support.h"
#include "benchmarks/keys.h"
#include "benchmarks/loops.h"
#include "benchmarks/measure.h"
#include "runtime/cuda/driver.h"

namespace warpfold::bench {
namespace {

using detail::Tuning;
using Json = nlohmann::ordered_json;

// "name=value,name=value"
Tuning parse_tuning(const std::string& text) {
  const std::map<std::string, std::uint32_t Tuning::*> fields{
      {"short_row_bytes", &Tuning::short_row_bytes},
      {"row_round_bytes", &Tuning::row_round_bytes},
      {"single_tile_packs", &Tuning::single_tile_packs},
      {"tile_packs", &Tuning::tile_packs},
      {"round_packs", &Tuning::round_packs},
      {"rounds_input_bytes", &Tuning::rounds_input_bytes},
      {"column_tile_bytes", &Tuning::column_tile_bytes},
      {"column_line_bytes", &Tuning::column_line_bytes},
      {"wide_line_bytes", &Tuning::wide_line_bytes},
      {"odd_line_bytes", &Tuning::odd_line_bytes},
      {"column_rounds", &Tuning::column_rounds},
      {"least_column_tiles", &Tuning::least_column_tiles},
      {"segment_tile_bytes", &Tuning::segment_tile_bytes},
      {"short_columns_bytes", &Tuning::short_columns_bytes},
      {"segment_prefetch_bytes", &Tuning::segment_prefetch_bytes},
      {"short_rows_warp_bytes", &Tuning::short_rows_warp_bytes},
      {"loading_tiles", &Tuning::loading_tiles},
      {"paced_tiles", &Tuning::paced_tiles},
      {"input_per_scratch", &Tuning::input_per_scratch},
      {"least_tiles", &Tuning::least_tiles},
      {"least_tile_bytes", &Tuning::least_tile_bytes},
      {"direct_rounds", &Tuning::direct_rounds},
      {"direct_blocks", &Tuning::direct_blocks},
      {"least_reduce_block_bytes", &Tuning::least_reduce_block_bytes},
      {"least_warps", &Tuning::least_warps},
      {"opening_bytes", &Tuning::opening_bytes},
      {"starts_early", &Tuning::starts_early},
      {"feature_level", &Tuning::feature_level},
      {"few_reduce_tiles", &Tuning::few_reduce_tiles},
      {"direct_mebibytes", &Tuning::direct_mebibytes},
      {"direct_thread_items", &Tuning::direct_thread_items},
      {"least_direct_threads", &Tuning::least_direct_threads},
      {"most_direct_threads", &Tuning::most_direct_threads},
      {"thin_line_input_bytes", &Tuning::thin_line_input_bytes},
      {"unsplit_rounds", &Tuning::unsplit_rounds},
      {"least_walked_columns", &Tuning::least_walked_columns},
      {"least_walked_steps", &Tuning::least_walked_steps},
      {"least_walked_items", &Tuning::least_walked_items},
      {"walk_threads", &Tuning::walk_threads},
      {"walk_stage_bytes", &Tuning::walk_stage_bytes},
      {"wide_steps", &Tuning::wide_steps},
      {"wide_wave_threads", &Tuning::wide_wave_threads},
      {"few_tile_packs", &Tuning::few_tile_packs},
      {"prefetch_bytes", &Tuning::prefetch_bytes},
  };
  Tuning tuning;
  std::istringstream items(text);
  for (std::string name, value;
       std::getline(items, name, '=') && std::getline(items, value, ',');) {
    if (!fields.contains(name)) throw std::invalid_argument("engine/plan/tuning.h has no " + name);
    tuning.*fields.at(name) = static_cast<std::uint32_t>(std::stoul(value));
  }
  return tuning;
}

constexpr std::array kRaggedNames{"no", "tiny", "mid", "skew", "sparse"};
constexpr std::array kStrideNames{"row-major", "sliced", "reversed", "transposed"};

Json row_json(const std::string& id, const Measurement& measured,
              const std::vector<std::string>& variants) {
  Json row{{"id", id}, {"us", measured.microseconds[0]}, {"peer_us", Json::object()}};
  for (const Timing& peer : measured.peers) row["peer_us"][peer.name] = peer.microseconds;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    row["tuned_us"][variants[i]] = measured.microseconds[i + 1];
  }
  return row;
}

Json row_json(const Workload& work, const Measurement& measured,
              const std::vector<std::string>& variants) {
  Json row = row_json(work.id, measured, variants);
  row["workload"] = {{"scan", work.is_scan},
                     {"rows", work.rows},
                     {"length", work.length},
                     {"columns", work.columns},
                     {"task", name_of(work.task)},
                     {"ragged", kRaggedNames.at(static_cast<std::size_t>(work.ragged))},
                     {"strides", kStrideNames.at(static_cast<std::size_t>(work.strides))},
                     {"input", name_of(work.input)},
                     {"output", name_of(work.output)},
                     {"reverse", work.reverse},
                     {"offset", work.offset}};
  row["scratch_bytes"] = measured.scratch_bytes;
  if (work.method == Method::kInGraph) row["floor_us"] = measured.floor_microseconds;
  if (work.method == Method::kBandwidth) row["bytes"] = measured.bytes;
  return row;
}

Json row_json(const LoopRow& loop, const LoopMeasurement& measured) {
  Json row{{"id", loop.id},
           {"us", measured.microseconds},
           {"rounds", measured.rounds},
           {"peer_us", Json::object()}};
  for (const Timing& peer : measured.peers) row["peer_us"][peer.name] = peer.microseconds;
  return row;
}

// For each tuning.
Json shares_of_copy(const Workload& work, const std::vector<Tuning>& tunings, double copy_speed,
                    cudaStream_t stream) {
  const Measurement measured = measure(work, tunings, false, stream);
  Json shares = Json::array();
  for (const double microseconds : measured.microseconds) {
    const double share = static_cast<double>(measured.bytes) / microseconds / copy_speed;
    shares.push_back(std::round(1e3 * share) / 1e3);
  }
  return shares;
}

Json neighbours_json(const std::vector<Tuning>& tunings, double copy_speed, cudaStream_t stream) {
  Json rows = Json::object();
  for (const Workload& row : workloads()) {
    const std::vector<Workload> neighbours = neighbours_of(row);
    if (neighbours.empty()) continue;
    rows[row.id]["itself"] = shares_of_copy(row, tunings, copy_speed, stream);
    for (Workload work : neighbours) {
      const std::string name = std::exchange(work.id, row.id + " by " + work.id);
      rows[row.id][name] = shares_of_copy(work, tunings, copy_speed, stream);
    }
  }
  return rows;
}

// For each shape, the share of copy speed of a scan and a sum along each axis, for each tuning.
Json sweep_json(const std::vector<Tuning>& tunings, double copy_speed, cudaStream_t stream) {
  Json shapes = Json::array();
  for (const auto& [height, width] : sweep_shapes()) {
    Json& shape = shapes.emplace_back(Json{{"shape", {height, width}}});
    for (const bool is_scan : {true, false}) {
      for (const int along : {0, 1}) {
        const std::string id =
            std::string(is_scan ? "scan" : "sum") + "-axis-" + std::to_string(along);
        const Workload work = along == 0 ? Workload{id, is_scan, 1, height, width}
                                         : Workload{id, is_scan, height, width};
        shape[id] = shares_of_copy(work, tunings, copy_speed, stream);
      }
    }
  }
  return shapes;
}

int run(int argc, char** argv) {
  CLI::App app("Run this through ./dev bench.");
  std::vector<std::string> ids;
  std::vector<std::string> variants;
  bool list = false;
  app.add_option("rows", ids, "The rows to run; all by default");
  app.add_option("--tune", variants, "Also time this tuning")->allow_extra_args(false);
  app.add_flag("--list", list, "Print the rows' ids");
  std::uint64_t seed = 1;
  app.add_option("--seed", seed, "Of the everyday shapes");
  std::string cache;
  app.add_option("--first-call", cache, "Time each row's first call with this cache, and no more");
  CLI11_PARSE(app, argc, argv);
  if (list) {
    for (const Workload& work : workloads()) std::cout << work.id << '\n';
    for (const char* id : kKeyRows) std::cout << id << '\n';
    for (const LoopRow& loop : loop_rows()) std::cout << loop.id << '\n';
    std::cout << "everyday\nneighbours\nsweep\n";
    return 0;
  }
  const auto wants = [&](const std::string& id) {
    return ids.empty() || std::ranges::count(ids, id) != 0;
  };
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  if (!cache.empty()) {
    for (const Workload& work : workloads()) {
      if (!wants(work.id)) continue;
      const FirstCall first = measure_first_call(work, cache, stream);
      std::cout << first.microseconds << ' ' << first.compiles << '\n';
    }
    return 0;
  }
  std::vector<Tuning> tunings(1);
  for (const std::string& variant : variants) tunings.push_back(parse_tuning(variant));

  Json result{{"gpu", runtime::query_gpu(runtime::gpu_handle(0)).name},
              {"driver", runtime::cuda_version_text(runtime::driver().version)},
              {"versions", {{"CUB", cub_version()}}},
              {"rows", Json::array()}};
  std::vector<Workload> wanted = workloads();
  std::erase_if(wanted, [&](const Workload& work) { return !wants(work.id); });
  compile_ahead(wanted, tunings);
  result["copy_bytes_per_us"] = measure_copy(stream);
  for (const Workload& work : wanted) {
    result["rows"].push_back(row_json(work, measure(work, tunings, true, stream), variants));
  }
  for (std::size_t task = 0; task < kKeyRows.size(); ++task) {
    if (!wants(kKeyRows.at(task))) continue;
    const Measurement measured = measure_keys(static_cast<KeyTask>(task), tunings, stream);
    result["rows"].push_back(row_json(std::string(kKeyRows.at(task)), measured, variants));
  }
  for (const LoopRow& loop : loop_rows()) {
    if (wants(loop.id)) result["rows"].push_back(row_json(loop, loop.measure(stream)));
  }
  if (wants("everyday")) {
    const std::vector<Workload> drawn = everyday_workloads(seed);
    compile_ahead(drawn, tunings);
    result["seed"] = seed;
    for (const Workload& work : drawn) {
      result["everyday"].push_back(row_json(work, measure(work, tunings, false, stream), variants));
    }
  }
  if (wants("neighbours")) {
    result["neighbours"] = neighbours_json(tunings, result["copy_bytes_per_us"], stream);
  }
  if (wants("sweep")) result["sweep"] = sweep_json(tunings, result["copy_bytes_per_us"], stream);
  std::cout << result << '\n';
  return 0;
}

}  // namespace
}  // namespace warpfold::bench

int main(int argc, char** argv) try {
  return warpfold::bench::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "warpfold_bench: " << error.what() << '\n';
  return 1;
}
