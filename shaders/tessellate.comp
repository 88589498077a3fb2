#version 460
// The fixed-function tessellator, by the rules of Vulkan's chapter "Tessellation".
//
// Coordinates are fixed point, so that 1 - x is exact and two patches agree on the edge that they share. A patch
// is some rings around a core, and any of its primitives is found without making the others.
//
// `Filling` in geometry/filling.rs relies on the order of the triangles: each ring is one strip, and each row of the
// core lies on the one before it.
#extension GL_GOOGLE_include_directive : require

// `Tessellator` and `Patches` in geometry/hull.rs fill these in. Spacing and topology are fields of VGT_TF_PARAM.
#define MAKER_CONSTANTS \
    uint64_t ring; uint spacing; uint topology; float highest; \
    uint first_patch; uint instance_patches; uint instance_makers;
#include "make_primitives.glsl"

const uint LINES = 0, TRIANGLE = 1, QUAD = 2;
layout(constant_id = 1) const uint DOMAIN = QUAD;
const uint SIDES = DOMAIN + 2, FACTORS = 2 * DOMAIN + 2;

const uint EQUAL = 0, POWER_OF_TWO = 1, FRACTIONAL_ODD = 2, FRACTIONAL_EVEN = 3;
const uint POINTS = 0, NEGATIVE_TRIANGLES = 3;
const uint ONE = 1 << 16;

// For numbers below 2^16, this is exact with any division that Vulkan allows, and cheaper than one of integers.
uint divide(uint number, uint by) {
    return uint((number + 0.5) / by);
}

// An edge is its count of segments, and the length of a whole one with 24 bits after the point.
uvec2 edge(float level, uint spacing) {
    float segments = ceil(level);
    if (spacing == POWER_OF_TWO) segments = 1 << findMSB(2 * uint(segments) - 1);
    if (spacing == FRACTIONAL_EVEN) {
        level = max(level, 2);
        segments = 2 * ceil(level * 0.5);
    } else if (spacing == FRACTIONAL_ODD) {
        level = min(level, 63);
        segments = 2 * ceil((level - 1) * 0.5) + 1;
    } else {
        level = segments;
    }
    return uvec2(segments, round((1 << 24) / level));
}

// Where a segment starts. The two short ones lie at the middle, and their ends stay apart.
uint cut(uvec2 edge, uint at) {
    uint near = min(at, edge.x - at);
    uint middle = edge.x % 2 == 0 ? ONE / 2 : max(((1 << 24) + 256 - edge.y) >> 9, 2);
    uint distance = near == 0 ? 0 : near == edge.x / 2 ? middle : min((near * edge.y + 128) >> 8, middle - 2);
    return near == at ? distance : ONE - distance;
}

// The patch in hand. The hardware has the outer levels in the order u = 0, v = 0, u = 1 or w = 0, v = 1, and
// for lines the segments of each first, and then their number.
uvec4 outer_counts, outer_lengths;
uvec2 along_u, along_v;
uint rings;

// The place within its instance of a maker's element.
uint patch_place(uint maker, uint element) {
    return maker % work.instance_makers * work.elements + element;
}

// Returns whether the patch has any primitives.
bool load_patch(uint maker, uint element) {
    uint first = (maker * work.elements + element) * FACTORS;
    Words ring = Words(work.source);
    uvec4 outer = first + min(uvec4(0, 1, 2, 3), SIDES - 1);
    uvec2 inner = first + (DOMAIN == LINES ? uvec2(0, 1) : uvec2(SIDES, FACTORS - 1));
    vec4 outer_levels = uintBitsToFloat(uvec4(ring.at[outer.x], ring.at[outer.y], ring.at[outer.z], ring.at[outer.w]));
    vec2 levels = uintBitsToFloat(uvec2(ring.at[inner.x], ring.at[inner.y]));
    // As bits, a level is neither zero, negative nor NaN.
    bool is_kept = all(lessThan(floatBitsToUint(outer_levels) - 1, uvec4(0x7f800000)));
    outer_levels = clamp(outer_levels, 1, work.highest);
    levels = mix(vec2(1), clamp(levels, 1, work.highest), lessThanEqual(floatBitsToUint(levels), uvec2(0x7f800000)));
    bool is_divided = DOMAIN != LINES
        && (work.spacing == FRACTIONAL_EVEN || outer_levels != vec4(1) || levels != vec2(1));
    // In a divided patch, an inner level of 1 counts as just over 1.
    if (is_divided) levels = max(levels, uintBitsToFloat(0x3f800001));
    along_u = edge(levels.x, work.spacing);
    along_v = edge(levels.y, DOMAIN == LINES ? EQUAL : work.spacing);
    [[unroll]] for (uint side = 0; side < 4; side++) {
        uvec2 along = edge(outer_levels[side], work.spacing);
        outer_counts[side] = along.x;
        outer_lengths[side] = along.y;
    }
    rings = !is_divided ? 0 : DOMAIN == QUAD ? 1 : along_u.x / 2;
    return is_kept && patch_place(maker, element) < work.instance_patches;
}

// The edge whose cuts one side of a ring follows. Sides come in the order of the outer levels, as the hardware's do.
uvec2 side_edge(uint ring, uint side) {
    if (ring == 0) return uvec2(outer_counts[side], outer_lengths[side]);
    return side % 2 == 0 ? along_v : along_u;
}

uint side_segments(uint ring, uint side) {
    return side_edge(ring, side).x - 2 * ring;
}

