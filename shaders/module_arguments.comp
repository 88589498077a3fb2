#version 460
// Makes the commands of indirect draws whose module reads the guest's list itself, and tells it of that list.
#extension GL_GOOGLE_include_directive : require

// `Taking` in late/modules.rs fills these in. A vertex module has no primitives for each workgroup.
#define OWN_CONSTANTS uint64_t oversized; uint each; uint per_group; uint parts; uint drawn;
#include "arguments.glsl"

// As in `puck_features::mesh`.
const uint ROW_GROUPS = 4096, MOST_GROUPS = 1 << 22;

void write_commands(uint64_t record, Draw draw, bool is_live) {
    uint primitives = draw.count / request.each, per_group = max(request.per_group, 1);
    uint groups = primitives / per_group + uint(primitives % per_group != 0);
    groups = saturating_product(saturating_product(groups, request.parts), draw.instances);
    if (is_live && request.per_group != 0 && groups > MOST_GROUPS) {
        atomicAdd(Bytes4(request.oversized).value, 1);
        is_live = false;
    }
    uint first = request.kind == INDEXED ? min(draw.values.z, request.capacity) : 0;
    uvec3 extent = is_live ? uvec3(primitives, draw.instances, first) : uvec3(0);
    Bytes16(record + EXTENTS).value = uvec4(extent, 0);
    if (request.per_group == 0) {
        store_command(record, is_live, uvec4(saturating_product(primitives, request.drawn), draw.instances, 0, 0));
        return;
    }
    // A mesh shader's workgroups are whole rows, and then what is left.
    uint rows = groups / ROW_GROUPS;
    store_command(record, is_live, uvec4(ROW_GROUPS, rows, 1, 0));
    store_command(record + SECOND_COMMAND, is_live, uvec4(groups % ROW_GROUPS, 1, 1, 0));
    Bytes16(record + EXTENTS + 16).value = uvec4(extent, rows * ROW_GROUPS);
}
