#version 460
// Makes the test of SET_PREDICATION, and stores whether predicated packets are skipped.
#extension GL_GOOGLE_include_directive : require
#include "memory.glsl"

layout(local_size_x = 1) in;

// `Question` in late/registers.rs.
layout(push_constant) uniform Question {
    uint64_t source;
    uint64_t answer;
    uint test;
    uint backends;
    uint sense;
    uint earlier;
} question;

const uint SAMPLES = 1, OVERFLOW = 2, QWORD = 3;
const uint64_t VALID = 1UL << 63;

uint64_t qword(uint index) {
    return packUint2x32(load_element(question.source + 8 * index, 8).xy);
}

bool is_written(uint begin, uint end) {
    return (qword(begin) & qword(end) & VALID) != 0;
}

uint64_t growth(uint begin, uint end) {
    return is_written(begin, end) ? qword(end) - qword(begin) : 0;
}

bool finds() {
    if (question.test == SAMPLES) {
        uint64_t samples = 0;
        for (uint backend = 0; backend < question.backends; backend++) {
            samples += growth(2 * backend, 2 * backend + 1);
        }
        return samples != 0;
    }
    if (question.test == OVERFLOW) return is_written(0, 2) != is_written(1, 3) || growth(0, 2) != growth(1, 3);
    return question.test == QWORD ? qword(0) != 0 : Bytes4(question.source).value != 0;
}

void main() {
    Bytes4 skip = Bytes4(question.answer);
    bool was_found = question.earlier <= 1 && question.earlier != skip.value;
    skip.value = uint(uint(was_found || finds()) != question.sense);
}
