//! The first draw whose result differs, between two runs or from what a capture recorded.

mod blame;
mod causes;
mod pictures;

use std::io::{self, Write};

use serde::Serialize;

use self::causes::Cause;
pub(crate) use self::pictures::Pictures;
use crate::Damaged;
use crate::frame::{Binding, Frame, Shown};
use crate::pixels::Player;
use crate::text::{Lines, title};

const INFERRED: &str =
    "this is inferred from the result; a good run's trace (puck inspect --save) has the result of each draw";

/// How far two results may be apart and still count as the same.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leeway {
    /// In 255ths of a channel's range. A float's range is its own size if that is above 1.
    pub levels: f64,
    /// The share of a picture's elements that may differ by more.
    pub outliers: f64,
}

/// Where two runs part.
#[derive(Serialize)]
pub struct Difference {
    pub(crate) frame: u64,
    pub(crate) draw: Option<usize>,
    /// Only later results were recorded, so the draw is the one that best explains them.
    inferred: bool,
    headline: String,
    remarks: Vec<String>,
    /// What the two sides are called.
    sides: [&'static str; 2],
    /// The name of the output that differs.
    output: String,
    pub(crate) pictures: Option<Pictures>,
    /// What differs in the draw's state.
    causes: Vec<Cause>,
    /// The settings of the last side's draw that the host was told otherwise than the guest asks.
    disagreements: Vec<Cause>,
    /// The other draws that changed the wrong elements.
    suspects: Vec<usize>,
}

impl Difference {
    fn new(frame: &Frame, draw: Option<usize>, what: &str) -> Self {
        let place = draw.map_or_else(String::new, |draw| format!(", {}", title(frame, draw)));
        Self {
            frame: frame.number,
            draw,
            inferred: false,
            headline: format!("frame {}{place}: {what}", frame.number),
            remarks: Vec::new(),
            sides: ["first", "second"],
            output: String::new(),
            pictures: None,
            causes: Vec::new(),
            disagreements: draw.map(|draw| causes::disagreements(frame, draw)).unwrap_or_default(),
            suspects: Vec::new(),
        }
    }

    fn with_pictures(mut self, output: &str, pictures: Pictures) -> Self {
        self.remarks.splice(0..0, pictures.remarks(output, self.sides));
        Self { output: output.to_owned(), pictures: Some(pictures), ..self }
    }

    /// The two sides and their difference, each with a name for its file.
    pub fn images(&self) -> Vec<(&'static str, puck_gpu::Frame)> {
        let names = [self.sides[0], self.sides[1], "difference"];
        self.pictures.iter().flat_map(|pictures| names.into_iter().zip(pictures.images())).collect()
    }

    /// Says it all, for a terminal.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = Lines(out);
        lines.line(0, &self.headline)?;
        self.remarks.iter().try_for_each(|remark| lines.line(2, remark))?;
        for Cause { what, first, second } in &self.causes {
            lines.line(2, format_args!("differs in {what}: {first} -> {second}"))?;
        }
        for Cause { what, first, second } in &self.disagreements {
            lines.line(
                2,
                format_args!("the guest asks for {what} = {first}, and the host was told {second}"),
            )?;
        }
        Ok(())
    }
}

struct Pair<'a> {
    players: [Player<'a>; 2],
    leeway: Leeway,
}

/// How two pictures differ.
enum Gap {
    Shapes,
    Elements(Box<Pictures>),
}

