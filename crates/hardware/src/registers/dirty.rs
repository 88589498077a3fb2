//! Groups of registers whose changes are tracked together.

bitflags::bitflags! {
    /// A set of register groups. A register may be in several.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Dirty: u32 {
        /// Which colour targets are bound, and their layout.
        const COLOR_TARGETS = 1 << 0;
        /// The depth and stencil target, and its layout.
        const DEPTH_TARGET = 1 << 1;
        /// Blend equations, write masks and the logic operation.
        const BLEND = 1 << 2;
        /// The blend colour.
        const BLEND_CONSTANTS = 1 << 3;
        /// Depth, stencil and depth-bounds tests.
        const DEPTH_STENCIL = 1 << 4;
        /// Viewport transforms and depth ranges.
        const VIEWPORT = 1 << 5;
        /// Scissor and clip rectangles.
        const SCISSOR = 1 << 6;
        /// User clip planes.
        const CLIP_PLANES = 1 << 7;
        /// Culling, clipping, polygon modes, depth bias, points and lines.
        const RASTER = 1 << 8;
        /// Sample counts, positions and masks.
        const MULTISAMPLE = 1 << 9;
        /// Topology and primitive restart.
        const ASSEMBLY = 1 << 10;
        /// The programs and configuration of every stage before the rasteriser.
        const VERTEX_SHADER = 1 << 11;
        /// The pixel shader, its inputs and its export formats.
        const PIXEL_SHADER = 1 << 12;
        /// The compute shader and its workgroup.
        const COMPUTE_SHADER = 1 << 13;
        /// User data of the pixel stage.
        const USER_DATA_PS = 1 << 14;
        /// User data of the legacy vertex stage.
        const USER_DATA_VS = 1 << 15;
        /// User data of the geometry stage, which NGG programs run in.
        const USER_DATA_GS = 1 << 16;
        /// User data of the hull stage.
        const USER_DATA_HS = 1 << 17;
        /// User data of the compute stage.
        const USER_DATA_COMPUTE = 1 << 18;
        /// Streamout buffers.
        const STREAMOUT = 1 << 19;
        /// Whether samples are counted.
        const QUERY = 1 << 20;
        /// The address of the border colour table.
        const BORDER_COLOR = 1 << 21;
    }
}

impl Dirty {
    /// No group: the register is read where it is used, or no result depends on it.
    pub const NONE: Self = Self::empty();

    /// The user data of every stage.
    pub const USER_DATA: Self = Self::USER_DATA_PS
        .union(Self::USER_DATA_VS)
        .union(Self::USER_DATA_GS)
        .union(Self::USER_DATA_HS)
        .union(Self::USER_DATA_COMPUTE);
}
