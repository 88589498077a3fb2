//! Surfaces in guest memory: binding them, filling them and checking them.

use std::fmt::Debug;

use bytemuck::Pod;
use puck_hardware::GuestAddress;
use puck_hardware::format::Format;
use puck_hardware::registers::*;
use puck_hardware::surface::{Layout, Surface};

use crate::buffer::IN_ORDER;
use crate::{Buffer, Machine, SIZE};

/// The swizzle modes 64KB_Z_X and 64KB_R_X.
const DEPTH_MODE: u32 = 24;
const COLOR_MODE: u32 = 27;

/// A format, by the numbers that descriptors and the colour block give it.
#[derive(Clone, Copy, Debug)]
pub struct TexelFormat {
    /// The FORMAT of a descriptor.
    pub unified: u32,
    /// The FORMAT of CB_COLOR_INFO.
    pub color: u32,
    /// The NUMBER_TYPE of CB_COLOR_INFO.
    pub number_type: u32,
}

#[allow(missing_docs, reason = "the names say it")]
impl TexelFormat {
    pub const R8_UINT: Self = Self { unified: 5, color: 1, number_type: 4 };
    pub const R32_UINT: Self = Self { unified: 20, color: 4, number_type: 4 };
    pub const R32_FLOAT: Self = Self { unified: 22, color: 4, number_type: 7 };
    pub const RGBA8_UNORM: Self = Self { unified: 56, color: 10, number_type: 0 };
    pub const RGBA16_UINT: Self = Self { unified: 69, color: 12, number_type: 4 };
    pub const RGBA32_FLOAT: Self = Self { unified: 77, color: 14, number_type: 7 };
}

/// What a surface of one mip level looks like.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Shape {
    pub format: TexelFormat,
    pub width: u32,
    pub height: u32,
    pub layers: u32,
    pub samples: u32,
    pub swizzle: u32,
}

impl Shape {
    /// The usual target: four floats a pixel.
    pub const COLOR: Self = Self {
        format: TexelFormat::RGBA32_FLOAT,
        width: SIZE,
        height: SIZE,
        layers: 1,
        samples: 1,
        swizzle: COLOR_MODE,
    };
    /// A depth target to go with it.
    pub const DEPTH: Self = Self { format: TexelFormat::R32_FLOAT, swizzle: DEPTH_MODE, ..Self::COLOR };
    /// A stencil target to go with it.
    pub const STENCIL: Self = Self { format: TexelFormat::R8_UINT, ..Self::DEPTH };
}

/// A place in an image.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Texel {
    pub x: u32,
    pub y: u32,
    pub layer: u32,
    pub sample: u32,
}

/// A surface and its memory.
#[derive(Clone, Debug)]
pub struct Image {
    /// What it looks like.
    pub shape: Shape,
    /// Its bytes.
    pub memory: Buffer,
    layout: Layout,
}

impl Image {
    /// A descriptor of the whole image.
    pub fn descriptor(&self) -> [u32; 8] {
        let Shape { format, width, height, layers, samples, swizzle } = self.shape;
        let kind = match (layers > 1, samples > 1) {
            (false, false) => 9,
            (true, false) => 13,
            (false, true) => 14,
            (true, true) => 15,
        };
        let base = self.memory.address.get() >> 8;
        [
            base as u32,
            (base >> 32) as u32 | format.unified << 20 | (width - 1) << 30,
            (width - 1) >> 2 | (height - 1) << 14 | 1 << 31,
            IN_ORDER | samples.ilog2() << 16 | swizzle << 20 | kind << 28,
            layers - 1,
            samples.ilog2() << 4,
            0,
            0,
        ]
    }

    /// Where a texel of the first layer is.
    pub fn address_of(&self, x: u32, y: u32) -> GuestAddress {
        GuestAddress::new(self.layout.address(0, [x, y, 0, 0]))
    }

