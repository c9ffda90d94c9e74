// Reductions within a workgroup. A team is `width` neighbouring threads, where the width is a power
// of two, the same for all, and divides kThreads. Every thread of the workgroup must make the call,
// and gets its team's result.
#ifndef TEAMS_GLSL
#define TEAMS_GLSL

#if SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif

shared uint team_words[kThreads];

#define TEAM_TREE(x, width, combine, to_word, from_word)                   \
  const uint self = local_index();                                         \
  const uint lane = self & (width - 1);                                    \
  team_words[self] = to_word(x);                                           \
  barrier();                                                               \
  for (uint reach = width / 2; reach > 0; reach /= 2) {                    \
    if (lane < reach) {                                                    \
      x = combine(x, from_word(team_words[self + reach]));                 \
      team_words[self] = to_word(x);                                       \
    }                                                                      \
    barrier();                                                             \
  }                                                                        \
  x = from_word(team_words[self - lane]);                                  \
  barrier();

// Vulkan does not say which threads share a subgroup, so subgroups serve only a whole workgroup.
#if SUBGROUPS
#define TEAM_SUBGROUPS(x, width, combine, to_word, from_word, in_subgroup) \
  if (width == kThreads) {                                                 \
    x = in_subgroup(x);                                                    \
    if (subgroupElect()) team_words[gl_SubgroupID] = to_word(x);           \
    barrier();                                                             \
    x = from_word(team_words[0]);                                          \
    for (uint i = 1; i < gl_NumSubgroups; ++i) x = combine(x, from_word(team_words[i])); \
    barrier();                                                             \
    return x;                                                              \
  }
#else
#define TEAM_SUBGROUPS(x, width, combine, to_word, from_word, in_subgroup)
#endif

#define TEAM_REDUCTION(Type, name, combine, to_word, from_word, in_subgroup) \
  Type name(Type x, uint width) {                                            \
    if (width == 1) return x;                                                \
    TEAM_SUBGROUPS(x, width, combine, to_word, from_word, in_subgroup)       \
    TEAM_TREE(x, width, combine, to_word, from_word)                         \
    return x;                                                                \
  }

#define TEAM_ADD(a, b) ((a) + (b))
TEAM_REDUCTION(float, team_sum, TEAM_ADD, floatBitsToUint, uintBitsToFloat, subgroupAdd)
TEAM_REDUCTION(uint, team_sum, TEAM_ADD, uint, uint, subgroupAdd)
TEAM_REDUCTION(uint, team_max, max, uint, uint, subgroupMax)

// NaN wins.
float team_max(float x, uint width) {
  return uintBitsToFloat(key_to_float_bits(team_max(float_key(floatBitsToUint(x)), width)));
}

#endif
