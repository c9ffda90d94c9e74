#version 460
// Never runs; see witness.hpp.

layout(binding = 0) writeonly buffer Range { uint word; };

void main() { word = 0; }
