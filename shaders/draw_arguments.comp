#version 460
// Makes the records of a packet's indirect draws. Each has two host commands, of which at most one draws, and
// the values of the registers that the packet writes.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 64) in;

// `Request` in late/draws.rs. An address is zero if there is no such thing.
layout(push_constant) uniform Request {
    uint64_t table;
    // Without a table, the filled size of a streamout buffer.
    uint64_t count;
    uint64_t skip;
    uint64_t records;
    uint64_t needs_copy;
    uint64_t cells[5];
    uint draws;
    uint stride;
    uint index_offset;
    uint capacity;
    uint in_place;
    uint host_start;
    uint padding;
    bool is_indexed;
    uint streamed_start;
    uint streamed_instances;
} request;

const uint PADDED_COMMAND = 20, REGISTERS = 40, RECORD_BYTES = 56, PADDING = 4;

struct Draw {
    uint count;
    uint instances;
    uint first_index;
    uint base_vertex;
    uint first_instance;
};

// Current lavapipe makes a uniform load even in a branch that is not taken, so no address may be null.
uint64_t readable(uint64_t address) {
    return address != 0 ? address : request.records;
}

uint load_or(uint64_t address, uint otherwise) {
    uint value = Bytes4(readable(address)).value;
    return address != 0 ? value : otherwise;
}

Draw arguments(uint index) {
    if (request.table == 0) {
        uint size = max(load_or(request.count, 0), request.streamed_start) - request.streamed_start;
        return Draw(request.stride == 0 ? 0 : size / request.stride, request.streamed_instances, 0, 0, 0);
    }
    uint64_t address = readable(request.table) + uint64_t(index) * request.stride;
    uvec4 words = load_element(address, 16);
    if (!request.is_indexed) return Draw(words.x, words.y, 0, words.z, words.w);
    return Draw(words.x, words.y, words.z, words.w, Bytes4(address + 16).value);
}

void store_command(uint64_t address, bool is_used, uvec4 words) {
    store_words(address, 16, is_used ? words : uvec4(0));
    Bytes4(address + 16).value = 0;
}

void main() {
    uint index = gl_GlobalInvocationID.x, draws = request.draws;
    if (index >= draws) return;
    if (request.table != 0) draws = min(draws, load_or(request.count, draws));
    if (load_or(request.skip, 0) != 0) draws = 0;

    Draw draw = arguments(index);
    bool is_live = index < draws && draw.count != 0 && draw.instances != 0;
    uint64_t record = request.records + index * RECORD_BYTES;
    if (request.is_indexed) {
        uint first = min(draw.first_index, request.capacity);
        uint count = min(draw.count, request.capacity - first + PADDING);
        bool is_in_place = first + count <= request.in_place;
        uvec4 command = uvec4(count, draw.instances, first, request.index_offset);
        store_command(record, is_live && is_in_place, command + uvec4(0, 0, request.host_start, 0));
        store_command(record + PADDED_COMMAND, is_live && !is_in_place, command);
        if (is_live && !is_in_place) Bytes4(request.needs_copy).value = 1;
    } else {
        store_command(record, is_live, uvec4(draw.count, draw.instances, request.index_offset, 0));
    }

    uint values[5] = uint[](draw.base_vertex, draw.first_instance, draw.first_index, index, draw.instances);
    store_words(record + REGISTERS, 16, uvec4(values[0], values[1], values[2], values[3]));
    for (uint at = 0; at < 5; at++) {
        if (index + 1 == draws && request.cells[at] != 0) Bytes4(request.cells[at]).value = values[at];
    }
}
