// What the steps between a stage that makes primitives and the stage that takes them have in common.
//
// The first stage's workgroups are `makers`, and their patches or threads are `elements`. The primitives of
// each maker are dealt to whole workgroups of the second stage, and those are cut into passes.
#include "words.glsl"

struct Maker {
    uint primitives;
    uint first_group;
    uint first_primitive;
};
layout(buffer_reference, buffer_reference_align = 4) buffer Makers { Maker at[]; };

// `Pass` in geometry/passes.rs has the offsets of these.
layout(buffer_reference, buffer_reference_align = 16) buffer Pass {
    uvec3 listing;
    uint all_groups;
    uvec3 dispatch;
    uint primitives;
    uvec4 draw;
    uint first_instance;
    uint first_primitive;
    uint groups;
    uint first_group;
};
const uint PASS_BYTES = 64;
const uint LISTED_AT_ONCE = 64;
