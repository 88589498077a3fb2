#version 460
// Makes the commands of indirect draws that the host assembles. At most one of a record's two draws anything.
#extension GL_GOOGLE_include_directive : require

// `Assembled` in late/draws.rs fills these in.
#define OWN_CONSTANTS uint64_t needs_copy; uint index_offset; uint in_place; uint host_start;
#include "arguments.glsl"

const uint PADDING = 4;

void write_commands(uint64_t record, Draw draw, bool is_live) {
    if (request.kind != INDEXED) {
        store_command(record, is_live, uvec4(draw.count, draw.instances, request.index_offset, 0));
        return;
    }
    uint first = min(draw.values.z, request.capacity);
    uint count = min(draw.count, request.capacity - first + PADDING);
    bool is_in_place = first + count <= request.in_place;
    uvec4 command = uvec4(count, draw.instances, first, request.index_offset);
    store_command(record, is_live && is_in_place, command + uvec4(0, 0, request.host_start, 0));
    store_command(record + SECOND_COMMAND, is_live && !is_in_place, command);
    if (is_live && !is_in_place) Bytes4(request.needs_copy).value = 1;
}
