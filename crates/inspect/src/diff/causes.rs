//! What differs around a draw, other than its result.

use serde::Serialize;

use crate::decode::registers::{Follower, Register};
use crate::frame::{Binding, Frame};

#[derive(Serialize)]
pub(super) struct Cause {
    pub what: String,
    pub first: String,
    pub second: String,
}

fn contents(frame: &Frame, input: &Binding) -> Option<String> {
    let hash =
        input.shown.map(|shown| frame.version(&shown).hash as u32).or(input.start.map(|(_, hash)| hash));
    hash.map(|hash| format!("hash {hash:08x}"))
}

/// Everything about a draw but its registers, as names and values.
fn facts(frame: &Frame, number: usize) -> Vec<(String, String)> {
    let draw = &frame.draws[number];
    let mut facts = vec![("the packet".to_owned(), draw.summary.clone())];
    facts.extend(draw.refusals.iter().map(|it| ("refusals".to_owned(), it.cause.clone())));
    facts.extend(draw.faults.iter().map(|it| ("faults".to_owned(), it.cause.clone())));
    for group in draw.state.iter().map(|&group| &frame.groups[group]) {
        let told = group.rows.iter().filter(|row| !row.host.is_empty());
        facts.extend(told.map(|row| (format!("the host's {} {}", group.name, row.name), row.host.clone())));
    }
    for shader in draw.shaders.iter().map(|&shader| &frame.shaders[shader]) {
        facts.push((format!("the {} shader's code", shader.stage), format!("hash {:08x}", shader.hash)));
        facts.push((format!("the {} shader's translation", shader.stage), shader.form.clone()));
    }
    for binding in draw.outputs.iter().chain(&draw.inputs) {
        facts.push((binding.name.clone(), binding.description.clone()));
        let fields = binding.fields.iter().flat_map(|&group| &frame.groups[group].rows);
        facts.extend(fields.map(|row| (format!("the {} of {}", row.name, binding.name), row.guest.clone())));
    }
    let held = draw
        .inputs
        .iter()
        .filter_map(|it| Some((format!("the contents of {}", it.name), contents(frame, it)?)));
    facts.extend(held);
    facts
}

pub(super) fn between(frames: [&Frame; 2], number: usize) -> Vec<Cause> {
    let [first, second] = frames.map(|frame| facts(frame, number));
    let value =
        |facts: &[(String, String)], what: &str| facts.iter().find(|it| it.0 == what).map(|it| it.1.clone());
    let names = first.iter().chain(second.iter().filter(|it| value(&first, &it.0).is_none())).map(|it| &it.0);
    let sides = names
        .map(|what| (what, [&first, &second].map(|facts| value(facts, what).unwrap_or("none".to_owned()))));
    let differing = sides.filter(|(_, [first, second])| first != second);
    let mut causes = registers(frames, number);
    causes.extend(differing.map(|(what, [first, second])| Cause { what: what.clone(), first, second }));
    causes
}

fn registers(frames: [&Frame; 2], number: usize) -> Vec<Cause> {
    let [first, second] = frames.map(|frame| Follower::new(frame).at(number));
    let mut causes = Vec::new();
    for ((address, old), (_, new)) in first.into_iter().zip(second).filter(|(first, second)| first != second)
    {
        let Register { name, fields, .. } = Register::new(address, Some(old), new);
        if fields.is_empty() {
            causes.push(Cause {
                what: name.clone(),
                first: format!("{old:#010x}"),
                second: format!("{new:#010x}"),
            });
        }
        causes.extend(fields.into_iter().map(|field| Cause {
            what: format!("{name}.{}", field.name),
            first: field.old.unwrap_or_default(),
            second: field.value,
        }));
    }
    causes
}

/// Where the host was told otherwise than the guest asks: the guest's value first.
pub(super) fn disagreements(frame: &Frame, number: usize) -> Vec<Cause> {
    let rows = frame.disagreements(&frame.draws[number]);
    rows.map(|(group, row)| Cause {
        what: format!("{group} {} ({})", row.name, row.source),
        first: row.guest.clone(),
        second: row.host.clone(),
    })
    .collect()
}
