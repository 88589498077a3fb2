//! Which draw explains a wrong result, when only that result was recorded.
//!
//! A wrong pixel went wrong no later than the last draw that changed it. A draw that is at fault leaves much of what
//! it changed wrong, and one that only lies under or over it leaves a smaller share. So the blame goes to the first
//! draw whose share is near the greatest.
//!
//! Lighting and post-processing spread a fault over the whole frame, and then the pixels only say how late it can
//! be. So an earlier draw takes the blame if it feeds that one and the host's state for it is not the guest's.

use std::collections::{BTreeMap, BTreeSet};

use crate::Damaged;
use crate::frame::{Binding, Frame, Shown, Wrong};
use crate::pixels::Player;

/// Through how many copies and full-screen passes a result is followed back.
const MOST_STEPS: usize = 16;
/// How many other draws are named.
const MOST_OTHERS: usize = 8;

pub(super) struct Blame {
    pub draw: usize,
    /// The elements that it was the last to change, and how many of those are wrong.
    last: usize,
    wrong: usize,
    /// The later draws that only carried the result along.
    through: Vec<usize>,
    pub others: Vec<usize>,
}

impl Blame {
    fn share(&self) -> f64 {
        self.wrong as f64 / self.last as f64
    }

    /// The first draw up to this one that feeds it, and whose state on the host is not the guest's.
    pub fn misled(&self, frame: &Frame) -> Option<usize> {
        let pictures = |bindings: &[Binding]| -> Vec<usize> {
            bindings.iter().filter_map(|it| Some(it.shown?.picture)).collect()
        };
        let (mut needed, mut first) = (BTreeSet::from_iter(pictures(&frame.draws[self.draw].outputs)), None);
        for (number, draw) in frame.draws[..=self.draw].iter().enumerate().rev() {
            let outputs = pictures(&draw.outputs);
            if outputs.iter().any(|picture| needed.contains(picture)) {
                needed.extend(outputs.into_iter().chain(pictures(&draw.inputs)));
                first = frame.disagreements(draw).next().map(|_| number).or(first);
            }
        }
        first
    }

    pub fn remarks(&self) -> Vec<String> {
        let list = |draws: &[usize]| draws.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let Self { draw, last, wrong, through, others, .. } = self;
        let mut remarks = vec![format!(
            "of the {last} elements that draw {draw} was the last to change, {wrong} are wrong"
        )];
        remarks.extend(
            (!through.is_empty()).then(|| format!("they reached the result through: {}", list(through))),
        );
        remarks
            .extend((!others.is_empty()).then(|| format!("other draws that changed them: {}", list(others))));
        remarks
    }
}

/// The first of some candidates whose share is near the greatest.
fn likeliest<T>(candidates: Vec<T>, blame: impl Fn(&T) -> &Blame) -> Option<T> {
    let greatest = candidates.iter().map(|it| blame(it).share()).fold(0.0, f64::max);
    candidates.into_iter().filter(|it| blame(it).share() >= greatest / 2.0).min_by_key(|it| blame(it).draw)
}

/// The draw to blame among those that made a version of a picture.
fn within(player: &mut Player<'_>, shown: &Shown, is_wrong: &[bool]) -> Result<Option<Blame>, Damaged> {
    let picture = &player.frame.pictures[shown.picture];
    let is_wrong = |index: usize| is_wrong.get(index) == Some(&true);
    let (mut writers, mut touched) =
        (vec![None; picture.shape.bytes() / picture.shape.element_bytes], BTreeSet::new());
    for version in &picture.versions[..=shown.version] {
        player.each_changed(&picture.shape, version.patch, |index| {
            writers[index] = version.draw;
            touched.extend(version.draw.filter(|_| is_wrong(index)));
        })?;
    }
    let mut counts = BTreeMap::<usize, (usize, usize)>::new();
    for (index, draw) in writers.into_iter().enumerate().filter_map(|(index, draw)| Some((index, draw?))) {
        let (last, wrong) = counts.entry(draw).or_default();
        (*last, *wrong) = (*last + 1, *wrong + usize::from(is_wrong(index)));
    }
    let blames = counts.into_iter().filter(|(_, (_, wrong))| *wrong != 0).map(|(draw, (last, wrong))| {
        let others = touched.iter().copied().filter(|&other| other != draw).take(MOST_OTHERS).collect();
        Blame { draw, last, wrong, through: Vec::new(), others }
    });
    Ok(likeliest(blames.collect(), |blame| blame))
}

