// Counts the primitives of each element, or lists those of one pass, with vertices of their own or shared ones.
//
// The shader that includes this defines MAKER_CONSTANTS first, and afterwards the functions that are declared below.
#extension GL_EXT_control_flow_attributes : require
#include "passes.glsl"
const uint SLOT_BITS = 9;
#include "names.glsl"

const uint COUNT = 0, LIST = 1, SHARE = 2;
layout(constant_id = 0) const uint STEP = COUNT;

// `Making` in geometry/passes.rs fills these in.
layout(push_constant) uniform Making {
    // What the makers left.
    uint64_t source;
    Makers makers;
    Pass pass;
    uint64_t vertices;
    Words corners;
    // Null unless the next stage has workgroups.
    uint64_t groups;
    uint maker_count;
    uint elements;
    uint padding;
    uint per_group;
    // The vertices of a primitive, and those that a group has room for.
    uint each;
    uint group_vertices;
    // The bytes of the off-chip ring that each maker has.
    uint offchip;
    uint unused;
    MAKER_CONSTANTS
} work;

uint count_primitives(uint maker, uint element);
// Names the vertices of an element's primitive `index`. Two with one name are the same.
void name_vertices(uint maker, uint element, uint index, out uvec2 names[3]);
void write_vertex(uint place, uvec2 name);

Starts starts_of(uint maker) {
    return starts_of(work.makers, work.maker_count, work.elements, maker);
}

void count() {
    uint maker = gl_WorkGroupID.x;
    uvec2 total = uvec2(0), more;
    for (uint first = 0; first < work.elements; first += THREADS) {
        uint element = first + gl_LocalInvocationIndex;
        uint made = element < work.elements ? count_primitives(maker, element) : 0;
        uvec2 start = total + sum_before(uvec2(made + (made == 0 ? 0 : work.padding), made), more);
        if (element < work.elements) starts_of(maker).at[element] = start;
        total += more;
    }
    if (gl_LocalInvocationIndex == 0) {
        work.makers.at[maker].places = total.x;
        work.makers.at[maker].primitives = total.y;
    }
}

// One group of a pass: its maker, and the first and the count of that one's places that it has.
struct Group {
    uint maker;
    uint first;
    uint count;
    // What turns a count of the maker's primitives into one of the pass's.
    uint earlier;
};

// A maker without primitives starts where the next does, so this takes the last that fits.
Group find_group(uint group) {
    uint whole = work.pass.first_group + group, number = 0;
    for (uint step = 1u << findMSB(work.maker_count); step != 0; step >>= 1) {
        uint next = min(number + step, work.maker_count - 1);
        number = work.makers.at[next].first_group <= whole ? next : number;
    }
    Maker maker = work.makers.at[number];
    uint first = (whole - maker.first_group) * work.per_group;
    uint count = min(maker.places - first, work.per_group);
    return Group(number, first, count, maker.first_primitive - work.pass.first_primitive);
}

Place find_place(Group group, uint within) {
    return find_place(starts_of(group.maker), work.elements, work.padding, group.first + within);
}

void write_entry(uint index, Group group, uint first, uint count, uint vertices) {
    uvec4 entry = uvec4(group.earlier + first, count, vertices, group.maker * work.offchip);
    if (work.groups != 0) Bytes16(work.groups + 16 * index).value = entry;
}

// There is no padding.
void list() {
    uint own = gl_GlobalInvocationID.x, index = own / work.per_group, within = own % work.per_group;
    if (index >= work.pass.groups) return;
    Group group = find_group(index);
    if (within >= group.count) return;
    if (within == 0) write_entry(index, group, group.first, group.count, 0);
    Place place = find_place(group, within);
    uvec2 names[3];
    name_vertices(group.maker, place.element, place.index, names);
    for (uint corner = 0; corner < 3; corner++) {
        if (corner < work.each) write_vertex(own * work.each + corner, names[corner]);
    }
}

// The number of the vertex at each place of the hash table's, how many there are, and where the primitives end.
shared uint number_at[3 * THREADS], vertex_count, group_end;

// `corners` gets those of each primitive as it would export them, or without workgroups a list of indices.
void share() {
    uint own = gl_LocalInvocationIndex, base = gl_WorkGroupID.x * work.group_vertices;
    Group group = find_group(gl_WorkGroupID.x);
    Place place = find_place(group, min(own, group.count - 1));
    uint used = own < group.count && !place.is_padding ? work.each : 0, primitive = group.earlier + place.earlier;
    uvec2 names[3];
    name_vertices(group.maker, place.element, place.index, names);
    [[unroll]] for (uint corner = 0; corner < 3; corner++) name_at[3 * own + corner] = names[corner];
    clear_table();
    if (own == THREADS - 1) {
        vertex_count = 0;
        group_end = place.earlier + (place.is_padding ? 0 : 1);
    }
    barrier();
    uvec3 holders = uvec3(0);
    [[unroll]] for (uint corner = 0; corner < 3; corner++) {
        uint slot, at = 3 * own + corner;
        if (corner < used) holders[corner] = enter(at, names[corner], slot);
        if (corner < used && holders[corner] == at) {
            uint number = min(atomicAdd(vertex_count, 1), work.group_vertices - 1);
            number_at[at] = number;
            write_vertex(base + number, names[corner]);
        }
    }
    barrier();
    uint packed = 0;
    [[unroll]] for (uint corner = 0; corner < 3; corner++) {
        uint number = corner < used ? number_at[holders[corner]] : 0;
        if (corner < used && work.groups == 0) work.corners.at[primitive * used + corner] = base + number;
        packed |= number << 10 * corner;
    }
    if (used != 0 && work.groups != 0) work.corners.at[primitive] = packed;
    if (own == 0) write_entry(gl_WorkGroupID.x, group, place.earlier, group_end - place.earlier, vertex_count);
}

void main() {
    if (STEP == COUNT) count();
    if (STEP == LIST) list();
    if (STEP == SHARE) share();
}
