// The arguments of a packet's indirect draws. Each draw gets a record, with two host commands and the values of the
// registers that the packet writes.
//
// The shader that includes this defines OWN_CONSTANTS first, and `write_commands` afterwards.
#include "memory.glsl"

layout(local_size_x = 64) in;

// `Constants` in late/arguments.rs. An address is zero if there is no such thing.
layout(push_constant) uniform Request {
    uint64_t table;
    // Without a table, the filled size of a streamout buffer.
    uint64_t count;
    uint64_t skip;
    uint64_t records;
    uint64_t cells[5];
    uint draws;
    uint stride;
    uint kind;
    uint capacity;
    uint streamed_start;
    uint streamed_instances;
    OWN_CONSTANTS
} request;

const uint COUNTING = 0, INDEXED = 1, GRID = 2;

// `Record` in late/arguments.rs has these too.
const uint SECOND_COMMAND = 20, REGISTERS = 40, EXTENTS = 64, RECORD_BYTES = 96;

struct Draw {
    uint count;
    uint instances;
    // The base vertex, the first instance and the first index, or else the size of a grid.
    uvec3 values;
};

// A draw that is not live must draw nothing.
void write_commands(uint64_t record, Draw draw, bool is_live);

// Current lavapipe makes a uniform load even in a branch that is not taken, so no address may be null.
uint64_t readable(uint64_t address) {
    return address != 0 ? address : request.records;
}

uint load_or(uint64_t address, uint otherwise) {
    uint value = Bytes4(readable(address)).value;
    return address != 0 ? value : otherwise;
}

// A product that wraps is less than half of the true one, which floats show. LLVM turns the usual tests of integers
// into a multiplication with overflow, and NVIDIA's driver 580 failed to compile this shader with one of them.
uint saturating_product(uint a, uint b) {
    return float(a) * float(b) > 1.5 * float(a * b) ? ~0u : a * b;
}

Draw arguments(uint index) {
    if (request.table == 0) {
        uint size = max(load_or(request.count, 0), request.streamed_start) - request.streamed_start;
        return Draw(request.stride == 0 ? 0 : size / request.stride, request.streamed_instances, uvec3(0));
    }
    uint64_t address = readable(request.table) + uint64_t(index) * request.stride;
    uvec3 words = load_element(address, 12).xyz;
    if (request.kind == GRID) return Draw(saturating_product(saturating_product(words.x, words.y), words.z), 1, words);
    uint fourth = Bytes4(address + 12).value;
    if (request.kind == COUNTING) return Draw(words.x, words.y, uvec3(words.z, fourth, 0));
    return Draw(words.x, words.y, uvec3(fourth, Bytes4(address + 16).value, words.z));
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
    uint64_t record = request.records + index * RECORD_BYTES;
    write_commands(record, draw, index < draws && draw.count != 0 && draw.instances != 0);

    uint values[5] = uint[](draw.values.x, draw.values.y, draw.values.z, index, draw.instances);
    store_words(record + REGISTERS, 16, uvec4(draw.values, index));
    for (uint at = 0; at < 5; at++) {
        if (index + 1 == draws && request.cells[at] != 0) Bytes4(request.cells[at]).value = values[at];
    }
}
