//! Registers by name and field.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use puck_hardware::registers::{Element, Field, Registers, elements};
use serde::Serialize;

use super::names;
use crate::Frame;

/// The register table, by address in the aperture.
pub(crate) static TABLE: LazyLock<BTreeMap<u32, Element>> =
    LazyLock::new(|| elements().map(|element| (element.offset().absolute(), element)).collect());

/// The table calls the one field of a float `value`.
pub(crate) fn is_float(field: &Field) -> bool {
    (field.name, field.low, field.high) == ("value", 0, 31)
}

pub(crate) fn value_names(element: &Element, field: &Field) -> Option<names::Names> {
    names::of_field(element.row.name, field.name)
}

/// One field of a register's value, in words.
pub(crate) fn field_text(element: &Element, field: &Field, value: u32) -> String {
    match value_names(element, field) {
        Some(names) => names::name(names, field.extract(value)),
        None if is_float(field) => format!("{:?}", f32::from_bits(value)),
        None => field.extract(value).to_string(),
    }
}

/// A register's value, or its change.
#[derive(Serialize)]
pub(crate) struct Register {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<u32>,
    pub value: u32,
    /// Those that changed; or else those that are not zero, or whose zero has a name.
    pub fields: Vec<FieldValue>,
}

#[derive(Serialize)]
pub(crate) struct FieldValue {
    pub name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    pub value: String,
}

impl Register {
    pub fn new(address: u32, old: Option<u32>, value: u32) -> Self {
        let Some(element) = TABLE.get(&address) else {
            return Self { name: format!("register {address:#x}"), old, value, fields: Vec::new() };
        };
        let tells = |field: &&Field| match old {
            Some(old) => field.extract(old) != field.extract(value),
            None => field.extract(value) != 0 || value_names(element, field).is_some(),
        };
        let fields = element.row.fields.iter().filter(tells).map(|field| FieldValue {
            name: field.name,
            old: old.map(|old| field_text(element, field, old)),
            value: field_text(element, field, value),
        });
        Self { name: element.to_string(), old, value, fields: fields.collect() }
    }

    pub fn changed(&[address, old, new]: &[u32; 3]) -> Self {
        Self::new(address, Some(old), new)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.old {
            Some(old) => write!(f, "{} {old:#010x} -> {:#010x}", self.name, self.value)?,
            None => write!(f, "{} = {:#010x}", self.name, self.value)?,
        }
        self.fields.iter().try_for_each(|FieldValue { name, old, value }| match old {
            Some(old) => write!(f, "  {name}: {old} -> {value}"),
            None => write!(f, "  {name}={value}"),
        })
    }
}

/// The registers of a frame's queues, as its draws go by.
pub(crate) struct Follower<'a> {
    frame: &'a Frame,
    followed: usize,
    written: BTreeMap<&'a str, BTreeMap<u32, u32>>,
}

impl<'a> Follower<'a> {
    pub fn new(frame: &'a Frame) -> Self {
        Self { frame, followed: 0, written: BTreeMap::new() }
    }

    /// The address and value of each register at a draw, which is not before the last one asked for.
    pub fn at(&mut self, number: usize) -> Vec<(u32, u32)> {
        for draw in &self.frame.draws[self.followed..=number] {
            let written = self.written.entry(&draw.queue).or_default();
            written.extend(draw.changes.iter().map(|&[address, _, new]| (address, new)));
        }
        self.followed = number;
        let (reset, written) =
            (Registers::new(self.frame.guest), &self.written[&*self.frame.draws[number].queue]);
        let value = |address, element: &Element| {
            written.get(address).copied().unwrap_or(reset.read(element.offset()))
        };
        TABLE.iter().map(|(address, element)| (*address, value(address, element))).collect()
    }

    /// Those of them that are not zero.
    pub fn set_at(&mut self, number: usize) -> impl Iterator<Item = Register> + use<> {
        let set = self.at(number).into_iter().filter(|&(_, value)| value != 0);
        set.map(|(address, value)| Register::new(address, None, value))
    }
}
