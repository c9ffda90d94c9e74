
#include <set>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "batches.hpp"
#include "ferrule/data.hpp"
#include "folder.hpp"
#include "formats.hpp"
#include "images/image_file.hpp"

namespace ferrule::data {
namespace {

// Without a schema, larger images are shrunk to this, since every pixel is an input of the network.
constexpr int64_t kLongestSide = 128;
constexpr int kColours = 3;

// Remembers each image's path, in scratch files too.
class ImageSpool : public Spool {
 public:
  ImageSpool(const std::string& name, const Schema& schema, const std::string& scratch_folder)
      : Spool(name, schema, schema.pixel_bits > 8 ? DType::f32 : DType::u8, scratch_folder),
        paths_(scratch_folder),
        extents_(scratch_folder) {}

  void add(const std::string& path, std::span<const std::byte> sample, int32_t label) {
    const Extent extent{paths_size_, path.size()};
    extents_.write(size() * sizeof(Extent), std::as_bytes(std::span(extent)));
    paths_.write(paths_size_, std::as_bytes(std::span(path)));
    paths_size_ += path.size();
    append(sample, std::array{label});
  }

  std::string describe(int64_t index) const override {
    check_index(*this, index);
    Extent extent{};
    extents_.read(index * sizeof(Extent), std::as_writable_bytes(std::span(extent)));
    std::string path(extent[1], '\0');
    paths_.read(extent[0], std::as_writable_bytes(std::span(path)));
    return path;
  }

 private:
  // An offset and a length.
  using Extent = std::array<uint64_t, 2>;

  ScratchFile paths_;
  ScratchFile extents_;
  uint64_t paths_size_ = 0;
};

// Returns false to stop.
using ImageVisitor = std::function<bool(const std::string& path, int32_t label)>;

// A tree of images for each label.
struct Trees {
  std::vector<std::string> roots;
  std::vector<std::string> class_names;

  bool for_each(const ImageVisitor& visit) const {
    for (int32_t label = 0; label < std::ssize(roots); ++label) {
      bool any = false;
      const bool finished = for_each_file_below(roots[label], [&](const std::string& path) {
        any = true;
        return visit(path, label);
      });
      if (!finished) return false;
      if (!any) refuse("{}: this folder has no images", roots[label]);
    }
    return true;
  }
};

Trees class_folders(const std::string& path) {
  constexpr std::string_view kAdvice = "put each image in a folder that is named for its class";
  if (!is_folder(path)) refuse("{}: it has no label; {}", path, kAdvice);
  const Listing listing = list_folder(path);
  if (!listing.first_image.empty()) {
    refuse("{}: it has no label; {}", joined(path, listing.first_image), kAdvice);
  }
  // A broken link with no extension may stand for a class, and is_folder refuses it.
  for (const std::string& name : listing.other_files) {
    if (extension(name).empty()) is_folder(joined(path, name));
  }
  Trees trees;
  std::set<std::string> seen;
  for (const std::string& name : listing.folders) {
    trees.roots.push_back(joined(path, name));
    trees.class_names.push_back(class_name(name, trees.roots.back()));
    if (!seen.insert(trees.class_names.back()).second) {
      refuse(
          "{}: another folder has this name, with its accents stored in another way; merge the two",
          trees.roots.back());
    }
  }
  return trees;
}

// That of the first image, unless that is a thumbnail or an icon among larger ones.
ImageSize usual_size(const Trees& trees) {
  constexpr size_t kLookedAt = 101;
  std::vector<ImageSize> sizes;
  trees.for_each([&](const std::string& path, int32_t) {
    sizes.push_back(image_size(path));
    return sizes.size() < kLookedAt;
  });
  const auto area = [](ImageSize size) { return size.height * size.width; };
  const ImageSize first = sizes.at(0);
  std::ranges::sort(sizes, {}, [&](ImageSize size) { return std::pair(area(size), size.width); });
  const ImageSize median = sizes[sizes.size() / 2];
  const ImageSize size = 4 * area(first) <= area(median) ? median : first;
  const int64_t longest = std::max({size.height, size.width, kLongestSide});
  const auto shrunk = [&](int64_t side) {
    return std::max<int64_t>(1, (side * kLongestSide + longest / 2) / longest);
  };
  return {shrunk(size.height), shrunk(size.width)};
}

// Starts with 8-bit grey, and starts again when an image turns out to have colour or depth.
std::unique_ptr<Dataset> read_for_new_network(const std::string& name, const Trees& trees,
                                              ImageSize size, const std::string& scratch) {
  Schema schema{.sample_shape = {size.height, size.width}, .class_names = trees.class_names};
  while (true) {
    auto spool = std::make_unique<ImageSpool>(name, schema, scratch);
    const bool fits = trees.for_each([&](const std::string& path, int32_t label) {
      const Image image = read_image(path, {size, kColours, schema.pixel_bits}, scratch);
      std::span planes(image.pixels);
      if (image.stored_bits > schema.pixel_bits) {
        schema.pixel_bits = image.stored_bits;
        return false;
      }
      if (const size_t plane = planes.size() / kColours; schema.sample_shape.rank() == 2) {
        if (!std::ranges::equal(planes.first(2 * plane), planes.subspan(plane))) {
          schema.sample_shape = {kColours, size.height, size.width};
          return false;
        }
        planes = planes.first(plane);
      }
      spool->add(path, planes, label);
      return true;
    });
    if (fits) return spool;
  }
}

PixelFormat format_for(const Schema& schema, const std::string& name, const Trees& trees) {
  const Shape& shape = schema.sample_shape;
  const int bits = schema.pixel_bits > 8 ? 16 : 8;
  if (shape.rank() == 2) return {{shape[0], shape[1]}, 1, bits};
  if (shape.rank() == 3 && (shape[0] == 1 || shape[0] == kColours || shape[0] == kPixelBytes)) {
    return {{shape[1], shape[2]}, static_cast<int>(shape[0]), bits};
  }
  if (shape.rank() == 1) {
    const ImageSize size = usual_size(trees);
    if (size.height * size.width == shape[0]) return {size, 1, bits};
  }
  refuse("{}: images do not fit the network, whose samples have shape {}", name, shape);
}

}  // namespace

std::unique_ptr<Dataset> read_images(const std::string& path, const DataOptions& options) {
  const Trees trees =
      options.labelled ? class_folders(path) : Trees{{path}, options.schema.value().class_names};
  if (!options.schema) {
    const ImageSize size = usual_size(trees);
    if (options.on_note) {
      options.on_note(
          fmt::format("every image is brought to {} x {} pixels", size.width, size.height));
    }
    return read_for_new_network(path, trees, size, options.scratch);
  }
  const PixelFormat format = format_for(*options.schema, path, trees);
  const Schema schema{.sample_shape = options.schema->sample_shape,
                      .class_names = trees.class_names,
                      .pixel_bits = format.bits};
  auto spool = std::make_unique<ImageSpool>(path, schema, options.scratch);
  trees.for_each([&](const std::string& image, int32_t label) {
    spool->add(image, read_image(image, format, options.scratch).pixels, label);
    return true;
  });
  return spool;
}

}  // namespace ferrule::data
