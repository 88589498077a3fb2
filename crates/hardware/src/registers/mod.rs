//! The register table, and the register file that it describes.
//!
//! Each register is a type, named as AMD names it but in CamelCase, with a method per field. An array
//! drops its number: `CB_COLOR3_INFO` is `registers.at::<CbColorInfo>(3)`.

mod color;
mod compute;
mod depth;
mod dirty;
mod fingerprint;
mod geometry;
mod lanes;
mod late;
mod offset;
mod raster;
mod shader;
mod table;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use color::*;
pub use compute::*;
pub use depth::*;
pub use dirty::Dirty;
pub use fingerprint::Fingerprints;
pub use geometry::*;
pub use offset::{RegisterOffset, Space};
pub use raster::*;
pub use shader::*;
pub use table::{Element, Field, Row, elements};

use crate::{Guest, GuestAddress};

const SLOTS: usize = RegisterOffset::COUNT;

static GROUPS: LazyLock<Box<[Dirty; SLOTS]>> = LazyLock::new(|| per_slot(|it| it.row.dirty));
static RESET: LazyLock<Box<[u32; SLOTS]>> = LazyLock::new(|| per_slot(|it| it.row.reset));

fn per_slot<T: Copy + Default>(column: impl Fn(Element) -> T) -> Box<[T; SLOTS]> {
    let mut slots = vec![T::default(); SLOTS];
    for element in elements() {
        slots[element.offset().slot()] = column(element);
    }
    slots.try_into().ok().expect("the vector has that length")
}

/// The value of one register of the table.
pub trait Register: Copy {
    /// The register's row.
    const ROW: Row;
    /// Wraps a raw value.
    fn from_raw(value: u32) -> Self;
    /// The raw value.
    fn raw(self) -> u32;
}

/// A hardware stage's bank of user data, which its waves find in SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum UserData {
    /// The pixel stage.
    Ps,
    /// The legacy vertex stage.
    Vs,
    /// The merged export and geometry stage, which NGG programs run in.
    Gs,
    /// The merged local and hull stage.
    Hs,
    /// The compute stage.
    Compute,
}

impl UserData {
    /// The bank's row: its offset, size and dirty group.
    #[inline]
    pub const fn row(self) -> &'static Row {
        match self {
            Self::Ps => &SpiShaderUserDataPs::ROW,
            Self::Vs => &SpiShaderUserDataVs::ROW,
            Self::Gs => &SpiShaderUserDataGs::ROW,
            Self::Hs => &SpiShaderUserDataHs::ROW,
            Self::Compute => &ComputeUserData::ROW,
        }
    }
}

/// The registers of one queue, and which groups of them changed.
#[derive(Clone)]
pub struct Registers {
    guest: Guest,
    values: Box<[u32; SLOTS]>,
    groups: &'static [Dirty; SLOTS],
    dirty: Dirty,
    weights: &'static [u128; SLOTS],
    fingerprints: Fingerprints,
    /// The registers whose value is not in `values`.
    late: Vec<RegisterOffset>,
    /// Tells this queue's registers from those of the others.
    pub owner: u16,
}

impl Registers {
    /// The state that a queue of `guest` starts in, with every group dirty.
    pub fn new(guest: Guest) -> Self {
        let mut registers = Self {
            guest,
            values: RESET.clone(),
            groups: &GROUPS,
            dirty: Dirty::all(),
            weights: &fingerprint::WEIGHTS,
            fingerprints: Fingerprints::default(),
            late: Vec::new(),
            owner: 0,
        };
        registers.apply_guest_defaults();
        registers
    }

    /// The guest whose registers these are.
    pub fn guest(&self) -> Guest {
        self.guest
    }

    /// Returns the context registers to their first values, as CLEAR_STATE does.
    pub fn clear_context(&mut self) {
        let reset = &**RESET;
        Space::Context.offsets().for_each(|offset| self.write(offset, reset[offset.slot()]));
        self.apply_guest_defaults();
        self.dirty = Dirty::all();
    }