impl Pair<'_> {
    fn gap(&mut self, shown: [Shown; 2]) -> Result<Option<Gap>, Damaged> {
        let [first, second] = &mut self.players;
        let shape = first.frame.shape(&shown[0]);
        if shape != second.frame.shape(&shown[1]) {
            return Ok(Some(Gap::Shapes));
        } else if first.frame.version(&shown[0]).hash == second.frame.version(&shown[1]).hash {
            return Ok(None);
        }
        let pictures = Pictures::new(
            shape,
            shown,
            [first.contents(&shown[0])?, second.contents(&shown[1])?],
            self.leeway.levels,
        );
        let is_beyond = pictures.area.count as f64 > self.leeway.outliers * shape.elements() as f64;
        Ok(is_beyond.then(|| Gap::Elements(pictures.into())))
    }

    fn draw(&mut self, number: usize) -> Result<Option<Difference>, Damaged> {
        let frames = self.players.each_ref().map(|player| player.frame);
        let draws = frames.map(|frame| &frame.draws[number]);
        for output in draws.iter().flat_map(|draw| &draw.outputs) {
            let outputs = draws.map(|draw| draw.outputs.iter().find(|other| other.name == output.name));
            let found = match outputs {
                [Some(first), Some(second)] if std::ptr::eq(first, output) => {
                    self.output(number, [first, second])?
                }
                [Some(only), None] if frames[0].changed(only) > Some(0) => {
                    Some(self.one_sided(number, only, "first"))
                }
                [None, Some(only)] if frames[1].changed(only) > Some(0) => {
                    Some(self.one_sided(number, only, "second"))
                }
                _ => None,
            };
            if let Some(difference) = found {
                return Ok(Some(Difference { causes: causes::between(frames, number), ..difference }));
            }
        }
        Ok(None)
    }

    fn one_sided(&self, number: usize, output: &Binding, side: &str) -> Difference {
        Difference::new(
            self.players[1].frame,
            Some(number),
            &format!("only the {side} writes {}", output.name),
        )
    }

    fn output(&mut self, number: usize, outputs: [&Binding; 2]) -> Result<Option<Difference>, Damaged> {
        let ([Some(first), Some(second)], name) = (outputs.map(|output| output.shown), &outputs[0].name)
        else {
            return Ok(None);
        };
        let Some(gap) = self.gap([first, second])? else { return Ok(None) };
        let mut difference = self.difference(Some(number), name, gap);
        let remark = match outputs.map(|output| output.before) {
            _ if difference.pictures.is_none() => None,
            [Some(old), Some(other)] => self
                .gap([Shown { version: old, ..first }, Shown { version: other, ..second }])?
                .map(|_| "it differed before this draw already, so a packet or the CPU wrote it otherwise"),
            _ => Some(
                "the draws just before were not read, for lack of room, so the cause may lie in one of them",
            ),
        };
        difference.remarks.extend(remark.map(str::to_owned));
        Ok(Some(difference))
    }

    fn difference(&self, draw: Option<usize>, name: &str, gap: Gap) -> Difference {
        let frame = self.players[1].frame;
        match gap {
            Gap::Shapes => Difference::new(frame, draw, &format!("{name} has another size")),
            Gap::Elements(pictures) => {
                Difference::new(frame, draw, &format!("{name} differs")).with_pictures(name, *pictures)
            }
        }
    }
}

/// The first draw whose outputs differ between two runs of a frame; or else a difference in how many draws they
/// have, or in what they present.
pub fn between(first: &Frame, second: &Frame, leeway: Leeway) -> Result<Option<Difference>, Damaged> {
    let mut pair = Pair { players: [first, second].map(Player::new), leeway };
    let [count, other] = [first, second].map(Frame::draw_count);
    for number in 0..count.min(other) {
        if let Some(difference) = pair.draw(number)? {
            return Ok(Some(difference));
        }
    }
    if count != other {
        let what = format!("the first has {count} draws and the second {other}, and those of both agree");
        return Ok(Some(Difference::new(second, (other > count).then_some(count), &what)));
    }
    let gap = first.screen.zip(second.screen).map(|screens| pair.gap(screens.into())).transpose()?;
    Ok(gap.flatten().map(|gap| pair.difference(None, "the presented frame", gap)))
}

/// That one run ends before the other's `frame`. `side` is the one that goes on.
pub fn unmatched(frame: &Frame, side: &str) -> Difference {
    Difference::new(frame, None, &format!("only the {side} has this frame, and those before it agree"))
}

/// That a result of `frame` is wrong in a plain replay, and right when each draw is waited for.
pub fn elusive(frame: &Frame) -> Difference {
    let what = "a result is wrong in a replay, and right draw by draw: suspect ordering, indirect arguments or predicates";
    Difference::new(frame, None, what)
}

/// The draw that best explains why a frame's results are not those that its input recorded, if they are not.
pub fn from_recorded(frame: &Frame) -> Result<Option<Difference>, Damaged> {
    let mut player = Player::new(frame);
    let Some((wrong, blame)) = blame::find(&mut player)? else { return Ok(None) };
    let what = if blame.is_some() {
        "best explains a wrong result"
    } else {
        "a result is wrong where no draw wrote"
    };
    let misled = blame.as_ref().and_then(|blame| blame.misled(frame));
    let mut difference = Difference::new(frame, misled.or(blame.as_ref().map(|blame| blame.draw)), what);
    (difference.sides, difference.inferred) = (["recorded", "replayed"], true);
    difference.remarks.push(wrong.failure.clone());
    if let Some(blame) = blame {
        difference.remarks.extend(blame.remarks());
        let later = misled.filter(|&misled| misled != blame.draw).map(|_| blame.draw);
        let feeds = |later| {
            format!("this draw feeds draw {later}, and is the first whose host state is not the guest's")
        };
        difference.remarks.extend(later.map(feeds));
        difference.remarks.push(INFERRED.to_owned());
        difference.suspects = later.into_iter().chain(blame.others).collect();
    }
    let found = player.contents(&wrong.found)?;
    let mut recorded = found.clone();
    player.apply(wrong.patch, &mut recorded)?;
    let pictures = Pictures::new(frame.shape(&wrong.found), [wrong.found; 2], [recorded, found], 0.0);
    Ok(Some(difference.with_pictures("the result", pictures)))
}
