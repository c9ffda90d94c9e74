#pragma once

#include "ferrule/context.hpp"
#include "ferrule/error.hpp"
#include "ferrule/io.hpp"
#include "ferrule/nn.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/optim.hpp"
#include "ferrule/parameter.hpp"
#include "ferrule/tape.hpp"
#include "ferrule/tensor.hpp"
