//! A Vulkan program that has the driver copy texels into its images, and finds them there with the CPU.

use std::collections::BTreeSet;

use ash::vk::{self, Format as F, ImageType as Kind};
use puck_hardware::surface::Surface;
use puck_hardware::{Guest, GuestAddress};

use super::timeline::{GRAPHICS, open, submit};

/// Room for the texels, for the image, and for what is copied back from it.
const PART: u64 = 2 << 20;

/// The kind, the format, the bytes and the side of an element, the extent with the layers or depth, and the levels.
type Case = (Kind, F, u32, u32, [u32; 3], u32);

const CASES: [Case; 9] = [
    (Kind::TYPE_1D, F::R16_UINT, 2, 1, [700, 1, 2], 3),
    (Kind::TYPE_2D, F::R8_UINT, 1, 1, [9, 7, 1], 1),
    (Kind::TYPE_2D, F::R32_UINT, 4, 1, [20, 20, 6], 5),
    (Kind::TYPE_2D, F::R32_UINT, 4, 1, [140, 130, 2], 4),
    (Kind::TYPE_2D, F::R32G32B32A32_UINT, 16, 1, [70, 33, 1], 3),
    (Kind::TYPE_2D, F::BC1_RGBA_UNORM_BLOCK, 8, 4, [16, 16, 1], 1),
    (Kind::TYPE_2D, F::BC3_UNORM_BLOCK, 16, 4, [276, 140, 2], 5),
    (Kind::TYPE_2D, F::D16_UNORM, 2, 1, [70, 40, 2], 3),
    (Kind::TYPE_3D, F::R32G32_UINT, 8, 1, [20, 17, 9], 3),
];

/// The driver picks each image's mode and size, and the addresses and descriptors that its copies go through.
/// Returns the modes that explain where the texels are.
pub fn copy_through_images(guest: Guest) -> BTreeSet<u32> {
    let texels: Vec<u8> =
        (0..PART as u32 / 4).flat_map(|word| word.wrapping_mul(0x9e37_79b9).to_be_bytes()).collect();
    // SAFETY: every handle is used with its own device, and the CPU touches memory only while the queue is idle.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let (instance, device, memory_type) = open(&entry);
        let info = vk::MemoryAllocateInfo::default().allocation_size(3 * PART).memory_type_index(memory_type);
        let memory = device.allocate_memory(&info, None).unwrap();
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let buffer =
            device.create_buffer(&vk::BufferCreateInfo::default().size(2 * PART).usage(usage), None).unwrap();
        device.bind_buffer_memory(buffer, memory, 0).unwrap();
        let mapped =
            device.map_memory(memory, 0, 3 * PART, vk::MemoryMapFlags::empty()).unwrap().cast::<u8>();
        mapped.copy_from(texels.as_ptr(), texels.len());
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let timeline =
            device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None).unwrap();

        let modes = (1..).zip(CASES).map(|(step, case)| {
            let image = device.create_image(&image_info(case), None).unwrap();
            let size = device.get_image_memory_requirements(image).size;
            assert!(size <= PART);
            device.bind_image_memory(image, memory, 2 * PART).unwrap();
            let (copies, length) = copies(case);
            submit(&device, GRAPHICS, &[timeline], step, |commands| {
                there_and_back(&device, commands, buffer, image, &copies)
            });
            device.device_wait_idle().unwrap();
            let part =
                |index: usize, length| std::slice::from_raw_parts(mapped.add(index * PART as usize), length);
            assert!(part(1, length) == &texels[..length], "{case:?} does not come back");
            (0..32)
                .find(|&mode| explains(guest, mode, case, &texels, part(2, size as usize)))
                .unwrap_or_else(|| panic!("{case:?}"))
        });
        let modes = modes.collect();
        device.destroy_device(None);
        instance.destroy_instance(None);
        modes
    }
}

