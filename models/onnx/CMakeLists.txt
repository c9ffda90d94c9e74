find_file(PROTOZERO_HEADER protozero/pbf_reader.hpp REQUIRED)

ferrule_add_library(ferrule_onnx PUBLIC ferrule::ferrule)
