//! A frame as JSON.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::{Serializer, Value, json};

use crate::Selection;
use crate::decode::packets::Decoded;
use crate::decode::registers::{Follower, Register};
use crate::escape::is_active;
use crate::frame::{Binding, Frame};

/// JSON itself escapes only the first 32 controls, and it is often printed.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        for piece in fragment.split_inclusive(is_active) {
            let text = piece.trim_end_matches(is_active);
            out.write_all(text.as_bytes())?;
            piece[text.len()..].chars().try_for_each(|active| write!(out, "\\u{:04x}", u32::from(active)))?;
        }
        Ok(())
    }
}

/// Writes a value on one line, with nothing in it that a terminal acts on.
pub fn write_value(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Inert))?)
}

fn packets(frame: &Frame, number: usize) -> Vec<Decoded> {
    frame.packets_before(number).iter().map(Decoded::new).collect()
}

fn draw(frame: &Frame, number: usize, selection: &Selection, registers: &mut Follower<'_>) -> Value {
    let draw = &frame.draws[number];
    let shaders = draw.shaders.iter().map(|&shader| &frame.shaders[shader]);
    let mut value = json!({
        "number": number,
        "kind": draw.noun(),
        "summary": draw.summary,
        "address": draw.address.to_string(),
        "queue": draw.queue,
        "pass": draw.pass,
        "markers": frame.regions[draw.region],
        "nanoseconds": draw.nanoseconds,
        "shaders": shaders.map(|it| json!({ "name": it.name, "form": it.form })).collect::<Value>(),
        "changes": draw.changes.iter().map(Register::changed).collect::<Vec<_>>(),
        "refusals": draw.refusals,
        "faults": draw.faults,
    });
    if selection.packets {
        value["packets"] = json!(packets(frame, number));
    }
    if selection.state {
        let binding = |it: &Binding| {
            let fields = it.fields.map(|group| &frame.groups[group].rows);
            json!({ "name": it.name, "description": it.description, "fields": fields })
        };
        value["outputs"] = draw.outputs.iter().map(binding).collect();
        value["inputs"] = draw.inputs.iter().map(binding).collect();
        value["state"] = draw.state.iter().map(|&group| json!(frame.groups[group])).collect();
        value["registers"] = registers.set_at(number).map(|register| json!(register)).collect();
    }
    value
}

/// Writes a frame as an object, with a line for each draw.
pub fn write(out: &mut dyn Write, frame: &Frame, selection: &Selection) -> io::Result<()> {
    let (mut registers, count) = (Follower::new(frame), frame.draws.len());
    let has_rest = selection.packets && selection.draws.contains(&count);
    let keys = [
        ("number", json!(frame.number)),
        ("guest", json!(frame.guest)),
        ("device", json!(frame.device)),
        ("passes", json!(frame.passes)),
        ("refusals", json!(frame.refusals)),
        ("faults", json!(frame.faults)),
        ("failures", json!(frame.failures)),
        ("unlisted", json!({ "draws": frame.unlisted[0], "packets": frame.unlisted[1] })),
        ("last_packets", json!(has_rest.then(|| packets(frame, count)))),
    ];
    write!(out, "{{")?;
    for (key, value) in keys {
        write!(out, "\"{key}\":")?;
        write_value(out, &value)?;
        write!(out, ",")?;
    }
    write!(out, "\"draws\":[")?;
    for (index, number) in (0..count).filter(|number| selection.draws.contains(number)).enumerate() {
        writeln!(out, "{}", if index == 0 { "" } else { "," })?;
        write_value(out, &draw(frame, number, selection, &mut registers))?;
    }
    write!(out, "]}}")
}
