// Bad values that only the device can see. The first one becomes the error of the next
// `synchronize`; runtime/faults.cpp words it.
#ifndef FAULTS_GLSL
#define FAULTS_GLSL

const uint kBadIndex = 1;       // value: the index; limit: the extent
const uint kDivisionByZero = 2;
const uint kBadStepCount = 3;   // value: the count

layout(binding = 1, std430) buffer Fault {
  uint kind;
  uint op;
  int value;
  uint limit;
} fault;

void raise_fault(uint kind, int value, uint limit) {
  if (atomicCompSwap(fault.kind, 0, kind) != 0) return;
  fault.op = piece.op;
  fault.value = value;
  fault.limit = limit;
}

#endif
