// Puck: a console GPU on Vulkan. Generated from crates/capi/src; do not edit.
//
// Any thread may call any function. A pointer must be valid for the call unless it is said to be optional, and
// a null one is PUCK_ERROR_ARGUMENT. Strings are UTF-8. A callback must not throw or jump out.

#ifndef PUCK_H
#define PUCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A timeout that never runs out.
#define PUCK_FOREVER 18446744073709551615ull

// How a call ended. Errors are negative, and puck_last_error says more of them.
enum PuckResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It worked.
    PUCK_OK = 0,
    // The time ran out first.
    PUCK_TIMEOUT = 1,
    // A pointer is null, or a value is out of range.
    PUCK_ERROR_ARGUMENT = -1,
    // No usable Vulkan device can be opened, or the one shared is not usable.
    PUCK_ERROR_NO_DEVICE = -2,
    // The host GPU was lost or failed. Destroy this GPU and create another.
    PUCK_ERROR_DEVICE_LOST = -3,
    // The host or its GPU has no memory left.
    PUCK_ERROR_OUT_OF_MEMORY = -4,
    // The range is not whole pages, is mapped already, or is past a limit.
    PUCK_ERROR_MAP = -5,
    // The range is not mapped.
    PUCK_ERROR_UNMAPPED = -6,
    // This host cannot do it.
    PUCK_ERROR_UNSUPPORTED = -7,
    // A capture or a saved state cannot be written.
    PUCK_ERROR_WRITE = -8,
    // The saved state is damaged, or does not fit this GPU.
    PUCK_ERROR_STATE = -9,
    // The call is not possible now, or from this callback.
    PUCK_ERROR_ORDER = -10,
    // The GPU was destroyed or restored before the work was done.
    PUCK_ERROR_STOPPED = -11,
    // A fault of Puck's own.
    PUCK_ERROR_INTERNAL = -12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum PuckResult PuckResult;
#else
typedef int32_t PuckResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The commands that run in a hooked packet's place.
typedef struct PuckCommands PuckCommands;

// The frontend's device, with what was enabled on it. Any number of GPUs can run on one.
typedef struct PuckDevice PuckDevice;

// A channel of events. It keeps them until they are taken.
typedef struct PuckEvents PuckEvents;

// Tells when a submission is done and all that it wrote is in guest memory. It may outlive its GPU.
typedef struct PuckFence PuckFence;

// One guest GPU. Several can live in one process.
typedef struct PuckGpu PuckGpu;

// Calls a callback with events.
typedef struct PuckListener PuckListener;

// The GPU to stand in for.
typedef uint32_t PuckGuest;

// How a GPU is set up. Zero is the default of every field.
typedef struct PuckConfig {
    // The GPU to stand in for.
    PuckGuest guest;
    // A shader whose loops take this many turns is ended, and reported as hung.
    uint32_t loop_limit;
    // Optional: part of the name of the host GPU, in any case.
    const char *device;
    // Optional: the frontend's device, to run on instead of one of Puck's own.
    const struct PuckDevice *shared_device;
    // Optional: host features to leave disabled, by their Vulkan names with commas between.
    const char *without;
    // Optional: the folder in which translations and pipelines persist between runs.
    const char *cache;
    // The bytes of device memory that cached images may take.
    uint64_t image_budget;
    // The bytes of device memory that copies of guest memory may take.
    uint64_t mirror_budget;
    // The bytes of device memory that Puck may take in all.
    uint64_t memory_limit;
    // How many nanoseconds a queue may wait on memory before its submission is dropped. Zero is for ever.
    uint64_t stall_limit;
    // Whether the Khronos validation layer runs. On a shared device, whether the frontend's layers are listened to.
    bool validation;
    // Whether only the general paths are taken.
    bool no_fast_paths;
    // Optional: what the guest program is called. Programs that share a cache each preload their own pipelines.
    const char *title;
    // The bytes that the cache's folder may take. By default 1 GiB.
    uint64_t cache_limit;
    // The most threads that compile in the background. By default one for each core, up to 16.
    uint32_t compile_threads;
} PuckConfig;

// How the pipelines that draws and dispatches used came about. All but the first vary from run to run.
typedef struct PuckPipelineCounters {
    // An earlier run had compiled them with this driver, and left them in the cache.
    uint64_t from_cache;
    // Another thread had begun to build them before their first use.
    uint64_t ahead;
    // They were linked from libraries.
    uint64_t linked;
    // They were linked, and an optimised one has taken their place.
    uint64_t optimised;
} PuckPipelineCounters;