fn image_info((kind, format, _, _, [width, height, slices], levels): Case) -> vk::ImageCreateInfo<'static> {
    let (depth, layers) = if kind == Kind::TYPE_3D { (slices, 1) } else { (1, slices) };
    vk::ImageCreateInfo::default()
        .image_type(kind)
        .format(format)
        .extent(vk::Extent3D { width, height, depth })
        .mip_levels(levels)
        .array_layers(layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST)
}

/// The elements of a level along each axis.
fn elements((kind, _, _, side, extent, _): Case, level: u32) -> [u32; 3] {
    let [width, height, depth] = extent.map(|size| (size >> level).max(1));
    [width.div_ceil(side), height.div_ceil(side), if kind == Kind::TYPE_3D { depth } else { extent[2] }]
}

/// A copy for each level, one after another in the buffer, and the bytes that they take.
fn copies(case: Case) -> (Vec<vk::BufferImageCopy>, usize) {
    let (info, mut end) = (image_info(case), 0);
    let aspect_mask =
        if info.format == F::D16_UNORM { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
    let copy = |mip_level: u32| {
        let [width, height, depth] =
            [info.extent.width, info.extent.height, info.extent.depth].map(|it| (it >> mip_level).max(1));
        let buffer_offset = end;
        end += u64::from(elements(case, mip_level).iter().product::<u32>() * case.2);
        vk::BufferImageCopy {
            buffer_offset,
            image_subresource: vk::ImageSubresourceLayers {
                aspect_mask,
                mip_level,
                base_array_layer: 0,
                layer_count: info.array_layers,
            },
            image_extent: vk::Extent3D { width, height, depth },
            ..Default::default()
        }
    };
    ((0..info.mip_levels).map(copy).collect(), end as usize)
}

unsafe fn there_and_back(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    image: vk::Image,
    copies: &[vk::BufferImageCopy],
) {
    let (layout, stages) = (vk::ImageLayout::GENERAL, vk::PipelineStageFlags::ALL_COMMANDS);
    let everything = vk::ImageSubresourceRange::default()
        .aspect_mask(copies[0].image_subresource.aspect_mask)
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS);
    let change = vk::ImageMemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        .new_layout(layout)
        .image(image)
        .subresource_range(everything);
    let back: Vec<_> = copies.iter().map(|copy| copy.buffer_offset(copy.buffer_offset + PART)).collect();
    // SAFETY: the command buffer is recording, and the copies lie in the buffer and in the image.
    unsafe {
        let barrier = |change| {
            device.cmd_pipeline_barrier(commands, stages, stages, Default::default(), &[], &[], &[change])
        };
        barrier(change);
        device.cmd_copy_buffer_to_image(commands, buffer, image, layout, copies);
        barrier(change.old_layout(layout));
        device.cmd_copy_image_to_buffer(commands, image, layout, buffer, &back);
    }
}

/// Whether the image's memory holds the layout of `mode`, with some pipe XOR, and every texel is in its place.
fn explains(guest: Guest, mode: u32, case: Case, texels: &[u8], memory: &[u8]) -> bool {
    let (kind, _, bytes, _, _, levels) = case;
    let [width, height, slices] = elements(case, 0);
    let plane = Surface::plane(GuestAddress::new(0), mode, bytes, width, height);
    let Ok(mut layout) = (Surface { slices, levels, volume: kind == Kind::TYPE_3D, ..plane }).layout(guest)
    else {
        return false;
    };
    let xors = layout.equation.map_or(1, |equation| 1 << equation.bits);
    let places = (0..levels).flat_map(|level| {
        let [width, height, slices] = elements(case, level);
        (0..width * height * slices)
            .map(move |at| (level, [at % width, at / width % height, at / width / height, 0]))
    });
    layout.whole(slices).end <= memory.len() as u64
        && (0..xors).step_by(256).any(|xor| {
            layout.xor = xor;
            let mut expected = places.clone().zip(texels.chunks(bytes as usize));
            expected
                .all(|((level, at), texel)| memory[layout.address(level, at) as usize..].starts_with(texel))
        })
}
