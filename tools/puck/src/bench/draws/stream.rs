//! The timed draws, as the steps of a scene.

use puck_capture::{Element, Expected, PixelFormat, Range, Scanout, Step, Tolerance};
use puck_command_processor::{Commands, Queue};
use puck_gpu::{Guest, GuestAddress};
use puck_hardware::registers::*;
use puck_vulkan::NativeDraws;

use super::programs;

pub const GUEST: Guest = Guest::Navi21;

const TARGET: GuestAddress = GuestAddress::new(0x10_0000);
const VERTICES: GuestAddress = GuestAddress::new(0x11_0000);
/// An image and a sampler descriptor for each texture, and its one texel.
const MATERIALS: GuestAddress = GuestAddress::new(0x12_0000);
const TEXELS: GuestAddress = GuestAddress::new(0x13_0000);
/// The vertex shader, the one that samples, and the other pixel shaders.
const PROGRAMS: GuestAddress = GuestAddress::new(0x14_0000);
pub const PACKETS: GuestAddress = GuestAddress::new(0x100_0000);

/// The distance between two materials, texels or programs.
const STRIDE: u64 = 0x100;
const MAPPING_UNIT: u64 = 1 << 16;
const TEXTURES: u32 = NativeDraws::TEXTURES;

/// What changes between the draws of a frame, besides their user data.
#[derive(Clone, Copy)]
pub struct Changes {
    /// After how many draws the pixel shader does, and how many there are.
    pub period: u32,
    pub shaders: u32,
    /// Each draw points to other descriptors, and the pixel shader samples with them.
    pub textures: bool,
}

impl Changes {
    pub const NOTHING: Self = Self { period: u32::MAX, shaders: 2, textures: false };

    fn shader(self, draw: u32) -> u32 {
        draw / self.period % self.shaders
    }

    /// What a draw leaves in the pixel. Texture n holds n, and pixel shader n adds n.
    fn pixel(self, draw: u32) -> f32 {
        (draw + if self.textures { draw % TEXTURES } else { self.shader(draw) }) as f32
    }

    pub fn commands(self, draws: u32) -> Commands {
        /// Four floats in order, and bounds that count bytes.
        const RAW_BUFFER: u32 = 0x3101_6fac;
        let mut commands = state();
        for draw in 0..draws {
            if draw % self.period == 0 {
                let program = if self.textures { 1 } else { 2 + self.shader(draw) };
                commands.set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, nth(PROGRAMS, program));
            }
            if self.textures {
                commands.user_data(UserData::Ps, &[nth(MATERIALS, draw % TEXTURES).get() as u32, 0]);
            }
            let floats =
                [[1.0; 4], [0.0; 4], [draw as f32, 0.0, 0.0, 1.0]].map(|four| four.map(f32::to_bits));
            let data = [&[VERTICES.get() as u32, 0, 48, RAW_BUFFER], floats.as_flattened()].concat();
            commands.user_data(UserData::Gs, &data).draw(3);
        }
        commands
    }
}

fn nth(first: GuestAddress, index: u32) -> GuestAddress {
    first + u64::from(index) * STRIDE
}

/// The steps so far.
pub struct Stream {
    pub steps: Vec<Step>,
    /// Where the next packets go.
    free: GuestAddress,
}

impl Stream {
    /// Maps and writes all but packets, with this many pixel shaders that do not sample.
    pub fn new(shaders: u32) -> Self {
        /// One float in a linear 2D image, with its channels in order.
        const IMAGE: [u32; 3] = [22 << 20, 1 << 31, 0x9000_0fac];
        let mut stream = Self { steps: Vec::new(), free: PACKETS };
        stream.map(TARGET, nth(PROGRAMS, 2 + shaders).get() - TARGET.get());
        let triangle = [[0f32, 0.0, 0.5, 1.0], [2.0, 0.0, 0.5, 1.0], [0.0, 2.0, 0.5, 1.0]];
        stream.write(VERTICES, bytemuck::cast_slice(&triangle));
        for texture in 0..TEXTURES {
            let texel = nth(TEXELS, texture);
            stream.write(texel, &[(texture as f32).to_bits()]);
            stream.write(nth(MATERIALS, texture), &[&[(texel.get() >> 8) as u32][..], &IMAGE].concat());
        }
        let adding = (0..shaders).map(|shader| programs::adding(shader as f32));
        let all = [programs::VERTEX.concat(), programs::sampling()].into_iter().chain(adding);
        all.zip(0..).for_each(|(code, index)| stream.write(nth(PROGRAMS, index), &code));
        stream
    }