// The frontend's Vulkan objects.
typedef struct PuckVulkan {
    // The PFN_vkGetInstanceProcAddr that Puck gets every Vulkan function from, cast to a PFN_vkVoidFunction.
    void (*get_instance_proc_addr)(void);
    // A VkInstance of Vulkan 1.3 or later.
    void *instance;
    // The VkPhysicalDevice.
    void *physical_device;
    // The VkDevice.
    void *device;
    // The VkQueue that Puck submits to. It must be able to draw and dispatch.
    void *queue;
    // The family of that queue.
    uint32_t queue_family;
} PuckVulkan;

// What Puck would enable on a physical device.
typedef struct PuckDeviceRequest {
    // A VkPhysicalDeviceFeatures2 for VkDeviceCreateInfo's pNext. The frontend may change and extend its chain.
    void *features;
    // The names of the device extensions.
    const char *const *extensions;
    // How many there are.
    uint32_t extension_count;
    // A family whose queues can draw and dispatch.
    uint32_t queue_family;
} PuckDeviceRequest;

// What an event is. Later versions may add kinds.
typedef uint32_t PuckEventKind;

// A hardware queue. Each has its own registers, and runs its submissions in order.
typedef uint32_t PuckQueue;

// Something that the frontend should hear of, once the work before it is in guest memory. Its kind says which
// fields have a meaning; the others are zero.
typedef struct PuckEvent {
    // What it is.
    PuckEventKind kind;
    // The queue that it comes from.
    PuckQueue queue;
    // The context id or the buffer's number.
    uint32_t id;
    // The title's own value.
    uint64_t argument;
    // A guest address.
    uint64_t address;
} PuckEvent;

// The order of a displayed pixel's four bytes.
typedef uint32_t PuckPixelFormat;

// A surface that the display shows.
typedef struct PuckScanout {
    // The surface's first byte.
    uint64_t address;
    // The width in pixels.
    uint32_t width;
    // The height in pixels.
    uint32_t height;
    // The order of a pixel's bytes.
    PuckPixelFormat format;
    // The hardware's swizzle mode number; 0 is linear.
    uint8_t swizzle;
    // Pixels from one row of a linear surface to the next; 0 when rows are `width` apart.
    uint32_t pitch;
} PuckScanout;

// A frame in Puck's own image. It has one level and one sample, and stays in VK_IMAGE_LAYOUT_GENERAL.
typedef struct PuckFrameImage {
    // A 2D VkImageView to sample. It gives red, green, blue and alpha as stored, with no sRGB decoding.
    uint64_t view;
    // The VkImage, as a source of copies. Its first layer has the guest's 32-bit pixels, and its format may be
    // any of that size.
    uint64_t image;
    // The width in pixels.
    uint32_t width;
    // The height in pixels.
    uint32_t height;
} PuckFrameImage;

// A type-3 packet that a hook takes.
typedef struct PuckPacket {
    // The queue that met it.
    PuckQueue queue;
    // The address of its header.
    uint64_t address;
    // Its dwords: the header, then a body of at least one.
    const uint32_t *words;
    // How many there are.
    size_t count;
} PuckPacket;

// What the guest's CPU may do to memory directly.
typedef uint32_t PuckAccess;

// What the guest may do to a range. Zero allows everything.
typedef struct PuckProtection {
    // The frontend's promise about its CPU. Puck does not look for writes that the CPU cannot make, nor keep
    // up to date what it cannot read.
    PuckAccess cpu;
    // Whether the GPU's writes are dropped and reported.
    bool gpu_read_only;
} PuckProtection;

// The frontend's own memory. Only `pointer` and `size` need be set. The callbacks come on any thread, and
// must not call Puck.
typedef struct PuckHostMemory {
    // The first byte. The pages stay readable and writable here until they are released.
    void *pointer;
    // The size in bytes: whole 4 KiB pages.
    uint64_t size;
    // What the guest may do to it.
    struct PuckProtection protection;
    // Optional: makes the guest CPU's view of these pages fault on any access but `allowed`. Those faults go
    // to puck_forward_fault.
    void (*guard)(void *user, uint64_t address, uint64_t size, PuckAccess allowed);
    // Optional: called once, when Puck is done with all of the memory, even if it could not be mapped.
    void (*release)(void *user);
    // What the callbacks are given.
    void *user;
} PuckHostMemory;

