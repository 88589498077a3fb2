#version 460
// Copies a dword to or from a late register.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 1) in;

layout(push_constant) uniform Move {
    uint64_t target;
    uint64_t source;
    // To the left if positive.
    int shift;
} move;

void main() {
    Bytes4(move.target).value = Bytes4(move.source).value << max(move.shift, 0) >> max(-move.shift, 0);
}
