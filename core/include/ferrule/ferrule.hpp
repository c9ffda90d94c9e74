// All of the core library. The models and the conformance suite have headers of their own.
#pragma once

#include "ferrule/context.hpp"
#include "ferrule/device.hpp"
#include "ferrule/dlpack.hpp"
#include "ferrule/error.hpp"
#include "ferrule/gguf.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/interruptible.hpp"
#include "ferrule/io.hpp"
#include "ferrule/nn.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/optim.hpp"
#include "ferrule/parameter.hpp"
#include "ferrule/plan.hpp"
#include "ferrule/registry.hpp"
#include "ferrule/tape.hpp"
#include "ferrule/tensor.hpp"
