//! The register state that a translation depends on.
//!
//! A [`State`] holds only what changes the generated code, so it is a cache key as it stands.

mod compute;
mod geometry;
mod group;
mod pixel;
mod upstream;

use puck_hardware::GuestAddress;
use puck_hardware::registers::{Registers, UserData};
use serde::{Deserialize, Serialize};

pub use compute::Compute;
pub use geometry::{Assist, Geometry, Linkage, Primitive};
pub(crate) use geometry::{Front, Legacy, Outputs};
pub(crate) use group::{Group, Source};
pub use pixel::Pixel;
pub(crate) use pixel::{Attribute, Target};
pub use upstream::{Emitter, Hull};

/// The program that one stage runs, and how the hardware starts it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shader {
    /// The first instruction.
    pub address: GuestAddress,
    /// Everything else.
    pub state: State,
}

/// How the hardware starts a shader, and what it does with the results.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct State {
    /// A wave has 64 lanes rather than 32.
    pub wave64: bool,
    pub(crate) user_sgprs: u8,
    /// A bit for each of them that the module loads itself, since only the GPU knows it.
    pub(crate) late_sgprs: u32,
    /// One less than the blocks of vector registers that a wave is given.
    pub(crate) vgpr_blocks: u8,
    /// In a wave64, more of them follow, which its two halves share.
    pub(crate) shares_vgprs: bool,
    /// The first value of the MODE register.
    pub(crate) mode: u32,
    /// The scratch memory of one wave, in KiB.
    pub(crate) scratch: u16,
    /// What is particular to the stage.
    pub stage: Stage,
}

/// The hardware stages.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// A compute shader.
    Compute(Compute),
    /// A hull shader, with the vertex shader before it.
    Hull(Hull),
    /// A legacy geometry shader, with the shader before it.
    Emitter(Emitter),
    /// An NGG primitive shader or a legacy vertex shader.
    Geometry(Geometry),
    /// A pixel shader.
    Pixel(Pixel),
}

impl Stage {
    /// What each stage is called in files, reports and debug names.
    pub const NAMES: [&str; 5] = ["compute", "hull", "geometry", "vertex", "pixel"];

    /// This one's entry of [`Self::NAMES`].
    pub fn name(&self) -> &'static str {
        Self::NAMES[match self {
            Self::Compute(_) => 0,
            Self::Hull(_) => 1,
            Self::Emitter(_) => 2,
            Self::Geometry(_) => 3,
            Self::Pixel(_) => 4,
        }]
    }
}

impl Shader {
    /// The stage and the address, as in `pixel-000100020000`.
    pub fn name(&self) -> String {
        format!("{}-{:012x}", self.state.stage.name(), self.address.get())
    }

    /// The variant that loads its [late](Registers::late) user data from
    /// [`Supplied::LateRegister`](crate::Supplied::LateRegister), if it has any.
    pub fn with_late_user_data(&self, registers: &Registers) -> Option<Self> {
        let bank = match &self.state.stage {
            Stage::Compute(_) => UserData::Compute,
            Stage::Pixel(_) => UserData::Ps,
            Stage::Hull(_) => UserData::Hs,
            Stage::Geometry(Geometry { front: Front::Legacy(_), .. }) => UserData::Vs,
            _ => UserData::Gs,
        };
        let late_sgprs = registers.late_user_data(bank) & ((1u64 << self.state.user_sgprs) - 1) as u32;
        (late_sgprs != 0)
            .then(|| Self { address: self.address, state: State { late_sgprs, ..self.state.clone() } })
    }
}

impl State {
    pub(crate) fn wave_size(&self) -> u32 {
        wave_size(!self.wave64)
    }

    pub(crate) fn vgprs(&self) -> usize {
        ((usize::from(self.vgpr_blocks) + 1) * if self.wave64 { 4 } else { 8 }).min(256)
    }

    pub(crate) fn is_shared_vgpr(&self, register: u8) -> bool {
        self.shares_vgprs && self.wave64 && usize::from(register) >= self.vgprs()
    }

    /// The most memory of one kind that a host invocation keeps to itself.
    pub(crate) fn private_bytes(&self) -> u32 {
        let lds = if let Stage::Pixel(pixel) = &self.stage { pixel.lds_bytes } else { 0 };
        lds.max(self.scratch_bytes_per_lane())
    }

    pub(crate) fn scratch_bytes_per_lane(&self) -> u32 {
        u32::from(self.scratch) * 1024 / self.wave_size()
    }
}

fn wave_size(wave32: bool) -> u32 {
    if wave32 { 32 } else { 64 }
}

/// LDS is allocated in blocks of 128 dwords, up to the 64 KiB that a workgroup can address.
fn lds_bytes(blocks: u32) -> u32 {
    (blocks * 512).min(0x1_0000)
}

fn user_sgprs(count: u32, msb: bool) -> u8 {
    if msb { 32 } else { count as u8 }
}

fn scratch(enabled: bool, size: u32) -> u16 {
    if enabled { size as u16 } else { 0 }
}

/// The single bits of the MODE register.
pub(crate) mod mode {
    /// The clamp modifier turns NaN into 0.
    pub const DX10_CLAMP: u32 = 8;
    /// Signalling NaNs count, and there is no output multiplier.
    pub const IEEE: u32 = 9;
    /// A half that overflows becomes the largest one.
    pub const FP16_OVFL: u32 = 23;
}

/// The MODE register, from the first resource register of any stage.
macro_rules! first_mode {
    ($first:ident) => {
        $first.float_mode()
            | u32::from($first.dx10_clamp()) << super::mode::DX10_CLAMP
            | u32::from($first.ieee_mode()) << super::mode::IEEE
            | u32::from($first.fp16_ovfl()) << super::mode::FP16_OVFL
    };
}
use first_mode;

/// The [`State`] of a stage before the rasteriser. Their two resource registers have the same fields.
macro_rules! stage_state {
    ($registers:ident, $first:ty, $second:ty, $wave32:expr, $stage:expr) => {{
        let (first, second) = ($registers.get::<$first>(), $registers.get::<$second>());
        super::State {
            wave64: !$wave32,
            user_sgprs: super::user_sgprs(second.user_sgpr(), second.user_sgpr_msb()),
            late_sgprs: 0,
            vgpr_blocks: first.vgprs() as u8,
            shares_vgprs: second.shared_vgpr_cnt() != 0,
            mode: super::first_mode!(first),
            scratch: super::scratch(second.scratch_en(), $registers.get::<SpiTmpringSize>().wavesize()),
            stage: $stage,
        }
    }};
}
use stage_state;
