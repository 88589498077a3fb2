// Counts the primitives of each element, or lists those of one pass, or deals them so that they share vertices.
//
// The shader that includes this defines MAKER_CONSTANTS first, and afterwards `write_vertex` and the two functions
// that are declared below.
#include "passes.glsl"
#include "deal.glsl"

const uint COUNT = 0, LIST = 1, DEAL = 2;
layout(constant_id = 0) const uint STEP = COUNT;

// `Making` in geometry/passes.rs fills these in.
layout(push_constant) uniform Making {
    // What the makers left.
    uint64_t source;
    Makers makers;
    // For each element, how many primitives of its maker come before its own.
    Words starts;
    Pass pass;
    uint64_t vertices;
    Words corners;
    // Null unless the next stage has workgroups.
    uint64_t groups;
    uint maker_count;
    uint elements;
    uint per_group;
    // The vertices of a primitive, and the most of a workgroup that shares them.
    uint each;
    uint most_vertices;
    // The bytes of the off-chip ring that each maker has.
    uint offchip;
    MAKER_CONSTANTS
} work;

uint count_primitives(uint maker, uint element);
// Names the vertices of an element's primitive `index`. Two with one name are the same.
void name_vertices(uint maker, uint element, uint index, out uvec2 names[3]);

void count() {
    uint maker = gl_WorkGroupID.x, total = 0;
    for (uint first = 0; first < work.elements; first += THREADS) {
        uint element = first + gl_LocalInvocationIndex;
        uvec2 more, made = uvec2(element < work.elements ? count_primitives(maker, element) : 0, 0);
        uint start = total + sum_before(made, more).x;
        if (element < work.elements) work.starts.at[maker * work.elements + element] = start;
        total += more.x;
    }
    if (gl_LocalInvocationIndex == 0) work.makers.at[maker].primitives = total;
}

// One group of a pass: its maker, the first of that one's primitives that it has, and those primitives.
struct Group {
    uint maker;
    uint first;
    Run run;
};

// Makers and elements without primitives start where the next does, so both searches take the last that fits.
Group find_group(uint group) {
    uint whole = work.pass.first_group + group, maker = 0;
    for (uint step = 1u << findMSB(work.maker_count); step != 0; step >>= 1) {
        uint next = min(maker + step, work.maker_count - 1);
        if (work.makers.at[next].first_group <= whole) maker = next;
    }
    uint first = (whole - work.makers.at[maker].first_group) * work.per_group;
    uint earlier = work.makers.at[maker].first_primitive + first - work.pass.first_primitive;
    uint count = min(work.makers.at[maker].primitives - first, work.per_group);
    return Group(maker, first, Run(earlier, count, work.each, work.most_vertices, maker * work.offchip));
}

void find_primitive(Group group, uint within, out uvec2 names[3]) {
    uint index = group.first + within, base = group.maker * work.elements, element = 0;
    for (uint step = 1u << findMSB(work.elements); step != 0; step >>= 1) {
        uint next = min(element + step, work.elements - 1);
        if (work.starts.at[base + next] <= index) element = next;
    }
    name_vertices(group.maker, element, index - work.starts.at[base + element], names);
}

void list() {
    uint place = gl_GlobalInvocationID.x, index = place / work.per_group, within = place % work.per_group;
    if (index >= work.pass.groups) return;
    Group group = find_group(index);
    if (within >= group.run.count) return;
    if (within == 0 && work.groups != 0) {
        Bytes16(work.groups + 16 * index).value = uvec4(group.run.earlier, group.run.count, 0, group.run.tag);
    }
    uvec2 names[3];
    find_primitive(group, within, names);
    for (uint corner = 0; corner < work.each; corner++) write_vertex(place * work.each + corner, names[corner]);
}

void deal_group() {
    uint own = gl_LocalInvocationIndex;
    Group group = find_group(gl_WorkGroupID.x);
    if (own < group.run.count) {
        uvec2 names[3];
        find_primitive(group, own, names);
        for (uint corner = 0; corner < work.each; corner++) name_at[own * work.each + corner] = names[corner];
    }
    deal(group.run, work.corners, Words(uint64_t(work.pass) + DISPATCH_OFFSET), work.groups);
}

void main() {
    if (STEP == COUNT) count();
    if (STEP == LIST) list();
    if (STEP == DEAL) deal_group();
}
