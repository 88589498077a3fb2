//! The tables at the end of a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::catalog::{Test, group};
use crate::topic::Topic;
use crate::verdict::Verdict;

/// How some tests fared.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// All that the profile has.
    pub tests: usize,
    pub selected: usize,
    /// Those that pass on llvmpipe, and that Mesa's AMD driver does not skip.
    counted: usize,
    /// Those of them that Puck refused because the host cannot do them.
    host_lacks: usize,
    passed: usize,
}

impl Counts {
    fn add(&mut self, verdict: &Verdict) {
        self.counted += usize::from(*verdict != Verdict::Skip);
        self.host_lacks += usize::from(verdict.host_lacks());
        self.passed += usize::from(*verdict == Verdict::Pass);
    }

    /// The cells under [`HEADINGS`].
    fn cells(&self) -> String {
        let Self { counted, host_lacks, passed, .. } = *self;
        let [all, possible] = [counted, counted - host_lacks].map(|whole| share(passed, whole));
        format!("{counted} | {passed} | {all} | {host_lacks} | {possible}")
    }
}

const HEADINGS: &str = "Counted | Pass | Share | Host lacks | Share of the rest";

/// Rounded down, so that a share never claims a threshold that it misses.
fn share(part: usize, whole: usize) -> String {
    (10_000 * part)
        .checked_div(whole)
        .map_or("-".into(), |share| format!("{}.{:02}%", share / 100, share % 100))
}

/// The counts of each group that has a selected test. `verdicts` has the tests that pass on llvmpipe.
pub fn count<'a>(
    all: &'a [Test],
    selected: &'a [Test],
    verdicts: &[(&'a Test, &Verdict)],
) -> BTreeMap<&'a str, Counts> {
    let mut groups = BTreeMap::<_, Counts>::new();
    all.iter().for_each(|test| groups.entry(group(&test.name)).or_default().tests += 1);
    selected.iter().for_each(|test| groups.entry(group(&test.name)).or_default().selected += 1);
    verdicts.iter().for_each(|(test, verdict)| groups.entry(group(&test.name)).or_default().add(verdict));
    groups.retain(|_, counts| counts.selected > 0);
    groups
}

/// A Markdown table.
pub fn print_groups(groups: &BTreeMap<&str, Counts>) {
    println!("| Group | Tests | Run | {HEADINGS} |\n| --- |{}", " ---: |".repeat(7));
    for (name, counts) in groups {
        println!("| {name} | {} | {} | {} |", counts.tests, counts.selected, counts.cells());
    }
}

/// A Markdown table of each topic, each profile, and the whole run.
pub fn print_topics(verdicts: &[(&Test, &Verdict)]) {
    let mut rows = BTreeMap::<_, Counts>::new();
    for (test, verdict) in verdicts {
        let topics = Topic::of(test).into_iter().map(|topic| (0, format!("{topic:?}")));
        for row in topics.chain([(1, test.profile.name().into()), (2, "All".into())]) {
            rows.entry(row).or_default().add(verdict);
        }
    }
    println!("\n| Tests | {HEADINGS} |\n| --- |{}", " ---: |".repeat(5));
    for ((_, name), counts) in rows {
        println!("| {name} | {} |", counts.cells());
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
