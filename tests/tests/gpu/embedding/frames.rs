//! Frames as Vulkan images. The window's tests sample the view; these copy from the image.

use puck_gpu::ash::vk;
use puck_gpu::{FrameImage, Protection, Queue, SharedDevice};

use super::*;

const BYTES: u64 = 4 * 8 * 8;

/// A copy of a frame, on its way to the CPU.
struct Download<'a> {
    frontend: &'a Frontend,
    pool: vk::CommandPool,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl<'a> Download<'a> {
    /// Submits the copy with no barrier before it, and does not wait.
    fn start(frontend: &'a Frontend, shared: &SharedDevice, frame: &FrameImage) -> Self {
        let Frontend { instance, device, handles, .. } = frontend;
        let layers =
            vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let region =
            vk::BufferImageCopy::default().image_subresource(layers).image_extent(frame.extent.into());
        let to_host = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ)];
        // SAFETY: each call is given what earlier ones returned, and the frame is lent.
        unsafe {
            let info = vk::BufferCreateInfo::default().size(BYTES).usage(vk::BufferUsageFlags::TRANSFER_DST);
            let buffer = device.create_buffer(&info, None).unwrap();
            let (needs, all) = (
                device.get_buffer_memory_requirements(buffer),
                instance.get_physical_device_memory_properties(handles.physical_device),
            );
            let coherent = |index: &u32| {
                all.memory_types[*index as usize]
                    .property_flags
                    .contains(vk::MemoryPropertyFlags::HOST_COHERENT)
            };
            let kind =
                (0..32).filter(|index| needs.memory_type_bits >> index & 1 != 0).find(coherent).unwrap();
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(handles.queue_family);
            let pool = device.create_command_pool(&info, None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info).unwrap();
            device.begin_command_buffer(commands[0], &Default::default()).unwrap();
            device.cmd_copy_image_to_buffer(
                commands[0],
                frame.image,
                vk::ImageLayout::GENERAL,
                buffer,
                &[region],
            );
            let (copies, host) = (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(commands[0], copies, host, Default::default(), &to_host, &[], &[]);
            device.end_command_buffer(commands[0]).unwrap();
            let submission = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(*shared.lock_queue(), &[submission], vk::Fence::null()).unwrap();
            Self { frontend, pool, buffer, memory }
        }
    }

    fn finish(self, shared: &SharedDevice) -> Vec<u32> {
        let device = &self.frontend.device;
        // SAFETY: the copy is done once the queue is idle, and fills the buffer.
        unsafe {
            device.queue_wait_idle(*shared.lock_queue()).unwrap();
            let mapped = device.map_memory(self.memory, 0, BYTES, Default::default()).unwrap();
            let pixels = std::slice::from_raw_parts(mapped.cast(), BYTES as usize / 4).to_vec();
            device.destroy_command_pool(self.pool, None);
            device.destroy_buffer(self.buffer, None);
            device.free_memory(self.memory, None);
            pixels
        }
    }
}

fn left_columns(color: u32) -> Vec<u32> {
    (0..64).map(|index| if index % 8 < 3 { color } else { 0 }).collect()
}

#[test]
fn a_target_is_lent_as_it_is_and_later_work_waits_for_the_frontend() {
    let frontend = Frontend::new(&[]);
    let config = on(&frontend);
    let shared = config.shared_device.clone().unwrap();
    let moves = || {
        ["vkCreateImage", "vkCmdDispatch", "vkCmdCopyBufferToImage", "vkCmdCopyImageToBuffer"]
            .map(|name| frontend.calls(name))
    };
    let mut machine = Machine::with(config);
    for (swizzle, cpu) in
        [(27, puck_gpu::Access::None), (0, puck_gpu::Access::None), (27, puck_gpu::Access::ReadWrite)]
    {
        let target = draw(&mut machine, Shape { swizzle, ..SCREEN }, [0.0, 1.0, 0.0, 1.0]);
        let (address, size) = (target.memory.address, 0x1_0000);
        machine.gpu.protect(address, size, Protection { cpu, ..Default::default() }).unwrap();
        machine.run();

        let (before, screen) = (moves(), scanout(&target, PixelFormat::Rgba8));
        let first =
            machine.gpu.present_image(&screen, |frame| Download::start(&frontend, &shared, frame)).unwrap();
        assert_eq!(moves(), before, "the frame was copied");
        let commands = std::mem::take(&mut **machine.draw_vertices(&rectangle(0..3, 0..8)));
        let placed = machine.buffer(commands.words());
        machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
        let second =
            machine.gpu.present_image(&screen, |frame| Download::start(&frontend, &shared, frame)).unwrap();
        machine.gpu.unmap(address, size).unwrap();
        assert_eq!(
            [first.finish(&shared), second.finish(&shared)],
            [0xff00_ff00, u32::MAX].map(left_columns)
        );
    }
    assert_eq!(machine.run().frames, 6);
}

#[test]
fn what_the_cpu_wrote_is_a_frame_at_any_pitch() {
    let frontend = Frontend::new(&[]);
    let config = on(&frontend);
    let shared = config.shared_device.clone().unwrap();
    let mut machine = Machine::with(config);
    let address = machine.buffer(&(0..1024u32).collect::<Vec<_>>()).address;
    for (first, pitch) in [(0, None), (0, Some(64)), (1, Some(11))] {
        let screen = Scanout {
            address: address + 4 * u64::from(first),
            width: 8,
            height: 8,
            format: PixelFormat::Bgra8,
            swizzle: 0,
            pitch,
        };
        let download = machine.gpu.present_image(&screen, |frame| Download::start(&frontend, &shared, frame));
        let expected: Vec<u32> =
            (0..64).map(|index| first + index / 8 * pitch.unwrap_or(8) + index % 8).collect();
        assert_eq!(download.unwrap().finish(&shared), expected);
    }
}

#[test]
fn misuse_is_an_error_rather_than_a_hang() {
    let frontend = Frontend::new(&[]);
    let mut machine = Machine::with(on(&frontend));
    let (screen, gpu) = (scanout(&machine.image(SCREEN), PixelFormat::Rgba8), &machine.gpu);
    let within = gpu.present_image(&screen, |_| (gpu.write(screen.address, &[0]), gpu.wait_idle())).unwrap();
    assert!(matches!(within, (Err(Error::WaitInCallback), Err(Error::WaitInCallback))));
    assert!(matches!(
        gpu.present_image(&Scanout { address: 0x1_0000.into(), ..screen }, |_| ()),
        Err(Error::Unmapped(_))
    ));
    assert!(matches!(Machine::new().gpu.present_image(&screen, |_| ()), Err(Error::NotShared)));
    gpu.write(screen.address, &[0]).unwrap();
}
