// Every function of the header, as a C program calls it.

#include <puck.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, puck_last_error()), exit(1)))
#define OK(call) CHECK((call) == PUCK_OK)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(puck_last_error(), words))
#define SUBMIT(gpu, queue, ...) \
    submit(gpu, queue, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

#define WRITE(address, value) 0xc0033700, 0x500, address, 0, value
#define WAIT(address, value) 0xc0053c00, 0x13, address, 0, value, 0xffffffff, 4
#define INTERRUPT(id) 0xc0064900, 0x528, 1 << 24, 0, 0, 0, 0, id

enum { CODE = 0x10000, DATA = 0x20000 };

static PuckGpu *start(const PuckDevice *shared) {
    PuckGpu *gpu;
    OK(puck_create(&(PuckConfig){.guest = PUCK_GUEST_NAVI21, .shared_device = shared}, &gpu));
    OK(puck_map(gpu, CODE, 0x10000));
    return gpu;
}

static PuckFence *submit(PuckGpu *gpu, PuckQueue queue, const uint32_t *words, size_t size) {
    static uint64_t next = CODE;
    PuckFence *fence;
    OK(puck_write(gpu, next += 0x100, words, size));
    OK(puck_submit(gpu, queue, &(PuckCommandBuffer){next, size / 4}, 1, &fence));
    return fence;
}

static void complete(PuckFence *fence) {
    OK(puck_fence_wait(fence, PUCK_FOREVER));
    puck_fence_release(fence);
}

static uint32_t word(PuckGpu *gpu, uint64_t address) {
    uint32_t value;
    OK(puck_read(gpu, address, &value, 4));
    return value;
}

static void keep_text(void *user, const char *text) { strncat(user, text, 255); }

static void errors(void) {
    PuckGpu *gpu = (PuckGpu *)1;
    char names[4096] = "";
    CHECK(!*puck_last_error());
    FAILS(puck_create(&(PuckConfig){.guest = 3}, &gpu), PUCK_ERROR_ARGUMENT, "guest 3");
    FAILS(puck_create(&(PuckConfig){.device = "abacus"}, &gpu), PUCK_ERROR_NO_DEVICE, "abacus");
    FAILS(puck_create(&(PuckConfig){.without = "logicOp,magic"}, &gpu), PUCK_ERROR_ARGUMENT, "magic");
    FAILS(puck_create(&(PuckConfig){.cache = "\xff"}, &gpu), PUCK_ERROR_ARGUMENT, "UTF-8");
    FAILS(puck_map(gpu, 0, 4096), PUCK_ERROR_ARGUMENT, "gpu is null");
    gpu = start(NULL);
    OK(puck_list_devices(keep_text, names));
    CHECK(*puck_device_name(gpu) && strstr(names, puck_device_name(gpu)));
    FAILS(puck_map(gpu, CODE, 4096), PUCK_ERROR_MAP, "overlaps");
    FAILS(puck_write(gpu, DATA, "", 1), PUCK_ERROR_UNMAPPED, "0x20000");
    FAILS(puck_read(gpu, CODE, NULL, 1), PUCK_ERROR_ARGUMENT, "bytes is null");
    FAILS(puck_read(gpu, CODE, names, SIZE_MAX), PUCK_ERROR_ARGUMENT, "elements");
    FAILS(puck_submit(gpu, PUCK_QUEUE_COMPUTE + 256, NULL, 0, NULL), PUCK_ERROR_ARGUMENT, "queue 257");
    FAILS(puck_present(gpu, &(PuckScanout){.address = CODE, .width = 2, .height = 2}, names, 15), PUCK_ERROR_ARGUMENT, "16 bytes");
    FAILS(puck_start_capture(gpu, "missing/a.puck", NULL), PUCK_ERROR_WRITE, "missing/a.puck");
    FAILS(puck_restore_state(gpu, "junk", 4, NULL, NULL), PUCK_ERROR_STATE, "not a saved state");
    puck_destroy(gpu);
    puck_destroy(NULL);
}

static _Alignas(4096) uint32_t page[1024];
static atomic_int releases;
static void release(void *user) { releases += user == page; }
static void guard(void *user, uint64_t address, uint64_t size, PuckAccess allowed) {
    CHECK(user == page && address == DATA && size == sizeof page && allowed <= PUCK_ACCESS_NONE);
}
static void keep_refusal(void *user, PuckProblem kind, const char *reason, uint64_t count) {
    CHECK(kind == PUCK_PROBLEM_SKIPPED && count == 1);
    keep_text(user, reason);
}

static void memory(void) {
    PuckGpu *gpu = start(NULL);
    PuckHostMemory host = {.pointer = page, .size = sizeof page, .guard = guard, .release = release, .user = page};
    char logged[4096] = "", listed[4096] = "";
    bool retry;
    FAILS(puck_map_host_zeroed(gpu, CODE, &host), PUCK_ERROR_MAP, "overlaps");
    OK(puck_map_host(gpu, DATA, &host));
    complete(SUBMIT(gpu, PUCK_QUEUE_GRAPHICS, WRITE(DATA, 7)));
    OK(puck_forward_fault(gpu, DATA, 4, PUCK_ACCESS_READ_WRITE, &retry));
    CHECK(retry && page[0] == 7 && releases == 1);
    OK(puck_forward_fault(gpu, CODE, 4, PUCK_ACCESS_READ, &retry));
    CHECK(!retry);

    OK(puck_set_log(keep_text, logged));
    OK(puck_protect(gpu, DATA, sizeof page, (PuckProtection){.gpu_read_only = true}));
    complete(SUBMIT(gpu, PUCK_QUEUE_GRAPHICS, WRITE(DATA, 8)));
    OK(puck_set_log(NULL, NULL));
    OK(puck_list_problems(gpu, keep_refusal, listed));
    CHECK(word(gpu, DATA) == 7 && strstr(listed, "0x20000") && strstr(logged, listed));
    OK(puck_discard(gpu, DATA, sizeof page));
    OK(puck_unmap(gpu, DATA, sizeof page));
    puck_destroy(gpu);
    CHECK(releases == 2);
}

static void keep_result(void *user, PuckResult result) { *(atomic_int *)user = result; }
static void keep_event(void *user, const PuckEvent *event) { *(PuckEvent *)user = *event; }
static void interrupt(void *user, const PuckPacket *packet, PuckCommands *commands) {
    CHECK(packet->queue == PUCK_QUEUE_COMPUTE + 2 && packet->count == 2 && word(user, packet->address) == packet->words[0]);
    FAILS(puck_wait_idle(user, NULL), PUCK_ERROR_ORDER, "cannot wait");
    OK(puck_commands_add(commands, (uint32_t[]){INTERRUPT(packet->words[1])}, 8));
}

static void events(void) {
    PuckGpu *gpu = start(NULL);
    PuckEvents *channel;
    PuckListener *listener;
    PuckEvent taken, heard = {0};
    PuckCounters counters;
    OK(puck_events_open(gpu, &channel));
    OK(puck_listen(gpu, keep_event, &heard, &listener));
    OK(puck_hook(gpu, 0xf0, interrupt, gpu));
    CHECK(puck_events_next(channel, 0, &taken) == PUCK_TIMEOUT);
    complete(SUBMIT(gpu, PUCK_QUEUE_COMPUTE + 2, 0xc000f000, 9));
    puck_listener_close(listener);
    OK(puck_events_next(channel, PUCK_FOREVER, &taken));
    CHECK(taken.kind == PUCK_EVENT_INTERRUPT && taken.queue == PUCK_QUEUE_COMPUTE + 2 && taken.id == 9 && heard.id == 9);

    OK(puck_hook(gpu, 0xf0, NULL, NULL));
    OK(puck_reset_queue(gpu, PUCK_QUEUE_GRAPHICS));
    puck_fence_release(SUBMIT(gpu, PUCK_QUEUE_GRAPHICS, 0xc000f000, 9, WAIT(CODE, 1)));
    OK(puck_finish(gpu));
    OK(puck_counters(gpu, &counters));
    CHECK(counters.submissions == 2 && counters.faults == 2 && counters.skipped == 0);
    puck_destroy(gpu);
    FAILS(puck_events_next(channel, PUCK_FOREVER, &taken), PUCK_ERROR_STOPPED, "stopped");
    puck_events_close(channel);
}

static char state[65536];
static size_t state_size;
static bool append(void *room, const void *bytes, size_t size) {
    return state_size + size <= *(size_t *)room && memcpy(state + state_size, bytes, size) && (state_size += size);
}
static void keep_fence(void *user, PuckQueue queue, PuckFence *fence) {
    CHECK(queue == PUCK_QUEUE_COMPUTE);
    *(PuckFence **)user = fence;
}

static void states(void) {
    PuckGpu *gpu = start(NULL), *other = start(NULL);
    PuckFence *fence = SUBMIT(gpu, PUCK_QUEUE_COMPUTE, WAIT(CODE, 1), WRITE(CODE + 4, 0x04030201));
    atomic_int outcome = 1;
    size_t stalled;
    OK(puck_wait_idle(gpu, &stalled));
    CHECK(stalled == 1 && puck_fence_wait(fence, 1000) == PUCK_TIMEOUT);
    OK(puck_fence_on_complete(fence, keep_result, &outcome));
    FAILS(puck_save_state(gpu, true, append, &(size_t){0}), PUCK_ERROR_WRITE, "callback failed");
    OK(puck_save_state(gpu, true, append, &(size_t){sizeof state}));
    puck_destroy(gpu);
    CHECK(outcome == PUCK_ERROR_STOPPED && puck_fence_wait(fence, 0) == PUCK_ERROR_STOPPED);
    puck_fence_release(fence);

    OK(puck_restore_state(other, state, state_size, keep_fence, &fence));
    OK(puck_start_capture(other, "api.puck", &(PuckCaptureOptions){.frames = 1}));
    OK(puck_write(other, CODE, &(uint32_t){1}, 4));
    complete(fence);
    char pixel[4], magic[9] = "";
    OK(puck_present(other, &(PuckScanout){.address = CODE + 4, .width = 1, .height = 1, .format = PUCK_FORMAT_BGRA8}, pixel, 4));
    OK(puck_stop_capture(other));
    FILE *file = fopen("api.puck", "rb");
    CHECK(!memcmp(pixel, "\3\2\1\4", 4) && file && fread(magic, 8, 1, file) && !strcmp(magic, "PUCKCAPT") && !fclose(file));
    puck_destroy(other);
}

// Dispatches one thread of a shader that only ends.
static void dispatch(PuckGpu *gpu) {
    OK(puck_map(gpu, CODE, 0x10000));
    OK(puck_write(gpu, CODE + 0x8000, &(uint32_t){0xbf810000}, 4));
    complete(SUBMIT(gpu, PUCK_QUEUE_COMPUTE, 0xc0017600, 0x20c, (CODE + 0x8000) >> 8, 0xc0037600, 0x207, 1, 1, 1,
                    0xc0031500, 1, 1, 1, 1));
}

static void caches(void) {
    PuckConfig config = {.guest = PUCK_GUEST_NAVI21, .title = "api", .cache_limit = 1 << 20, .compile_threads = 1};
    PuckGpu *gpu;
    OK(puck_create(&config, &gpu));
    OK(puck_start_capture(gpu, "warm.puck", NULL));
    dispatch(gpu);
    puck_destroy(gpu);
    FAILS(puck_warm_cache(&config, "warm.puck"), PUCK_ERROR_ARGUMENT, "no cache folder");
    config.cache = "cache";
    FAILS(puck_warm_cache(&config, "absent.puck"), PUCK_ERROR_ARGUMENT, "absent.puck");
    OK(puck_warm_cache(&config, "warm.puck"));

    PuckCounters counters;
    PuckPipelineCounters pipelines;
    OK(puck_create(&config, &gpu));
    OK(puck_finish_compiling(gpu));
    dispatch(gpu);
    OK(puck_counters(gpu, &counters));
    OK(puck_pipeline_counters(gpu, &pipelines));
    uint64_t nanoseconds = 0;
    OK(puck_recording_time(gpu, &nanoseconds));
    CHECK(nanoseconds > 0);
    CHECK(counters.dispatches == 1 && counters.shaders_compiled == 0 && pipelines.from_cache == 1 && pipelines.ahead == 1);
    puck_destroy(gpu);
}

// The frontend's own Vulkan, whose submissions can be made to fail.
static PuckVulkan vulkan;
static atomic_bool is_lost;
static VkResult queue_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    return is_lost ? VK_ERROR_DEVICE_LOST : vkQueueSubmit(queue, count, infos, fence);
}
static PFN_vkVoidFunction device_lookup(VkDevice device, const char *name) {
    return strcmp(name, "vkQueueSubmit") ? vkGetDeviceProcAddr(device, name) : (PFN_vkVoidFunction)queue_submit;
}
static PFN_vkVoidFunction instance_lookup(VkInstance instance, const char *name) {
    return strcmp(name, "vkGetDeviceProcAddr") ? vkGetInstanceProcAddr(instance, name) : (PFN_vkVoidFunction)device_lookup;
}

