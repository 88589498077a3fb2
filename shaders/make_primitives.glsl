// Counts the primitives of each element, or lists those of one pass.
//
// The shader that includes this defines MAKER_CONSTANTS first, and the two functions below afterwards.
#include "passes.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const bool LISTS = false;

// `Making` in geometry/passes.rs fills these in.
layout(push_constant) uniform Making {
    // What the makers left.
    uint64_t source;
    Makers makers;
    // For each element, how many primitives of its maker come before its own.
    Words starts;
    Pass pass;
    uint64_t vertices;
    // Null unless the next stage has workgroups.
    uint64_t groups;
    uint maker_count;
    uint elements;
    uint per_group;
    // The bytes of the off-chip ring that each maker has.
    uint offchip;
    MAKER_CONSTANTS
} work;

uint count_primitives(uint maker, uint element);
// Writes the vertices of an element's primitive `index`, as those of primitive `place` of the pass.
void write_primitive(uint maker, uint element, uint index, uint place);

shared uint counts[256];

void count() {
    uint maker = gl_WorkGroupID.x;
    for (uint element = gl_LocalInvocationIndex; element < work.elements; element += gl_WorkGroupSize.x) {
        counts[element] = count_primitives(maker, element);
    }
    barrier();
    if (gl_LocalInvocationIndex == 0) {
        uint total = 0;
        for (uint element = 0; element < work.elements; element++) {
            work.starts.at[maker * work.elements + element] = total;
            total += counts[element];
        }
        work.makers.at[maker].primitives = total;
    }
}

// Makers and elements without primitives start where the next does, so both searches take the last that fits.
void list() {
    uint place = gl_GlobalInvocationID.x, group = place / work.per_group, within = place % work.per_group;
    if (group >= work.pass.groups) return;
    uint whole = work.pass.first_group + group, maker = 0, element = 0;
    for (uint step = 1u << findMSB(work.maker_count); step != 0; step >>= 1) {
        uint next = min(maker + step, work.maker_count - 1);
        if (work.makers.at[next].first_group <= whole) maker = next;
    }
    uint primitives = work.makers.at[maker].primitives;
    uint index = (whole - work.makers.at[maker].first_group) * work.per_group + within;
    if (index >= primitives) return;
    if (within == 0 && work.groups != 0) {
        uint earlier = work.makers.at[maker].first_primitive + index - work.pass.first_primitive;
        uint taken = min(primitives - index, work.per_group);
        Bytes16(work.groups + 16 * group).value = uvec4(earlier, taken, maker * work.offchip, 0);
    }
    for (uint step = 1u << findMSB(work.elements); step != 0; step >>= 1) {
        uint next = min(element + step, work.elements - 1);
        if (work.starts.at[maker * work.elements + next] <= index) element = next;
    }
    write_primitive(maker, element, index - work.starts.at[maker * work.elements + element], place);
}

void main() {
    if (LISTS) list(); else count();
}
