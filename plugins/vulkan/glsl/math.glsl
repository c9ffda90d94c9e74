// Elementary functions within Ferrule's bounds. Vulkan's own may be far off: sin by 2^-11, log by
// 2^-21 near 1, exp by 3 + 2|x| ulps, and anything at all for NaN and infinities. It does promise
// that +, - and * round correctly, and `precise` keeps a compiler from regrouping them.
#include "glsl/math/exact.glsl"
#include "glsl/math/exponential.glsl"
#include "glsl/math/logarithm.glsl"
#include "glsl/math/trigonometric.glsl"
