#version 460
// Never runs; see witness.hpp.

layout(binding = 0) readonly buffer Range { uint word; };
shared uint seen;

void main() { atomicAdd(seen, word); }
