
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
      : Spool(name, schema, DType::u8, scratch_folder),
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

ImageSize size_of_first(const Trees& trees) {
  ImageSize size;
  trees.for_each([&](const std::string& path, int32_t) {
    size = image_size(path);
    return false;
  });
  const int64_t longest = std::max({size.height, size.width, kLongestSide});
  const auto shrunk = [&](int64_t side) {
    return std::max<int64_t>(1, (side * kLongestSide + longest / 2) / longest);
  };
  return {shrunk(size.height), shrunk(size.width)};
}

// Null as soon as an image turns out to have colour.
std::unique_ptr<Dataset> read_if_grey(const std::string& name, const Trees& trees, ImageSize size,
                                      const std::string& scratch) {
  const Schema schema{.sample_shape = {size.height, size.width}, .class_names = trees.class_names};
  auto spool = std::make_unique<ImageSpool>(name, schema, scratch);
  const size_t area = size.height * size.width;
  const bool grey = trees.for_each([&](const std::string& path, int32_t label) {
    const std::vector<std::byte> image = read_image(path, size, kColours, scratch);
    const std::span planes(image);
    if (!std::ranges::equal(planes.first(2 * area), planes.subspan(area))) return false;
    spool->add(path, planes.first(area), label);
    return true;
  });
  return grey ? std::move(spool) : nullptr;
}

struct Target {
  int channels;
  ImageSize size;
};

Target target_for(const Shape& shape, const std::string& name, const Trees& trees) {
  if (shape.rank() == 2) return {1, {shape[0], shape[1]}};
  if (shape.rank() == 3 && (shape[0] == 1 || shape[0] == kColours || shape[0] == kPixelBytes)) {
    return {static_cast<int>(shape[0]), {shape[1], shape[2]}};
  }
  if (shape.rank() == 1) {
    const ImageSize size = size_of_first(trees);
    if (size.height * size.width == shape[0]) return {1, size};
  }
  refuse("{}: images do not fit the network, whose samples have shape {}", name, shape);
}

}  // namespace

std::unique_ptr<Dataset> read_images(const std::string& path, const DataOptions& options) {
  const Trees trees =
      options.labelled ? class_folders(path) : Trees{{path}, options.schema.value().class_names};
  Schema schema{.class_names = trees.class_names};
  if (options.schema) {
    schema.sample_shape = options.schema->sample_shape;
  } else {
    const ImageSize size = size_of_first(trees);
    if (options.on_note) {
      options.on_note(
          fmt::format("every image is brought to {} x {} pixels: the first one's size, with at "
                      "most {} on a side",
                      size.width, size.height, kLongestSide));
    }
    if (auto grey = read_if_grey(path, trees, size, options.scratch)) return grey;
    schema.sample_shape = {kColours, size.height, size.width};
  }
  const Target target = target_for(schema.sample_shape, path, trees);
  auto spool = std::make_unique<ImageSpool>(path, schema, options.scratch);
  trees.for_each([&](const std::string& image, int32_t label) {
    spool->add(image, read_image(image, target.size, target.channels, options.scratch), label);
    return true;
  });
  return spool;
}

}  // namespace ferrule::data
