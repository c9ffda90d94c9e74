// What the docs' snippets take as known.
#pragma once

#include <fstream>
#include <iostream>

#include "ferrule/ferrule.hpp"
#include "ferrule/tokenizer.hpp"

using namespace ferrule;

struct Decoder : nn::Module {
  Tensor step(const Tensor& input, const Tensor& state);
};

struct Given {
  Context context;
  Planner planner;
  nn::Layer net;
  nn::Layer network;
  optim::Adam adam;
  optim::AdamW adamw;
  Tensor x;
  Tensor images;
  Tensor labels;
  Tensor samples;
  Tensor cache;
  std::string path;
  int64_t steps;
};