uvec2 ring_point(uint ring, uint side, uint at) {
    uvec2 along = side_edge(ring, side);
    uint segments = along.x - 2 * ring, depth = cut(side % 2 == 0 ? along_u : along_v, ring);
    uvec2 point = uvec2(cut(along, ring + at), depth);
    if (DOMAIN == QUAD) {
        if (side >= 2) point = ONE - point;
        return side % 2 == 0 ? uvec2(point.y, ONE - point.x) : point;
    }
    if (segments == 0) return uvec2(ONE / 3);
    // Perpendiculars to two edges, at t from their corner, meet at (1 - 4t/3, 2t/3, 2t/3).
    point.y = (2 * depth + 1) / 3;
    point.x = at == 0 ? point.y : at == segments ? ONE - 2 * point.y : point.x - point.y / 2;
    uint w = ONE - point.x - point.y;
    return side == 0 ? uvec2(point.y, w) : side == 1 ? point : uvec2(w, point.x);
}

uint side_primitives(uint ring, uint side) {
    return side_segments(ring, side) + (work.topology == POINTS ? 0 : side_segments(ring + 1, side));
}

// Passes over whole sides of rings while `index` lies beyond them. Returns the ring, the side and what is left.
uvec3 find_side(uint index) {
    uint side = 0;
    [[unroll]] for (uint outer = 0; outer < 4; outer++) {
        uint size = side_primitives(0, outer);
        bool is_beyond = outer < SIDES && rings != 0 && side == outer && index >= size;
        index -= is_beyond ? size : 0;
        side += is_beyond ? 1 : 0;
    }
    if (side < SIDES || DOMAIN != TRIANGLE) return uvec3(side == SIDES, side % SIDES, index);
    // Only a triangle has more rings, and their sides are alike.
    uint ring = 1;
    for (; ring < rings && index >= 3 * side_primitives(ring, 0); ring++) index -= 3 * side_primitives(ring, 0);
    uint size = side_primitives(ring, 0);
    side = ring == rings ? 0 : uint(index >= size) + uint(index >= 2 * size);
    return uvec3(ring, side, index - side * size);
}

// The columns and rows of the core of a quad or of lines: of its points, or else of its cells.
uvec2 grid() {
    uvec2 cells = uvec2(along_u.x, along_v.x) - 2 * rings;
    return work.topology == POINTS ? cells + uvec2(1, DOMAIN == QUAD) : cells;
}

// This also copies the patch's factors, since the ring's own place may not last through the passes.
uint count_primitives(uint maker, uint element) {
    uint first = (maker * work.elements + element) * FACTORS;
    for (uint at = first; at < first + FACTORS; at++) Words(work.source).at[at] = Words(work.ring).at[at];
    if (!load_patch(maker, element)) return 0;
    uint core = grid().x * grid().y * (DOMAIN == QUAD && work.topology != POINTS ? 2 : 1);
    if (DOMAIN == TRIANGLE) core = work.topology == POINTS ? 1 + along_u.x % 2 * 2 : along_u.x % 2;
    return ~find_side(~0u).z + core;
}

// A corner of the primitive that `find_side` found. The area of triangles in (u, v) is positive.
uvec2 corner_point(uvec3 found, uint corner) {
    uint ring = found.x, side = found.y, at = found.z;
    bool are_points = work.topology == POINTS;
    if (ring == rings && DOMAIN != TRIANGLE) {
        bool are_cells = DOMAIN == QUAD && !are_points;
        uint cell = are_cells ? at / 2 : at;
        uvec2 step = !are_cells ? uvec2(corner, 0)
            : at % 2 == 0 ? uvec2(corner != 0, corner == 2) : uvec2(corner == 1, corner != 0);
        uint row = divide(cell, grid().x);
        uvec2 point = uvec2(cell - row * grid().x, row) + step + rings;
        return uvec2(cut(along_u, point.x), cut(along_v, point.y));
    }
    if (ring == rings) {
        side = at + corner;
        at = 0;
    } else if (!are_points) {
        // The two sides advance at an even pace.
        uint outside = side_segments(ring, side), both = outside + side_segments(ring + 1, side);
        uvec2 paces = 2 * (at + uvec2(0, 1)) * outside + both;
        uvec2 outer = uvec2(divide(paces.x, 2 * both), divide(paces.y, 2 * both));
        bool is_inside = corner == 2 || corner == 1 && outer.x == outer.y;
        ring += is_inside ? 1 : 0;
        at = is_inside ? at - outer.x + corner % 2 : outer.x + corner;
    }
    return ring_point(ring, side, at);
}

// A name is u and v, with the element and the maker above them.
const uint COORDINATE_BITS = 17;

void name_vertices(uint maker, uint element, uint index, out uvec2 names[3]) {
    load_patch(maker, element);
    uvec3 found = find_side(index);
    [[unroll]] for (uint corner = 0; corner < 3; corner++) {
        uint turned = work.topology == NEGATIVE_TRIANGLES ? (3 - corner) % 3 : corner;
        uvec2 point = corner_point(found, min(turned, work.each - 1));
        names[corner] = point | uvec2(element, maker) << COORDINATE_BITS;
    }
}

void write_vertex(uint place, uvec2 name) {
    uint element = name.x >> COORDINATE_BITS, maker = name.y >> COORDINATE_BITS;
    vec2 point = vec2(name & low_bits(COORDINATE_BITS)) * (1.0 / ONE);
    uvec2 identity = uvec2(maker * work.offchip | element, work.first_patch + patch_place(maker, element));
    Bytes16(work.vertices + 16 * place).value = uvec4(floatBitsToUint(point), identity);
}