    fn map(&mut self, address: GuestAddress, size: u64) -> GuestAddress {
        let size = size.next_multiple_of(MAPPING_UNIT);
        self.steps.push(Step::Map(Range { address, size }));
        address + size
    }

    fn write(&mut self, address: GuestAddress, words: &[u32]) {
        self.steps.push(Step::Write { address, bytes: bytemuck::cast_slice(words).to_vec() });
    }

    /// Adds frames that are alike, and a check of what the last draw leaves.
    pub fn frames(&mut self, changes: Changes, draws: u32, frames: usize) {
        let (commands, address) = (changes.commands(draws), self.free);
        self.free = self.map(address, commands.bytes().len() as u64);
        self.write(address, commands.words());
        // What is shown is not the target, which so stays on the device from frame to frame.
        let scanout = Scanout {
            address: VERTICES,
            width: 1,
            height: 1,
            format: PixelFormat::Rgba8,
            swizzle: 0,
            pitch: None,
        };
        for _ in 0..frames {
            self.steps
                .extend([Step::Submit(Queue::Graphics, commands.at(address)), Step::Present(scanout, None)]);
        }
        let tolerance = Tolerance { element: Element::F32, difference: 0.25, outliers: 0.0 };
        let bytes = changes.pixel(draws - 1).to_le_bytes().to_vec();
        self.steps.push(Step::Expect(TARGET, Expected { bytes, tolerance }));
    }
}

/// Draws triangles to one pixel of 32-bit floats.
fn state() -> Commands {
    const TRIANGLES: [u32; 2] = [4, 2];
    const FLOAT_32: [u32; 2] = [4, 7];
    const EXPORT_32_R: u32 = 1;
    const FOUR_COMPONENTS: u32 = 4;
    const NORMAL_COPY: [u32; 2] = [1, 0xcc];
    let transform = PaClVteCntl(0).with_vport_x_scale_ena(true).with_vport_y_scale_ena(true);
    let group = VgtGsOnchipCntl(0).with_es_verts_per_subgrp(128).with_gs_prims_per_subgrp(128);
    let mut commands = Commands::default();
    commands
        .set(VgtPrimitiveType(TRIANGLES[0]))
        .set(VgtGsOutPrimType(TRIANGLES[1]))
        .set(VgtShaderStagesEn(0).with_primgen_en(true).with_primgen_passthru_en(true))
        .set(group.with_gs_inst_prims_in_subgrp(128))
        .set(GeMaxOutputPerSubgroup(128))
        .set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, PROGRAMS)
        .set(SpiShaderPgmRsrc1Gs(0).with_vgprs(3))
        .set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(16))
        .set(SpiShaderPosFormat(0).with_pos0_export_format(FOUR_COMPONENTS))
        .set(transform.with_vtx_w0_fmt(true))
        .set(PaClClipCntl(0).with_dx_clip_space_def(true))
        .set(PaSuScModeCntl(0))
        .set(PaClVportXscale(0).with_value(1.0))
        .set(PaClVportYscale(0).with_value(1.0))
        .set(SpiShaderPgmRsrc2Ps(0).with_user_sgpr(2))
        .set(SpiPsInputEna(0).with_persp_center_ena(true))
        .set(SpiPsInputAddr(SpiPsInputEna(0).with_persp_center_ena(true).0))
        .set(SpiPsInControl(0).with_num_interp(1))
        .set(SpiPsInputCntl(0))
        .set(SpiShaderColFormat(EXPORT_32_R))
        .set(CbShaderMask(1))
        .set(CbColorControl(0).with_mode(NORMAL_COPY[0]).with_rop3(NORMAL_COPY[1]))
        .set(CbBlendControl(0))
        .set_base::<CbColorBase, CbColorBaseExt>(0, TARGET)
        .set(CbColorInfo(0).with_format(FLOAT_32[0]).with_number_type(FLOAT_32[1]))
        .set(CbColorAttrib3(0).with_resource_type(1).with_resource_level(1).with_color_sw_mode(27));
    commands
}
