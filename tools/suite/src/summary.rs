//! The tables at the end of a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::catalog::{Test, group};
use crate::verdict::Verdict;

/// How the tests of a group fared.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// All that the profile has.
    pub tests: usize,
    pub selected: usize,
    /// Those that pass on llvmpipe, but that Mesa's AMD driver says do not apply to it.
    not_applicable: usize,
    failed: usize,
    passed: usize,
}

/// The counts of each group that has a selected test. `verdicts` has the tests that pass on llvmpipe.
pub fn count<'a>(
    all: &'a [Test],
    selected: &[Test],
    verdicts: &[(&Test, &Verdict)],
) -> BTreeMap<&'a str, Counts> {
    let mut groups = BTreeMap::<_, Counts>::new();
    all.iter().for_each(|test| groups.entry(group(&test.name)).or_default().tests += 1);
    let mut add = |test: &Test, counter: fn(&mut Counts) -> &mut usize| {
        groups.get_mut(group(&test.name)).into_iter().for_each(|counts| *counter(counts) += 1);
    };
    selected.iter().for_each(|test| add(test, |counts| &mut counts.selected));
    for (test, verdict) in verdicts {
        match verdict {
            Verdict::Pass => add(test, |counts| &mut counts.passed),
            Verdict::Skip => add(test, |counts| &mut counts.not_applicable),
            Verdict::Fail(_) => add(test, |counts| &mut counts.failed),
        }
    }
    groups.retain(|_, counts| counts.selected > 0);
    groups
}

/// A Markdown table, with the sums in its last row.
pub fn print_groups(groups: &BTreeMap<&str, Counts>) {
    println!("| Group | Tests | Run | Not for this driver | Counted | Pass | Share |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let row = |counts: &Counts| {
        [counts.tests, counts.selected, counts.not_applicable, counts.passed + counts.failed, counts.passed]
    };
    let sums =
        groups.values().map(row).fold([0; 5], |sums, row| std::array::from_fn(|at| sums[at] + row[at]));
    let rows = groups.iter().map(|(name, counts)| (*name, row(counts))).chain([("all", sums)]);
    for (name, [tests, selected, not_applicable, counted, passed]) in rows {
        // Rounded down, so that a share never claims a threshold that it misses.
        let share = (1000 * passed)
            .checked_div(counted)
            .map_or("-".into(), |share| format!("{}.{}%", share / 10, share % 10));
        println!("| {name} | {tests} | {selected} | {not_applicable} | {counted} | {passed} | {share} |");
    }
}

/// The causes of failure, the most common first, each with the command of one of its tests.
pub fn print_causes(verdicts: &[(&Test, &Verdict)], words: impl Fn(&Test) -> Vec<String>) {
    let mut causes = BTreeMap::<&str, Vec<&Test>>::new();
    for (test, verdict) in verdicts {
        if let Verdict::Fail(cause) = verdict {
            causes.entry(cause).or_default().push(test);
        }
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, tests)| Reverse(tests.len()));
    for (cause, tests) in causes {
        let command: Vec<_> = words(tests[0]).iter().map(|word| quoted(word)).collect();
        println!("\n{:6} {cause}\n       PIGLIT_PLATFORM=surfaceless_egl {}", tests.len(), command.join(" "));
    }
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./=:,".contains(letter));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
