// What the steps between a stage that makes primitives and the stage that takes them have in common.
//
// The first stage's workgroups are `makers`, and their patches or threads are `elements`. An element that makes
// anything has some `places` of padding, and then one for each primitive. The places of each maker are cut into
// `groups` of as many as the second stage takes at once, and those into passes.
#include "words.glsl"
#include "workgroup.glsl"

struct Maker {
    uint places;
    uint primitives;
    uint first_group;
    uint first_primitive;
};
layout(buffer_reference, buffer_reference_align = 16) buffer Makers { Maker at[]; };

// For each element of a maker, how many places and primitives come before its own. They follow the makers.
layout(buffer_reference, buffer_reference_align = 8) buffer Starts { uvec2 at[]; };

Starts starts_of(Makers makers, uint maker_count, uint elements, uint maker) {
    return Starts(uint64_t(makers) + (16 * maker_count + 8 * elements * maker));
}

// Where one of a maker's places is.
struct Place {
    uint element;
    // The primitives before it, in the maker and in the element.
    uint earlier;
    uint index;
    bool is_padding;
};

// An element without places starts where the next does, so this takes the last that fits.
Place find_place(Starts starts, uint elements, uint padding, uint place) {
    uint element = 0;
    uvec2 start = uvec2(0);
    for (uint step = 1u << findMSB(elements); step != 0; step >>= 1) {
        uint next = min(element + step, elements - 1);
        uvec2 found = starts.at[next];
        element = found.x <= place ? next : element;
        start = found.x <= place ? found : start;
    }
    uint index = max(place - start.x, padding) - padding;
    return Place(element, start.y + index, index, place - start.x < padding);
}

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
const uint PASS_BYTES = 80;