static void create_device(void *shared, const PuckDeviceRequest *request) {
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
        .queueFamilyIndex = vulkan.queue_family = request->queue_family, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = request->features,
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
        .enabledExtensionCount = request->extension_count, .ppEnabledExtensionNames = request->extensions};
    CHECK(vkCreateDevice(vulkan.physical_device, &info, NULL, (VkDevice *)&vulkan.device) == VK_SUCCESS);
    vkGetDeviceQueue(vulkan.device, vulkan.queue_family, 0, (VkQueue *)&vulkan.queue);
    FAILS(puck_device_share(&vulkan, &(VkDeviceCreateInfo){.sType = info.sType}, shared), PUCK_ERROR_NO_DEVICE, "bufferDeviceAddress");
    OK(puck_device_share(&vulkan, &info, shared));
}

static int shown;
static void show(void *gpu, const PuckFrameImage *frame) {
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(vulkan.device, (VkImage)frame->image, &needs);
    shown += frame->view && frame->width == 64 && frame->height == 2 && needs.size >= 512;
    // Rust's API has no way to refuse this call but a panic, which must not get here.
    FAILS(puck_counters(gpu, &(PuckCounters){0}), PUCK_ERROR_INTERNAL, "panicked");
}

static void shared_device(void) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    PuckScanout screen = {.address = CODE, .width = 64, .height = 2};
    PuckDevice *shared;
    CHECK(vkCreateInstance(&info, NULL, (VkInstance *)&vulkan.instance) == VK_SUCCESS);
    CHECK(vkEnumeratePhysicalDevices(vulkan.instance, &(uint32_t){1}, (VkPhysicalDevice *)&vulkan.physical_device) >= 0);
    vulkan.get_instance_proc_addr = (PFN_vkVoidFunction)instance_lookup;
    OK(puck_device_request(&vulkan, create_device, &shared));
    PuckGpu *gpu = start(shared);
    OK(puck_present_image(gpu, &screen, show, gpu));
    OK(puck_view_image(gpu, &screen, show, gpu));
    OK(puck_device_lock_queue(shared));
    CHECK(shown == 2 && vkQueueWaitIdle(vulkan.queue) == VK_SUCCESS);
    OK(puck_device_unlock_queue(shared));
    puck_device_release(shared);

    is_lost = true;
    FAILS(puck_present_image(gpu, &screen, show, gpu), PUCK_ERROR_DEVICE_LOST, "lost");
    FAILS(puck_finish(gpu), PUCK_ERROR_DEVICE_LOST, "lost");
    puck_destroy(gpu);
    vkDestroyDevice(vulkan.device, NULL);
    vkDestroyInstance(vulkan.instance, NULL);
}

int main(void) {
    errors();
    shared_device();
    memory();
    events();
    states();
    caches();
    puts(puck_version());
}