// Counters since the GPU was created.
typedef struct PuckCounters {
    // Command buffers submitted.
    uint64_t submissions;
    // Draws that ran.
    uint64_t draws;
    // Dispatches that ran.
    uint64_t dispatches;
    // Frames presented.
    uint64_t frames;
    // Shaders translated; those found in the cache do not count.
    uint64_t shaders_compiled;
    // Host pipelines created.
    uint64_t pipelines_created;
    // The times that recording had to wait for the host GPU.
    uint64_t waits;
    // Cached images dropped for lack of room.
    uint64_t images_evicted;
    // Copies of guest memory dropped for lack of room.
    uint64_t mirrors_evicted;
    // Pieces of work that Puck refused.
    uint64_t skipped;
    // Things that the guest did wrong.
    uint64_t faults;
    // Messages of the validation layer.
    uint64_t validation_messages;
} PuckCounters;

// What kind of thing went wrong.
typedef uint32_t PuckProblem;

// What a capture holds. Zero is the default of every field.
typedef struct PuckCaptureOptions {
    // How many frames are presented before recording begins.
    uint64_t skip_frames;
    // After how many recorded frames the capture ends by itself. Zero is never.
    uint64_t frames;
    // Whether the frames and results that a replay would check are left out.
    bool no_results;
} PuckCaptureOptions;

// Commands in guest memory.
typedef struct PuckCommandBuffer {
    // The address of the first packet.
    uint64_t address;
    // The length.
    uint32_t dwords;
} PuckCommandBuffer;

// Something that this version of the C API has no name for.
#define PUCK_EVENT_OTHER 0

// A packet of `queue` raised an interrupt. `id` is its context id.
#define PUCK_EVENT_INTERRUPT 1

// The guest asks for buffer `id` to be displayed, with its `argument`. The display clears the dword at
// `address` when the buffer may be drawn to again.
#define PUCK_EVENT_FLIP 2

// The packet of `queue` at `address` has waited on memory for five seconds.
#define PUCK_EVENT_STALLED 3

// Red first.
#define PUCK_FORMAT_RGBA8 0

// Blue first.
#define PUCK_FORMAT_BGRA8 1

// The PlayStation 5's.
#define PUCK_GUEST_PS5 0

// Radeon RX 5700 XT.
#define PUCK_GUEST_NAVI10 1

// Radeon RX 6900 XT.
#define PUCK_GUEST_NAVI21 2

// Reads and writes.
#define PUCK_ACCESS_READ_WRITE 0

// Only reads.
#define PUCK_ACCESS_READ 1

// Nothing.
#define PUCK_ACCESS_NONE 2

// Puck refused work, since it could not have done it right.
#define PUCK_PROBLEM_SKIPPED 0

// The guest did something wrong.
#define PUCK_PROBLEM_FAULT 1

// The validation layer complained.
#define PUCK_PROBLEM_VALIDATION 2

// The queue that can draw.
#define PUCK_QUEUE_GRAPHICS 0

// The first of 256 compute queues: add the index of the one that is meant.
#define PUCK_QUEUE_COMPUTE 1

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Runs a capture or a scene on a GPU of its own, so that the cache of `config` has its translations and pipelines.
PuckResult puck_warm_cache(const struct PuckConfig *config,
                           const char *path);

// Waits until nothing is left to compile in the background, and the cache is written.
PuckResult puck_finish_compiling(const struct PuckGpu *gpu);

// The counters of pipelines so far.
PuckResult puck_pipeline_counters(const struct PuckGpu *gpu, struct PuckPipelineCounters *counters);

// Shows `create` what Puck would enable, for it to call vkCreateDevice and puck_device_share with. The request
// lasts until it returns. Of `vulkan`, the device and its queue are not read.
PuckResult puck_device_request(const struct PuckVulkan *vulkan,
                               void (*create)(void *user, const struct PuckDeviceRequest *request),
                               void *user);

// Declares a device by the VkDeviceCreateInfo that it was created with. Puck uses only what that enables.
//
// The Vulkan objects must outlive the handle, and every GPU that is created on it.
PuckResult puck_device_share(const struct PuckVulkan *vulkan,
                             const void *create_info,
                             struct PuckDevice **device);

// Keeps Puck off the queue, which Vulkan lets one thread use at a time. Call no GPU until it is unlocked.
PuckResult puck_device_lock_queue(const struct PuckDevice *device);

// Lets go of the queue, on the thread that locked it.
PuckResult puck_device_unlock_queue(const struct PuckDevice *device);

// Lets go of the handle. The GPUs that were created on it go on. Null is ignored.
void puck_device_release(struct PuckDevice *device);

// Opens a channel with every event from now on.
PuckResult puck_events_open(const struct PuckGpu *gpu, struct PuckEvents **events);

