// Labels each region of one colour in an image with the index of its first pixel.
#include <cstdint>
#include <random>

#include "example.h"

namespace wf = warpfold;

namespace {

constexpr int kHeight = 90;
constexpr int kWidth = 130;

// Each pixel takes the least label among its neighbours of the same colour, and then that label's
// own label, which halves the way to the region's first pixel.
const wf::LoopSource label_regions{
    .name = "label regions",
    .inputs = {{"image", wf::u8}},
    .outputs = {{"labels", wf::i32}, {"least", wf::i32}},
    .votes = {{"changed"}},
    .before = "for (i64 i : this_grid().strided(image.size())) labels[i] = i;",
    .steps = {{"look around", R"(
const i32 height = image.extent(0), width = image.extent(1);
for (i32 i : this_grid().strided(image.size())) {
  const i32 y = i / width, x = i % width;
  i32 label = labels[i];
  if (x > 0 && image(y, x - 1) == image[i]) label = min(label, labels[i - 1]);
  if (y > 0 && image(y - 1, x) == image[i]) label = min(label, labels[i - width]);
  if (x + 1 < width && image(y, x + 1) == image[i]) label = min(label, labels[i + 1]);
  if (y + 1 < height && image(y + 1, x) == image[i]) label = min(label, labels[i + width]);
  changed.vote(label != labels[i]);
  least[i] = label;
})"},
              {"jump",
               "for (i64 i : this_grid().strided(image.size())) labels[i] = least[least[i]];"}},
    .condition = "return !changed.any();"};

std::vector<std::int32_t> flood_fill(const std::vector<std::uint8_t>& image) {
  std::vector<std::int32_t> labels(image.size(), -1);
  for (int first = 0; first < kHeight * kWidth; ++first) {
    for (std::vector<int> open{first}; !open.empty();) {
      const int i = open.back();
      open.pop_back();
      if (labels[i] != -1 || image[i] != image[first]) continue;
      labels[i] = first;
      if (i % kWidth > 0) open.push_back(i - 1);
      if (i % kWidth + 1 < kWidth) open.push_back(i + 1);
      if (i / kWidth > 0) open.push_back(i - kWidth);
      if (i / kWidth + 1 < kHeight) open.push_back(i + kWidth);
    }
  }
  return labels;
}

void connected_components(const wf::Engine& engine) {
  std::mt19937 random(1);
  std::vector<std::uint8_t> pixels(std::size_t{kHeight} * kWidth);
  for (std::uint8_t& pixel : pixels) pixel = random() % 100 < 58 ? 1 : 0;
  wf::Buffer image = example::upload(engine, pixels);
  wf::Buffer labels = engine.allocate(pixels.size() * sizeof(std::int32_t));
  wf::Buffer least = engine.allocate(labels.size_bytes());
  wf::Buffer outcome = engine.allocate(2 * sizeof(std::int64_t));

  const wf::View status{outcome.data(), wf::i64, {2}};
  engine.iterate_until(wf::Loop(label_regions),
                       {{"image", {image.data(), wf::u8, {kHeight, kWidth}}},
                        {"labels", {labels.data(), wf::i32, {kHeight, kWidth}}},
                        {"least", {least.data(), wf::i32, {kHeight, kWidth}}}},
                       status);

  example::show_status(engine.fetch_status(status));
  example::show("labels", labels, flood_fill(pixels));
}

}  // namespace

int main() { return example::run(connected_components); }