    /// Each texel, row by row, with the offset of its bytes.
    fn texels(&self) -> impl Iterator<Item = (Texel, usize)> {
        let Shape { width, height, layers, samples, .. } = self.shape;
        (0..layers * height * width * samples).map(move |index| {
            let (sample, pixel) = (index % samples, index / samples);
            let (x, y, layer) = (pixel % width, pixel / width % height, pixel / width / height);
            let offset = self.layout.address(0, [x, y, layer, sample]) - self.memory.address.get();
            (Texel { x, y, layer, sample }, offset as usize)
        })
    }
}

impl Machine {
    /// Maps an image of zeros.
    pub fn image(&mut self, shape: Shape) -> Image {
        let size = self.image_at(GuestAddress::new(0), shape).memory.size;
        let address = self.allocate(size.into());
        self.image_at(address, shape)
    }

    /// An image in memory that is mapped already.
    pub fn image_at(&self, address: GuestAddress, shape: Shape) -> Image {
        let format = Format::from_code(shape.format.unified).unwrap();
        let [width, height] = [shape.width / format.block()[0], shape.height / format.block()[1]];
        let plane = Surface::plane(address, shape.swizzle, format.bytes(), width, height);
        let layout =
            Surface { slices: shape.layers, samples: shape.samples, ..plane }.layout(self.guest).unwrap();
        let size = layout.whole(shape.layers).end - address.get();
        Image { shape, memory: Buffer { address, size: size as u32 }, layout }
    }

    /// Maps an image, and draws to it as the only colour target, with 32-bit exports.
    pub fn color_target(&mut self, shape: Shape) -> Image {
        const EXPORT_32_ABGR: u32 = 9;
        let image = self.image(shape);
        self.bind_color(0, &image).set(CbShaderMask(0xf)).set(SpiShaderColFormat(EXPORT_32_ABGR));
        image
    }

    /// Binds colour target `index`, and fits the viewport and the sample count to it.
    pub fn bind_color(&mut self, index: usize, image: &Image) -> &mut Self {
        let Shape { format, width, height, layers, samples, swizzle } = image.shape;
        let layout =
            CbColorAttrib3(0).with_resource_type(1).with_resource_level(1).with_color_sw_mode(swizzle);
        self.set_base::<CbColorBase, CbColorBaseExt>(index, image.memory.address)
            .set_at(index, CbColorInfo(0).with_format(format.color).with_number_type(format.number_type))
            .set_at(index, CbColorView(0).with_slice_max(layers - 1))
            .set_at(
                index,
                CbColorAttrib(0).with_num_samples(samples.ilog2()).with_num_fragments(samples.ilog2()),
            )
            .set_at(index, CbColorAttrib2(0).with_mip0_width(width - 1).with_mip0_height(height - 1))
            .set_at(index, layout.with_mip0_depth(layers - 1));
        self.fit(image.shape)
    }

    /// Maps a depth image that holds `depth`, and binds it.
    pub fn depth_target(&mut self, shape: Shape, depth: f32) -> Image {
        const Z_32_FLOAT: u32 = 3;
        let image = self.image(shape);
        self.paint(&image, |_| depth);
        self.set_base::<DbZReadBase, DbZReadBaseHi>(0, image.memory.address)
            .set_base::<DbZWriteBase, DbZWriteBaseHi>(0, image.memory.address)
            .set(
                DbZInfo(0)
                    .with_format(Z_32_FLOAT)
                    .with_sw_mode(shape.swizzle)
                    .with_num_samples(shape.samples.ilog2()),
            )
            .set(DbDepthView(0).with_slice_max(shape.layers - 1))
            .set(DbDepthSizeXy(0).with_x_max(shape.width - 1).with_y_max(shape.height - 1));
        self.fit(shape);
        image
    }

    /// Maps a stencil image of zeros, and binds it beside the depth target.
    pub fn stencil_target(&mut self, shape: Shape) -> Image {
        let image = self.image(shape);
        self.set_base::<DbStencilReadBase, DbStencilReadBaseHi>(0, image.memory.address)
            .set_base::<DbStencilWriteBase, DbStencilWriteBaseHi>(0, image.memory.address)
            .set(DbStencilInfo(0).with_format(true).with_sw_mode(shape.swizzle));
        image
    }

