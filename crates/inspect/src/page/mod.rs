//! A frame as one web page that needs nothing else.
//!
//! All data is compressed and in base64, so no text of the guest's is ever parsed as HTML. The page's index is
//! inflated when it opens, and the other chunks when they are looked at.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use puck_hardware::registers::Registers;
use serde::Serialize;
use serde_json::{Value, json};

use crate::decode::packets::Decoded;
use crate::decode::registers::{TABLE, is_float, value_names};
use crate::diff::Difference;
use crate::frame::{Binding, Frame};
use crate::store::{Blob, Store};

const SCRIPTS: [&str; 6] = [
    include_str!("data.js"),
    include_str!("texels.js"),
    include_str!("list.js"),
    include_str!("viewer.js"),
    include_str!("panels.js"),
    include_str!("main.js"),
];

fn put(store: &mut Store, value: &impl Serialize) -> io::Result<Blob> {
    Ok(store.put(&serde_json::to_vec(value)?))
}

/// Each register's address, name, first value and fields. A field has its name, its bits and what its values are.
fn register_table(frame: &Frame) -> Value {
    let reset = Registers::new(frame.guest);
    let rows = TABLE.iter().map(|(address, element)| {
        let fields = element.row.fields.iter().map(|field| {
            let values = value_names(element, field).map_or(json!(is_float(field)), |names| json!(names));
            json!([field.name, field.low, field.high, values])
        });
        json!([address, element.to_string(), reset.read(element.offset()), fields.collect::<Value>()])
    });
    rows.collect()
}

/// What the page needs of a draw only while it shows it.
#[derive(Serialize)]
struct Details<'a> {
    /// The address, the name and the lines of each packet before it.
    packets: Vec<(String, String, Vec<String>)>,
    outputs: &'a [Binding],
    inputs: &'a [Binding],
}

fn details(frame: &Frame, number: usize) -> Details<'_> {
    let packets = frame.packets_before(number).iter().map(Decoded::new);
    let packets = packets.map(|it| (it.address.clone(), it.name.clone(), it.lines())).collect();
    let (outputs, inputs) =
        frame.draws.get(number).map_or((&[][..], &[][..]), |it| (&it.outputs, &it.inputs));
    Details { packets, outputs, inputs }
}

/// A draw in the index.
fn row(frame: &Frame, number: usize, details: Blob) -> Value {
    let draw = &frame.draws[number];
    let changed: Option<usize> =
        draw.outputs.iter().try_fold(0, |sum, it| frame.changed(it)?.checked_add(sum));
    json!({
        "dispatch": draw.is_dispatch,
        "summary": draw.summary,
        "address": draw.address,
        "queue": draw.queue,
        "pass": draw.pass,
        "region": draw.region,
        "changes": draw.changes.as_flattened(),
        "state": draw.state,
        "shaders": draw.shaders,
        "time": draw.nanoseconds,
        "refusals": draw.refusals,
        "faults": draw.faults,
        "changed": changed,
        "details": details,
    })
}

fn difference_data(store: &mut Store, difference: &Difference) -> Value {
    let mut value = json!(difference);
    if let Some(pictures) = &difference.pictures {
        value["pictures"]["shown"] = json!(pictures.shown);
        value["pictures"]["bytes"] = json!(pictures.bytes.each_ref().map(|bytes| store.put(bytes)));
        value["pictures"]["distances"] = json!(store.put(&pictures.distances));
    }
    value
}

/// Writes the page of a frame. With a `difference`, it opens there.
pub fn write(
    out: &mut dyn Write,
    mut frame: Frame,
    title: &str,
    difference: Option<&Difference>,
) -> io::Result<()> {
    let mut store = std::mem::take(&mut frame.store);
    let details: Vec<Blob> = (0..=frame.draws.len())
        .map(|number| put(&mut store, &details(&frame, number)))
        .collect::<io::Result<_>>()?;
    let mut index = json!({
        "title": title,
        "number": frame.number,
        "guest": frame.guest,
        "device": frame.device,
        "rest": details.last(),
        "unlisted": frame.unlisted,
        "passes": frame.passes,
        "regions": frame.regions,
        "groups": frame.groups,
        "shaders": frame.shaders,
        "pictures": frame.pictures,
        "screen": frame.screen,
        "refusals": frame.refusals,
        "faults": frame.faults,
        "failures": frame.failures,
    });
    index["draws"] = (0..frame.draws.len()).map(|number| row(&frame, number, details[number])).collect();
    index["registers"] = register_table(&frame);
    index["difference"] = json!(difference.map(|difference| difference_data(&mut store, difference)));
    store.close();
    let index = serde_json::to_string(&put(&mut store, &index)?)?;
    store.close();

    let (style, body) = (include_str!("page.css"), include_str!("page.html"));
    writeln!(out, "{}", body.replace("/* style */", style))?;
    for chunk in &store.chunks {
        writeln!(out, "<script type=\"application/zlib\">{}</script>", BASE64_STANDARD.encode(chunk))?;
    }
    writeln!(out, "<script>\n\"use strict\";\nconst INDEX = {index};\n{}</script>", SCRIPTS.concat())
}
