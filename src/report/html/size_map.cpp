#include "report/html/size_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace wheelyard::report::html {
namespace {

struct MapArea {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

// The shape on a wide screen. Places are written as percentages, so areas keep their proportions on any other.
constexpr MapArea whole_map{0, 0, 1160, 340};

// Fills the area with rows along its shorter side. A row takes sizes for as long as that makes them more square.
// The sizes are positive and descend.
std::vector<MapArea> squarified(std::span<const double> sizes, MapArea free) {
  std::vector<MapArea> areas;
  while (!sizes.empty()) {
    double left = 0;
    for (const double size : sizes) left += size;
    const bool is_column = free.width >= free.height;
    const double side = is_column ? free.height : free.width;
    const double depth = is_column ? free.width : free.height;
    const auto worst_shape = [&](size_t count, double sum) {
      const double thickness = depth * sum / left;
      return std::max(side * sizes[0] / sum / thickness, thickness / (side * sizes[count - 1] / sum));
    };
    size_t count = 1;
    double sum = sizes[0];
    while (count < sizes.size() && worst_shape(count + 1, sum + sizes[count]) <= worst_shape(count, sum)) {
      sum += sizes[count++];
    }
    const double thickness = depth * sum / left;
    double along = 0;
    for (const double size : sizes.first(count)) {
      const double length = side * size / sum;
      areas.push_back(is_column ? MapArea{free.x, free.y + along, thickness, length}
                                : MapArea{free.x + along, free.y, length, thickness});
      along += length;
    }
    (is_column ? free.x : free.y) += thickness;
    (is_column ? free.width : free.height) -= thickness;
    sizes = sizes.subspan(count);
  }
  return areas;
}

struct MapItem {
  uint64_t size = 0;
  std::function<Html(const std::string& place, const MapArea& area)> draw;
};

Html laid_out(std::vector<MapItem> items, const MapArea& frame) {
  std::erase_if(items, [](const MapItem& item) { return item.size == 0; });
  std::ranges::stable_sort(items, std::greater(), &MapItem::size);
  const std::vector<double> sizes = mapped(items, [](const MapItem& item) { return static_cast<double>(item.size); });
  const std::vector<MapArea> areas = squarified(sizes, {0, 0, frame.width, frame.height});
  Html all;
  for (size_t i = 0; i < items.size(); ++i) {
    const auto [x, y, width, height] = areas[i];
    all += items[i].draw(fmt::format("left:{:.2f}%;top:{:.2f}%;width:{:.2f}%;height:{:.2f}%;", 100 * x / frame.width,
                                     100 * y / frame.height, 100 * width / frame.width, 100 * height / frame.height),
                         areas[i]);
  }
  return all;
}

MapItem map_piece(const std::string& file, const std::string& label, uint64_t size, const std::string& hue) {
  return {size, [=](const std::string& place, const MapArea&) {
            return tag(hue.empty() ? "div.piece" : "div.piece.hued", Attribute{"style", place + hue},
                       Attribute{"title", file + "\n" + label + (label.empty() ? "" : ": ") + human_size(size)},
                       label.empty() ? Html() : tag("span", label), tag("span", human_size(size)));
          }};
}

MapItem map_box(const Inspection& wheel, const InspectedFile& file) {
  constexpr size_t max_pieces = 48;
  std::vector<MapItem> pieces;
  uint64_t rest = file.size;
  for (const TargetSize& code : std::span(file.device_code).first(std::min(file.device_code.size(), max_pieces))) {
    pieces.push_back(map_piece(file.file, code.target, code.bytes, hue_of(wheel, code)));
    rest -= std::min(rest, code.bytes);
  }
  pieces.push_back(map_piece(file.file, pieces.empty() ? "" : "the rest", rest, ""));
  return {file.size, [pieces, name = file.file, size = file.size](const std::string& place, const MapArea& area) {
            return tag("div.box", Attribute{"style", place}, Attribute{"title", name + "\n" + human_size(size)},
                       tag("b", tag("bdi", name.substr(name.rfind('/') + 1))),
                       tag("div.pieces", laid_out(pieces, area)));
          }};
}

}  // namespace

std::string hue_of(const Inspection& wheel, const TargetSize& code) {
  // Steps of the golden angle keep the largest targets apart, however many there are.
  const TargetSize* in_all = find_by(wheel.device_code, &TargetSize::target, code.target);
  const auto place = std::ranges::count_if(wheel.device_code, [&](const TargetSize& other) {
    return in_all != nullptr && std::pair(other.bytes, &other) > std::pair(in_all->bytes, in_all);
  });
  return fmt::format("--hue:{};", (210 + place * 137) % 360);
}

Html size_map(const Inspection& wheel) {
  constexpr size_t max_boxes = 24;
  std::vector<MapItem> boxes;
  uint64_t rest = wheel.installed_size;
  for (const InspectedFile& file : wheel.files) {
    if (boxes.size() == max_boxes || file.size < wheel.installed_size / 300) break;
    boxes.push_back(map_box(wheel, file));
    rest -= std::min(rest, file.size);
  }
  boxes.push_back(map_box(wheel, {count_of(wheel.file_count - boxes.size(), "other file"), rest}));
  return tag("div.map", laid_out(boxes, whole_map));
}

}  // namespace wheelyard::report::html