    fn fit(&mut self, shape: Shape) -> &mut Self {
        /// Direct3D's four positions, which are Vulkan's too.
        const FOUR_SAMPLES: u32 = 0x622a_e6ae;
        let (log2, positions) = (shape.samples.ilog2(), if shape.samples == 4 { FOUR_SAMPLES } else { 0 });
        self.viewport(shape.width, shape.height)
            .set(PaScModeCntl0(0).with_msaa_enable(log2 > 0))
            .set(PaScAaConfig(0).with_msaa_num_samples(log2).with_msaa_exposed_samples(log2))
            .set(DbEqaa(0).with_max_anchor_samples(log2).with_mask_export_num_samples(log2))
            .set(PaScAaSampleLocsPixelX0Y0(positions))
            .set(PaScAaSampleLocsPixelX1Y0(positions))
            .set(PaScAaSampleLocsPixelX0Y1(positions))
            .set(PaScAaSampleLocsPixelX1Y1(positions));
        self
    }

    /// Writes every texel with the CPU.
    pub fn paint<T: Pod>(&self, image: &Image, value: impl Fn(Texel) -> T) {
        let mut bytes = vec![0; image.memory.size as usize];
        for (texel, offset) in image.texels() {
            bytes[offset..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value(texel)));
        }
        self.gpu.write(image.memory.address, &bytes).unwrap();
    }

    /// Reads every texel with the CPU, row by row.
    pub fn texels<T: Pod>(&self, image: &Image) -> Vec<(Texel, T)> {
        let bytes = self.read::<u8>(image.memory);
        let value = |offset: usize| bytemuck::pod_read_unaligned(&bytes[offset..][..size_of::<T>()]);
        image.texels().map(|(texel, offset)| (texel, value(offset))).collect()
    }

    /// Asserts the value of every texel.
    #[track_caller]
    pub fn expect<T: Pod + PartialEq + Debug>(&self, image: &Image, expected: impl Fn(Texel) -> T) {
        for (texel, found) in self.texels::<T>(image) {
            assert_eq!(found, expected(texel), "at {texel:?}");
        }
    }

    /// Asserts the floats of every texel, to within what interpolation may lose.
    #[track_caller]
    pub fn expect_near<const N: usize>(&self, image: &Image, expected: impl Fn(Texel) -> [f32; N])
    where
        [f32; N]: Pod,
    {
        for (texel, found) in self.texels::<[f32; N]>(image) {
            let expected = expected(texel);
            let is_near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4);
            assert!(is_near, "at {texel:?}: found {found:?}, expected {expected:?}");
        }
    }

    /// Runs the stream, and asserts the [picture](Self::picture) of the usual target. Rows and their ends that
    /// are left out are empty.
    #[track_caller]
    pub fn expect_rows(&mut self, image: &Image, rows: &[impl AsRef<str>]) {
        self.run();
        let rows = rows.iter().map(AsRef::as_ref).chain([""; 8]).take(8);
        assert_eq!(self.picture(image), rows.map(|row| format!("{row:.<8}")).collect::<Vec<_>>().join(" "));
    }

    /// The first float of each texel as a digit, with a dot for zero and a space between rows.
    pub fn picture(&self, image: &Image) -> String {
        let symbols = self.texels::<f32>(image).into_iter().map(|(_, value)| match value {
            0.0 => '.',
            _ if value.fract() == 0.0 => char::from_digit(value as u32, 10).unwrap_or('?'),
            _ => '?',
        });
        let symbols: Vec<char> = symbols.collect();
        let rows = symbols.chunks((image.shape.width * image.shape.samples) as usize);
        rows.map(String::from_iter).collect::<Vec<_>>().join(" ")
    }
}