// Takes the next event, or returns PUCK_TIMEOUT after `nanoseconds`. Once the GPU is destroyed and its events
// are taken, returns PUCK_ERROR_STOPPED.
PuckResult puck_events_next(const struct PuckEvents *events, uint64_t nanoseconds, struct PuckEvent *event);

// Closes a channel that no thread is waiting on. Null is ignored.
void puck_events_close(struct PuckEvents *events);

// Calls `callback` with every event from now on, in order. It runs on a thread of its own, so it may call
// any function.
PuckResult puck_listen(const struct PuckGpu *gpu,
                       void (*callback)(void *user, const struct PuckEvent *event),
                       void *user,
                       struct PuckListener **listener);

// Waits for the events so far to be delivered, and ends the callback. Null is ignored.
void puck_listener_close(struct PuckListener *listener);

// Waits for the work that can finish, and stores what the display would show: four bytes a pixel, red first,
// in rows from the top with no padding. `size` is the room at `rgba`.
PuckResult puck_present(const struct PuckGpu *gpu,
                        const struct PuckScanout *scanout,
                        void *rgba,
                        size_t size);

// Lends `show` the image that the display would show, with no copy and no wait for the host GPU. This needs a
// shared device.
//
// All work that can run is on the device's queue by then, behind a barrier. `show` submits the commands that
// read the image to that queue; the guest's later work follows them. It must not change the image or use it
// afterwards, nor call this GPU, which stands still until it returns.
PuckResult puck_present_image(const struct PuckGpu *gpu,
                              const struct PuckScanout *scanout,
                              void (*show)(void *user, const struct PuckFrameImage *frame),
                              void *user);

// Like puck_present_image, but it counts no frame and records none: for drawing a window again.
PuckResult puck_view_image(const struct PuckGpu *gpu,
                           const struct PuckScanout *scanout,
                           void (*show)(void *user, const struct PuckFrameImage *frame),
                           void *user);

// The library's version, such as "0.1.0".
const char *puck_version(void);

// Calls `each` with the name of every usable host GPU, the default one first.
PuckResult puck_list_devices(void (*each)(void *user, const char *name), void *user);

// Opens the host GPU and starts the guest's, with nothing mapped.
PuckResult puck_create(const struct PuckConfig *config, struct PuckGpu **gpu);

// Finishes the work that can finish, ends a running capture, saves the caches and releases all memory.
//
// Close the listeners that use `gpu` first. A fence callback that this fails must not use it. Null is ignored.
void puck_destroy(struct PuckGpu *gpu);

// The name of the host GPU, valid until `gpu` is destroyed. Empty for null.
const char *puck_device_name(const struct PuckGpu *gpu);

// Gives `hook` every packet with this opcode, in place of Puck and of any earlier hook. Null ends that.
//
// What the hook adds to `commands` runs in the packet's place, like an indirect buffer of up to 64 KiB whose
// own packets are not hooked. It is called on the GPU's thread, while earlier work may still be running. It
// may use the GPU, but not wait for it. After puck_wait_idle, no call of an earlier hook is under way.
PuckResult puck_hook(const struct PuckGpu *gpu,
                     uint8_t opcode,
                     void (*hook)(void *user, const struct PuckPacket *packet, struct PuckCommands *commands),
                     void *user);

// Within a hook, appends whole packets to its commands.
PuckResult puck_commands_add(struct PuckCommands *commands, const uint32_t *words, size_t count);

// Sends the warnings of all GPUs to `log`: each cause of a refusal or a fault, once. By default, and with
// null, nothing is logged. The callback comes on any thread, and must not call Puck.
PuckResult puck_set_log(void (*log)(void *user, const char *message), void *user);

// Maps whole 4 KiB pages of zeroes that Puck owns. The CPU reaches them by puck_read and puck_write.
PuckResult puck_map(const struct PuckGpu *gpu, uint64_t address, uint64_t size);

// Maps the frontend's memory, which its CPU may go on using directly.
PuckResult puck_map_host(const struct PuckGpu *gpu, uint64_t address, const struct PuckHostMemory *memory);

// The same for memory that holds only zeroes. Pages that only the GPU can write are then never touched.
PuckResult puck_map_host_zeroed(const struct PuckGpu *gpu,
                                uint64_t address,
                                const struct PuckHostMemory *memory);

// Unmaps whatever is mapped in a range of pages, after waiting for the work in flight that uses it.
PuckResult puck_unmap(const struct PuckGpu *gpu, uint64_t address, uint64_t size);

