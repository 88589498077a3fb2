// A headless frontend. It lends Puck its memory, plays a title and the display, and saves the last frame.

#include <puck.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

constexpr uint32_t WIDTH = 256, HEIGHT = 128, FRAMES = 4;

// The guest's addresses.
constexpr uint32_t RAM = 0x100000, LABEL = RAM, COMMANDS = RAM + 0x1000, SHADER = RAM + 0x2000;
constexpr uint32_t SCREEN = RAM + 0x10000, SCREEN_BYTES = WIDTH * HEIGHT * 4;

// The emulator's own memory, which its CPU uses without telling Puck.
alignas(4096) static uint32_t ram[(SCREEN + SCREEN_BYTES - RAM) / 4];

static void store(uint64_t address, const std::vector<uint32_t> &words) {
    std::copy(words.begin(), words.end(), ram + (address - RAM) / 4);
}

static void check(PuckResult result) {
    if (result != PUCK_OK) {
        std::fprintf(stderr, "error %d: %s\n", result, result < 0 ? puck_last_error() : "timed out");
        std::exit(1);
    }
}

// The title's shader: each thread stores its number, with s4 for blue, through the descriptor in s[0:3].
static const std::vector<uint32_t> shader = {
    0xd7460000, 0x04010c05,  // v_lshl_add_u32 v0, s5, 6, v0
    0x38020004,              // v_or_b32 v1, s4, v0
    0x34000082,              // v_lshlrev_b32 v0, 2, v0
    0xe0701000, 0x80000100,  // buffer_store_dword v1, v0, s[0:3], 0 offen
    0xbf810000,              // s_endpgm
};

// The title's packets for one frame.
static std::vector<uint32_t> packets(uint32_t frame) {
    return {
        0xc0053c00, 0x13, LABEL, 0, 0, 0xffffffff, 4,                            // Wait for the display.
        0xc000f000, frame,                                                       // The frontend's own marker.
        0xc0027600, 0x20c, SHADER >> 8, 0,                                       // The shader,
        0xc0017600, 0x213, 5 << 1 | 1 << 7,                                      // its inputs,
        0xc0037600, 0x207, 64, 1, 1,                                             // its workgroup's size
        0xc0057600, 0x240, SCREEN, 0, SCREEN_BYTES, 0x31016fac, frame * 64 << 16,  // and its user data.
        0xc0031500, WIDTH * HEIGHT / 64, 1, 1, 5,                                // Dispatch.
        0xc0027904, 0x342, 0xc7010101, 0,                                        // Flip to buffer 0,
        0xc0043704, 0x06010000, 0xc343, 0, frame, 0,                             // with this argument,
        0xc0064900, 0x06200504, 0x42010000, LABEL, 0, 1, 0, 0,                   // and set the label.
    };
}

int main(int argc, char **argv) {
    check(puck_set_log([](void *, const char *message) { std::fprintf(stderr, "%s\n", message); }, nullptr));
    PuckConfig config = {};
    config.guest = PUCK_GUEST_PS5;
    PuckGpu *gpu;
    check(puck_create(&config, &gpu));

    PuckHostMemory memory = {};
    memory.pointer = ram;
    memory.size = sizeof ram;
    check(puck_map_host(gpu, RAM, &memory));
    auto marker = [](void *, const PuckPacket *packet, PuckCommands *) { std::printf("marker %u\n", packet->words[1]); };
    check(puck_hook(gpu, 0xf0, marker, nullptr));
    PuckEvents *events;
    check(puck_events_open(gpu, &events));

    store(SHADER, shader);
    std::vector<char> rgba(SCREEN_BYTES);
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        // The title submits.
        auto commands = packets(frame);
        store(COMMANDS, commands);
        PuckCommandBuffer buffer = {COMMANDS, uint32_t(commands.size())};
        check(puck_submit(gpu, PUCK_QUEUE_GRAPHICS, &buffer, 1, nullptr));

        // The display waits for the flip, shows the buffer, and gives it back.
        PuckEvent event;
        do {
            check(puck_events_next(events, 60'000'000'000, &event));
        } while (event.kind != PUCK_EVENT_FLIP);
        PuckScanout scanout = {SCREEN, WIDTH, HEIGHT, PUCK_FORMAT_RGBA8, 0, 0};
        check(puck_present(gpu, &scanout, rgba.data(), rgba.size()));
        store(event.address, {0});
    }

    PuckCounters counters;
    check(puck_counters(gpu, &counters));
    std::printf("%llu frames, %llu dispatches on %s\n", (unsigned long long)counters.frames,
                (unsigned long long)counters.dispatches, puck_device_name(gpu));
    puck_events_close(events);
    puck_destroy(gpu);

    std::ofstream picture(argc > 1 ? argv[1] : "frame.ppm", std::ios::binary);
    picture << "P6 " << WIDTH << ' ' << HEIGHT << " 255\n";
    for (size_t at = 0; at < rgba.size(); at += 4) {
        picture.write(&rgba[at], 3);
    }
    return !picture.flush() || counters.skipped != 0 || counters.faults != 0;
}
