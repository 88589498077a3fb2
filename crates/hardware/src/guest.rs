//! The GPUs that Puck can stand in for, and what differs between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A guest GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guest {
    /// The PlayStation 5's GPU, gfx1013.
    Ps5,
    /// Radeon RX 5700 XT, gfx1010.
    Navi10,
    /// Radeon RX 6900 XT, gfx1030.
    #[default]
    Navi21,
}

/// The revision of the graphics core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Generation {
    /// RDNA, and the PS5.
    Gfx10_1,
    /// RDNA 2.
    Gfx10_3,
}

/// The facts about one guest that its work depends on.
#[derive(Debug)]
pub struct Profile {
    /// The name that users write.
    pub name: &'static str,
    /// The revision of the graphics core.
    pub generation: Generation,
    /// GB_ADDR_CONFIG: the pipe configuration, which tiling equations depend on.
    pub gb_addr_config: u32,
    /// The number of render back ends. Each writes its own occlusion counter.
    pub render_backends: u32,
    /// The rate of the clock that timestamps read.
    pub timestamp_hz: u64,
}

impl Guest {
    /// Every guest.
    pub const ALL: [Self; 3] = [Self::Ps5, Self::Navi10, Self::Navi21];

    /// The facts about this guest.
    pub const fn profile(self) -> &'static Profile {
        const NAVI10: Profile = Profile {
            name: "navi10",
            generation: Generation::Gfx10_1,
            gb_addr_config: 0x0010_0044,
            render_backends: 16,
            timestamp_hz: 100_000_000,
        };
        match self {
            Self::Ps5 => &Profile { name: "ps5", ..NAVI10 },
            Self::Navi10 => &NAVI10,
            Self::Navi21 => &Profile {
                name: "navi21",
                generation: Generation::Gfx10_3,
                gb_addr_config: 0x0000_0444,
                ..NAVI10
            },
        }
    }
}

/// A name that is no guest's.
#[derive(Debug, thiserror::Error)]
#[error("unknown guest {0:?}: expected ps5, navi10 or navi21")]
pub struct UnknownGuest(String);

impl FromStr for Guest {
    type Err = UnknownGuest;

    fn from_str(name: &str) -> Result<Self, UnknownGuest> {
        let known = Self::ALL.into_iter().find(|guest| guest.profile().name.eq_ignore_ascii_case(name));
        known.ok_or_else(|| UnknownGuest(name.to_owned()))
    }
}

impl fmt::Display for Guest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.profile().name)
    }
}
