//! A frame as text for a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use crate::decode::packets::Decoded;
use crate::decode::registers::{Follower, Register};
use crate::frame::{Draw, Frame, Group, Trouble};
use crate::{Escaped, Selection};

/// Every line goes through here, so nothing of the guest's reaches the terminal as a control.
pub(crate) struct Lines<'a>(pub &'a mut dyn Write);

impl Lines<'_> {
    pub fn line(&mut self, indent: usize, text: impl Display) -> io::Result<()> {
        writeln!(self.0, "{:indent$}{}", "", Escaped(text.to_string().trim_end()))
    }

    fn packets(&mut self, frame: &Frame, number: usize) -> io::Result<()> {
        for packet in frame.packets_before(number) {
            let decoded = Decoded::new(packet);
            let queue =
                if decoded.queue == "graphics" { String::new() } else { format!("[{}] ", decoded.queue) };
            let mut head = format!("{:>14} {queue}{}", decoded.address, decoded.name);
            for line in decoded.lines() {
                self.line(2, format_args!("{:<38} {line}", std::mem::take(&mut head)))?;
            }
        }
        Ok(())
    }

    fn troubles(&mut self, indent: usize, refusals: &[Trouble], faults: &[Trouble]) -> io::Result<()> {
        let times = |count| if count > 1 { format!(" {count} times") } else { String::new() };
        for Trouble { cause, count, lifted_by } in refusals {
            let remedy = lifted_by.as_deref().unwrap_or("no host feature");
            self.line(indent, format_args!("refused{}: {cause}; lifted by {remedy}", times(*count)))?;
        }
        faults
            .iter()
            .try_for_each(|it| self.line(indent, format_args!("fault{}: {}", times(it.count), it.cause)))
    }

    fn draw(&mut self, frame: &Frame, number: usize, draw: &Draw) -> io::Result<()> {
        let microseconds = draw.nanoseconds as f64 / 1e3;
        self.line(0, format_args!("{}, {microseconds:.1} us", title(frame, number)))?;
        self.line(4, format_args!("pass {}: {}", draw.pass, frame.passes[draw.pass].targets))?;
        for shader in draw.shaders.iter().map(|&shader| &frame.shaders[shader]) {
            self.line(4, format_args!("shader {}: {}", shader.name, shader.form))?;
        }
        self.troubles(4, &draw.refusals, &draw.faults)?;
        draw.changes
            .iter()
            .try_for_each(|change| self.line(4, format_args!("changed {}", Register::changed(change))))
    }

    fn group(&mut self, group: &Group) -> io::Result<()> {
        self.line(4, format_args!("{:<26}{:<28}host", group.name, "guest"))?;
        group.rows.iter().try_for_each(|row| {
            let mark = if row.disagrees { '!' } else { ' ' };
            self.line(
                4,
                format_args!("{mark} {:<23} {:<27} {:<27} {}", row.name, row.guest, row.host, row.source),
            )
        })
    }

    fn state(&mut self, frame: &Frame, number: usize, registers: &mut Follower<'_>) -> io::Result<()> {
        let draw = &frame.draws[number];
        for (verb, bindings) in [("writes", &draw.outputs), ("reads", &draw.inputs)] {
            bindings
                .iter()
                .try_for_each(|it| self.line(4, format_args!("{verb} {}: {}", it.name, it.description)))?;
        }
        draw.state.iter().try_for_each(|&group| self.group(&frame.groups[group]))?;
        registers.set_at(number).try_for_each(|register| self.line(4, register))
    }
}

/// A draw's number, its packet and its markers.
pub(crate) fn title(frame: &Frame, number: usize) -> String {
    let draw = &frame.draws[number];
    let markers = frame.regions[draw.region].join(" > ");
    let markers = if markers.is_empty() { markers } else { format!(" in \"{markers}\"") };
    format!("{} {number}: {} at {}{markers}", draw.noun(), draw.summary, draw.address)
}

/// Lists a frame.
pub fn write(out: &mut dyn Write, frame: &Frame, selection: &Selection) -> io::Result<()> {
    let (mut lines, mut registers, count) = (Lines(out), Follower::new(frame), frame.draws.len());
    lines.line(0, format_args!("frame {} of {} on {}", frame.number, frame.guest, frame.device))?;
    for number in (0..=count).filter(|number| selection.draws.contains(number)) {
        if selection.packets {
            lines.packets(frame, number)?;
        }
        let Some(draw) = frame.draws.get(number) else { break };
        lines.draw(frame, number, draw)?;
        if selection.state {
            lines.state(frame, number, &mut registers)?;
        }
    }
    if let [draws, packets] = frame.unlisted
        && frame.unlisted != [0; 2]
    {
        lines.line(
            0,
            format_args!("{draws} further draws and {packets} further packets ran, and are not listed"),
        )?;
    }
    lines.troubles(0, &frame.refusals, &frame.faults)?;
    frame.failures.iter().try_for_each(|failure| lines.line(0, format_args!("failed: {failure}")))
}