/// The same, or further back if that draw covers the picture and reads one of the same size that explains as much.
fn follow(player: &mut Player<'_>, shown: &Shown, is_wrong: &[bool]) -> Result<Option<Blame>, Damaged> {
    let (frame, elements) = (player.frame, player.frame.shape(shown).elements());
    let Some(mut blame) = within(player, shown, is_wrong)? else { return Ok(None) };
    while blame.through.len() < MOST_STEPS && 2 * blame.last >= elements {
        let inputs = frame.draws[blame.draw].inputs.iter().filter_map(|input| input.shown);
        let mut earlier = Vec::new();
        for input in inputs.filter(|input| frame.shape(input).elements() == elements) {
            earlier.extend(within(player, &input, is_wrong)?.filter(|it| it.share() >= blame.share()));
        }
        let Some(earlier) = likeliest(earlier, |blame| blame) else { break };
        blame = Blame { through: [vec![blame.draw], blame.through].concat(), ..earlier };
    }
    Ok(Some(blame))
}

/// The picture that draws made of a result. A presented frame is the target at its address, or else a copy of the
/// last target of its size.
fn drawn(frame: &Frame, found: &Shown) -> Shown {
    let result = &frame.pictures[found.picture];
    if result.versions.iter().any(|version| version.draw.is_some()) {
        return *found;
    }
    let outputs = frame.draws.iter().rev().flat_map(|draw| &draw.outputs);
    let colors = outputs.filter(|it| it.name != "depth" && it.name != "stencil").filter_map(|it| it.shown);
    let mut alike = colors.filter(|shown| frame.shape(shown).elements() == result.shape.elements());
    let in_place = alike.clone().find(|shown| frame.pictures[shown.picture].address == result.address);
    in_place.or_else(|| alike.next()).unwrap_or(*found)
}

/// The wrong result of the player's frame that a draw explains best, with that draw; or else the first.
pub(super) fn find<'a>(player: &mut Player<'a>) -> Result<Option<(&'a Wrong, Option<Blame>)>, Damaged> {
    let (frame, mut explained) = (player.frame, Vec::new());
    // Of two results that one draw explains, an image is the better to look at.
    let (images, buffers): (Vec<_>, _) =
        frame.wrong.iter().partition(|it| frame.shape(&it.found).dwords.is_none());
    for wrong in images.into_iter().chain(buffers) {
        let shape = frame.shape(&wrong.found);
        let mut is_wrong = vec![false; shape.bytes() / shape.element_bytes];
        player.each_changed(&shape, wrong.patch, |index| is_wrong[index] = true)?;
        explained.extend(follow(player, &drawn(frame, &wrong.found), &is_wrong)?.map(|blame| (wrong, blame)));
    }
    let best = likeliest(explained, |(_, blame)| blame).map(|(wrong, blame)| (wrong, Some(blame)));
    Ok(best.or(frame.wrong.first().map(|wrong| (wrong, None))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Draw, Group, Row};
    use crate::texel::{IN_ORDER, RGBA8};

    #[test]
    fn only_a_disagreement_that_feeds_the_result_takes_the_blame() {
        let bound = |picture| {
            let shown = Some(Shown { picture, version: 0, format: RGBA8, channels: IN_ORDER });
            vec![Binding { shown, ..Binding::default() }]
        };
        // What each draw reads and writes, and whether the host disagrees on it.
        let draws = [(9, 0, true), (9, 1, false), (9, 1, true), (1, 2, true), (2, 3, false)].map(
            |(from, to, disagrees)| Draw {
                inputs: bound(from),
                outputs: bound(to),
                state: Vec::from_iter(disagrees.then_some(0)),
                ..Draw::default()
            },
        );
        let groups =
            vec![Group { name: String::new(), rows: vec![Row { disagrees: true, ..Row::default() }] }];
        let frame = Frame { draws: draws.into(), groups, ..Frame::default() };
        let misled =
            |draw| Blame { draw, last: 1, wrong: 1, through: Vec::new(), others: Vec::new() }.misled(&frame);
        assert_eq!([misled(4), misled(1)], [Some(2), None]);
    }
}
