//! A Vulkan program with two queues, two threads and a timeline semaphore.

use ash::vk;

const HALF: u64 = 1 << 16;
pub const GRAPHICS: u32 = 0;
const COMPUTE: u32 = 1;

/// The compute queue is told to copy one half of a buffer before the graphics queue is told to fill that
/// half with `value`. Only the semaphore puts them in order.
pub fn fill_then_copy(value: u32) {
    // SAFETY: every handle is used with its own device, and each queue and pool by one thread.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let (instance, device, memory_type) = open(&entry);
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(2 * HALF).usage(usage);
        let info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&[GRAPHICS, COMPUTE]);
        let buffer = device.create_buffer(&info, None).unwrap();
        let info = vk::MemoryAllocateInfo::default().allocation_size(2 * HALF).memory_type_index(memory_type);
        let memory = device.allocate_memory(&info, None).unwrap();
        device.bind_buffer_memory(buffer, memory, 0).unwrap();
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let timeline = [device
            .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
            .unwrap()];

        let copy = [vk::BufferCopy { src_offset: 0, dst_offset: HALF, size: HALF }];
        submit(&device, COMPUTE, &timeline, 2, |commands| {
            device.cmd_copy_buffer(commands, buffer, buffer, &copy)
        });
        let done = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&[2]);
        assert_eq!(device.wait_semaphores(&done, 1_000_000), Err(vk::Result::TIMEOUT));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                submit(&device, GRAPHICS, &timeline, 1, |commands| {
                    device.cmd_fill_buffer(commands, buffer, 0, HALF, value)
                });
            });
            device.wait_semaphores(&done, u64::MAX).unwrap();
        });

        let copied = device.map_memory(memory, HALF, HALF, vk::MemoryMapFlags::empty()).unwrap();
        assert!(
            std::slice::from_raw_parts(copied.cast::<u32>(), HALF as usize / 4)
                .iter()
                .all(|&word| word == value)
        );
        device.device_wait_idle().unwrap();
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}

/// Also returns a memory type that the CPU can read.
pub unsafe fn open(entry: &ash::Entry) -> (ash::Instance, ash::Device, u32) {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let queue =
        |family| vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0]);
    let queues = [GRAPHICS, COMPUTE].map(queue);
    let mut features = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
    // SAFETY: the structures are complete, and outlive the calls.
    unsafe {
        let instance = entry
            .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)
            .unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let device = instance.create_device(physical, &info, None).unwrap();
        let types = instance.get_physical_device_memory_properties(physical).memory_types;
        let coherent = types
            .iter()
            .position(|kind| kind.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT));
        (instance, device, coherent.unwrap() as u32)
    }
}

/// Submits commands that take the timeline from `step - 1` to `step`.
pub unsafe fn submit(
    device: &ash::Device,
    family: u32,
    timeline: &[vk::Semaphore],
    step: u64,
    record: impl FnOnce(vk::CommandBuffer),
) {
    let (before, after) = ([step - 1], [step]);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&before)
        .signal_semaphore_values(&after);
    let info = vk::SubmitInfo::default()
        .wait_semaphores(timeline)
        .signal_semaphores(timeline)
        .push_next(&mut values);
    // SAFETY: the caller has this family's queue to itself, and the pool is new.
    unsafe {
        let pool = device
            .create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)
            .unwrap();
        let allocation = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&allocation).unwrap();
        device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default()).unwrap();
        record(commands[0]);
        device.end_command_buffer(commands[0]).unwrap();
        let info = info.wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER]).command_buffers(&commands);
        device.queue_submit(device.get_device_queue(family, 0), &[info], vk::Fence::null()).unwrap();
    }
}
