// What the steps between a stage that makes primitives and the stage that takes them have in common.
//
// The first stage's workgroups are `makers`, and their patches or threads are `elements`. The primitives of
// each maker are cut into `groups` of as many as the second stage takes at once, and those into passes.
#include "words.glsl"
#include "workgroup.glsl"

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
    uint first_primitive;
    uvec4 draw;
    uint first_instance;
    uint first_group;
    uint primitives;
    uint instances;
    uint groups;
};
const uint PASS_BYTES = 80, DISPATCH_OFFSET = 16;
