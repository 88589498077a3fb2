//! The keys of a scene file.

use std::fmt;
use std::path::PathBuf;

use puck_hardware::{Guest, GuestAddress};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use crate::{Element, NumberError, PixelFormat, number};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub guest: Spanned<String>,
    #[serde(default)]
    pub step: Vec<Spanned<StepTable>>,
}

/// A `[[step]]` table, which has one key.
pub(super) struct StepTable(pub Entry);

impl<'de> Deserialize<'de> for StepTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(StepVisitor)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = StepTable;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a [[step]] table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<StepTable, A::Error> {
        let entry = Entry::deserialize(MapAccessDeserializer::new(&mut table))?;
        match table.next_key::<String>()? {
            None => Ok(StepTable(entry)),
            Some(key) => {
                Err(Error::custom(format_args!("a step has one key; is a [[step]] missing before {key:?}?")))
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Entry {
    Map {
        address: Address,
        size: Number,
    },
    Unmap {
        address: Address,
        size: Number,
    },
    Write {
        address: Address,
        file: PathBuf,
        #[serde(default)]
        offset: Number,
        size: Option<Number>,
    },
    Submit {
        queue: QueueKind,
        #[serde(default)]
        index: u8,
        address: Address,
        dwords: u32,
    },
    Present {
        address: Address,
        width: u32,
        height: u32,
        format: PixelFormat,
        #[serde(default)]
        swizzle: u8,
        pitch: Option<u32>,
        file: Option<PathBuf>,
        #[serde(default)]
        offset: Number,
        size: Option<Number>,
        #[serde(default)]
        tolerance: f64,
        #[serde(default)]
        outliers: f64,
    },
    Expect {
        address: Address,
        file: PathBuf,
        #[serde(default)]
        offset: Number,
        size: Option<Number>,
        #[serde(default)]
        element: Element,
        #[serde(default)]
        tolerance: f64,
        #[serde(default)]
        outliers: f64,
    },
    State {
        queue: QueueKind,
        #[serde(default)]
        index: u8,
        values: Vec<(u32, u32)>,
    },
    Protect {
        address: Address,
        size: Number,
        writable: bool,
    },
    Alias {
        address: Address,
        size: Number,
        source: Address,
    },
    Reset {
        queue: QueueKind,
        #[serde(default)]
        index: u8,
    },
    Hook {
        opcode: u8,
        hooked: bool,
    },
    Replace {
        queue: QueueKind,
        #[serde(default)]
        index: u8,
        address: Address,
        dwords: u32,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum QueueKind {
    Graphics,
    Compute,
}

/// A TOML integer, or a string that holds one: TOML's own integers end at 2^63.
#[derive(Clone, Copy, Default)]
pub(super) struct Number(pub u64);

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Number")]
pub(super) struct Address(pub GuestAddress);

impl TryFrom<Number> for Address {
    type Error = NumberError;

    fn try_from(value: Number) -> Result<Self, NumberError> {
        number::address(value.0).map(Self)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberVisitor)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an unsigned 64-bit integer, or a string that holds one")
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Number, E> {
        Ok(Number(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Number, E> {
        u64::try_from(value).map(Number).map_err(|_| E::custom(NumberError::Syntax(value.to_string())))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Number, E> {
        number::parse_number(text).map(Number).map_err(E::custom)
    }
}

impl Document {
    pub fn guest(&self) -> Result<Guest, String> {
        self.guest.get_ref().parse::<Guest>().map_err(|error| error.to_string())
    }
}
