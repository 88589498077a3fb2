//! Which draw explains a wrong result, when only that result was recorded.
//!
//! A wrong pixel went wrong no later than the last draw that changed it. A draw that is at fault leaves much of what
//! it changed wrong, and one that only lies under or over it leaves a smaller share. So the blame goes to the first
//! draw whose share is near the greatest.

use std::collections::{BTreeMap, BTreeSet};

use crate::Damaged;
use crate::frame::{Frame, Shown, Wrong};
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

    pub fn remarks(&self) -> Vec<String> {
        let list = |draws: &[usize]| draws.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let Self { last, wrong, through, others, .. } = self;
        let mut remarks =
            vec![format!("of the {last} elements that this draw was the last to change, {wrong} are wrong")];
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
    // A presented frame comes last, and is the better one to look at.
    for wrong in frame.wrong.iter().rev() {
        let shape = frame.shape(&wrong.found);
        let mut is_wrong = vec![false; shape.bytes() / shape.element_bytes];
        player.each_changed(&shape, wrong.patch, |index| is_wrong[index] = true)?;
        explained.extend(follow(player, &drawn(frame, &wrong.found), &is_wrong)?.map(|blame| (wrong, blame)));
    }
    let best = likeliest(explained, |(_, blame)| blame).map(|(wrong, blame)| (wrong, Some(blame)));
    Ok(best.or(frame.wrong.first().map(|wrong| (wrong, None))))
}