    /// The console's system software sets these before a title's first packet runs.
    fn apply_guest_defaults(&mut self) {
        if self.guest == Guest::Ps5 {
            self.set(CbColorControl(0x00cc_0010));
            self.set(CbBlendControl(0x2001_0001));
            self.set(PaClVteCntl(0x43f));
            self.set(PaClClipCntl(0));
            self.set(PaScModeCntl0(0).with_vport_scissor_enable(true));
            self.set(PaSuLineCntl(0).with_width(8));
        }
    }

    /// Reads a register.
    #[inline]
    pub fn get<R: Register>(&self) -> R {
        self.at(0)
    }

    /// Reads an element of a register array. Panics if the array has no such element.
    #[inline]
    pub fn at<R: Register>(&self, index: usize) -> R {
        R::from_raw(self.read(R::ROW.element(index)))
    }

    /// The address in element `index` of a pair of base registers.
    #[inline]
    pub fn base<Low: Register, High: Register>(&self, index: usize) -> GuestAddress {
        GuestAddress::from_base(self.at::<Low>(index).raw(), self.at::<High>(index).raw())
    }

    /// A stage's whole bank of user data.
    #[inline]
    pub fn user_data(&self, bank: UserData) -> &[u32] {
        let row = bank.row();
        &self.values[row.offset.slot()..][..row.count]
    }

    /// Reads a register by offset.
    #[inline]
    pub fn read(&self, offset: RegisterOffset) -> u32 {
        self.values[offset.slot()]
    }

    /// Writes a register.
    #[inline]
    pub fn set<R: Register>(&mut self, value: R) {
        self.set_at(0, value);
    }

    /// Writes an element of a register array. Panics if the array has no such element.
    #[inline]
    pub fn set_at<R: Register>(&mut self, index: usize, value: R) {
        self.write(R::ROW.element(index), value.raw());
    }

    /// Writes a register by offset. Its groups become dirty only if the value changes.
    #[inline]
    pub fn write(&mut self, offset: RegisterOffset, value: u32) {
        if !self.late.is_empty() {
            self.forget_late(offset);
        }
        let slot = offset.slot();
        let old = std::mem::replace(&mut self.values[slot], value);
        if old != value {
            self.dirty |= self.groups[slot];
            self.fingerprints.follow(self.groups[slot], self.weights[slot], old, value);
        }
    }

    /// Writes registers from `first` on in one go, if they lie in one bank of user data. Returns whether so.
    #[inline(always)]
    pub fn write_user_data(&mut self, first: RegisterOffset, values: &[u32]) -> bool {
        let holds =
            |bank: UserData| bank.position(first).is_some_and(|at| at + values.len() <= bank.row().count);
        let is_written = self.late.is_empty() && UserData::ALL.into_iter().any(holds);
        if is_written {
            self.values[first.slot()..][..values.len()].copy_from_slice(values);
            self.dirty |= self.groups[first.slot()];
        }
        is_written
    }

    /// Every register, at its [slot](RegisterOffset::slot).
    #[inline]
    pub fn flat(&self) -> &[u32; SLOTS] {
        &self.values
    }

    /// What stands for the values of the graphics state.
    #[inline]
    pub fn fingerprints(&self) -> Fingerprints {
        self.fingerprints
    }

    /// The registers that differ from reset, by their addresses in the aperture, with their values.
    pub fn changed(&self) -> impl Iterator<Item = (u32, u32)> {
        let (reset, all) = (Self::new(self.guest()), Space::ALL.into_iter().flat_map(Space::offsets));
        all.filter(move |&at| self.read(at) != reset.read(at)).map(|at| (at.absolute(), self.read(at)))
    }

    /// The groups that changed since they were last taken.
    #[inline]
    pub fn dirty(&self) -> Dirty {
        self.dirty
    }

    /// Returns which of `groups` changed, and marks them clean.
    #[inline]
    pub fn take_dirty(&mut self, groups: Dirty) -> Dirty {
        let taken = self.dirty & groups;
        self.dirty -= groups;
        taken
    }

    /// Marks groups dirty, for a reader that has lost what it derived from them.
    #[inline]
    pub fn mark_dirty(&mut self, groups: Dirty) {
        self.dirty |= groups;
    }
}
