// What the docs' snippets take as known.
#pragma once

#include <fstream>
#include <iostream>

#include "ferrule/tensor.hpp"

// For the README alone.
extern ferrule::Tensor images;
extern ferrule::Tensor labels;