// Says what the guest may do to whole mapped pages: before the CPU gains a right, and after it loses one.
PuckResult puck_protect(const struct PuckGpu *gpu,
                        uint64_t address,
                        uint64_t size,
                        struct PuckProtection protection);

// Says that a range's contents no longer matter. They become undefined.
PuckResult puck_discard(const struct PuckGpu *gpu, uint64_t address, uint64_t size);

// Tells of an access that a guard stopped, and waits until the range holds the right bytes and allows it.
//
// `retry` becomes false if the fault is not Puck's. The fault's handler may call this, unless the faulting
// thread is within a call to Puck.
PuckResult puck_forward_fault(const struct PuckGpu *gpu,
                              uint64_t address,
                              uint64_t size,
                              PuckAccess access,
                              bool *retry);

// Reads guest memory as the CPU.
PuckResult puck_read(const struct PuckGpu *gpu, uint64_t address, void *bytes, size_t size);

// Writes guest memory as the CPU.
PuckResult puck_write(const struct PuckGpu *gpu, uint64_t address, const void *bytes, size_t size);

// The counters so far, with those of every submission whose fence is complete.
PuckResult puck_counters(const struct PuckGpu *gpu, struct PuckCounters *counters);

// How long the GPU's thread has taken so far to turn packets into host commands, without its waits.
PuckResult puck_recording_time(const struct PuckGpu *gpu, uint64_t *nanoseconds);

// Calls `each` with every cause of a refusal, a fault or a validation message so far, and how often it came.
PuckResult puck_list_problems(const struct PuckGpu *gpu, void (*each)(void *user,
                                                                      PuckProblem kind,
                                                                      const char *reason,
                                                                      uint64_t count), void *user);

// The message of the calling thread's last error; empty if it had none. It is valid until its next one.
const char *puck_last_error(void);

// Starts recording to a capture file, at any point in a run. `options` is optional.
PuckResult puck_start_capture(const struct PuckGpu *gpu,
                              const char *path,
                              const struct PuckCaptureOptions *options);

// Ends the capture, if there is one, and returns any error that it met.
PuckResult puck_stop_capture(const struct PuckGpu *gpu);

// Waits for the work that can finish, and gives `write` the GPU's state, piece by piece. It returns false to
// give up, and must not call this GPU. The guest's CPU should be paused.
//
// Without `host_memory`, the frontend's CPU-visible memory is brought up to date but left out.
PuckResult puck_save_state(const struct PuckGpu *gpu,
                           bool host_memory,
                           bool (*write)(void *user, const void *bytes, size_t size),
                           void *user);

// Replaces the GPU's state with a saved one of the same guest. A state that is refused changes nothing.
//
// What was the frontend's memory must be mapped again first. The optional `resumed` gets a fence, to release,
// for each submission that was unfinished when the state was saved.
PuckResult puck_restore_state(const struct PuckGpu *gpu,
                              const void *state,
                              size_t size,
                              void (*resumed)(void *user, PuckQueue queue, struct PuckFence *fence),
                              void *user);

// Queues command buffers, to run in order. This never blocks; a failed device fails the fence.
//
// `fence` is optional. What is stored there goes to puck_fence_release in the end.
PuckResult puck_submit(const struct PuckGpu *gpu,
                       PuckQueue queue,
                       const struct PuckCommandBuffer *buffers,
                       size_t count,
                       struct PuckFence **fence);

// Resets a queue's registers and other state, once its submissions so far have run. This never blocks.
PuckResult puck_reset_queue(const struct PuckGpu *gpu, PuckQueue queue);

// Waits for all submitted work that can finish. The optional `stalled` counts the queues that wait for the CPU.
PuckResult puck_wait_idle(const struct PuckGpu *gpu,
                          size_t *stalled);

// Waits for all submitted work. A submission that waits for the CPU is dropped from there on, with a fault.
PuckResult puck_finish(const struct PuckGpu *gpu);

// Waits until the submission is done, or returns PUCK_TIMEOUT after `nanoseconds`. Zero polls.
PuckResult puck_fence_wait(const struct PuckFence *fence, uint64_t nanoseconds);

// Calls `done` once the submission has ended: on the GPU's thread, or here if it already has.
//
// The callback may use the GPU, but must not wait for it. The fence may be released before then.
PuckResult puck_fence_on_complete(const struct PuckFence *fence,
                                  void (*done)(void *user, PuckResult result),
                                  void *user);

// Lets go of a fence. Its submission goes on. Null is ignored.
void puck_fence_release(struct PuckFence *fence);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PUCK_H */
