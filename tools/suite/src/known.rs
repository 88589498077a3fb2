//! The list of known failures, which can only shrink.
//!
//! A line is a test's name, a tab and its cause. `GROUP/*` stands for the tests of a group that has not
//! been run in full yet: only such a line can give way to new names.

use std::collections::BTreeMap;
use std::fmt;

use crate::catalog::group;
use crate::verdict::{TIMED_OUT, Verdict};

/// The cause of a test that compares clocks, or is close to the time limit. Either result is expected.
const UNSTEADY: &str = "depends on timing";

#[derive(Debug, PartialEq)]
pub struct Known(BTreeMap<String, String>);

/// How a verdict differs from the list.
#[derive(Debug, PartialEq)]
pub enum Surprise {
    NewFailure,
    /// The test is listed, and has to be taken off.
    Fixed,
}

fn whole_group(name: &str) -> String {
    format!("{name}/*")
}

impl Known {
    pub fn parse(text: &str) -> Self {
        let entry = |line: &str| {
            let (name, cause) = line.split_once('\t').unwrap_or((line, ""));
            (name.to_owned(), cause.to_owned())
        };
        Self(text.lines().filter(|line| !line.is_empty()).map(entry).collect())
    }

    fn is_unmeasured(&self, name: &str) -> bool {
        self.0.contains_key(&whole_group(group(name)))
    }

    /// Whether the list accepts both a pass and a failure of the test. That of a slow one depends on the machine.
    pub fn accepts_either(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|cause| cause == TIMED_OUT || cause == UNSTEADY)
    }

    /// With `by_name_only`, a line for the whole group excuses nothing.
    pub fn surprise(&self, name: &str, verdict: &Verdict, by_name_only: bool) -> Option<Surprise> {
        match (verdict, self.0.get(name)) {
            (Verdict::Fail(_), None) if by_name_only || !self.is_unmeasured(name) => {
                Some(Surprise::NewFailure)
            }
            (Verdict::Pass, Some(_)) if !self.accepts_either(name) => Some(Surprise::Fixed),
            _ => None,
        }
    }

    /// Takes off what passes and the lines of `whole_groups`, which were run in full. It lists no failure
    /// that the list did not cover.
    pub fn shrink<'a>(
        &mut self,
        verdicts: impl Iterator<Item = (&'a str, &'a Verdict)>,
        whole_groups: impl Iterator<Item = &'a str>,
    ) {
        for (name, verdict) in verdicts {
            match verdict {
                _ if self.0.get(name).is_some_and(|cause| cause == UNSTEADY) => {}
                Verdict::Fail(cause) if self.0.contains_key(name) || self.is_unmeasured(name) => {
                    self.0.insert(name.to_owned(), cause.clone());
                }
                _ => drop(self.0.remove(name)),
            }
        }
        for group in whole_groups {
            self.0.remove(&whole_group(group));
        }
    }
}

impl fmt::Display for Known {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(name, cause)| writeln!(f, "{name}\t{cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "shader/a/fixed\told\nshader/a/still\told\nshader/b/*\tnot run in full\n";

    fn fail() -> Verdict {
        Verdict::Fail("new".into())
    }

    #[test]
    fn unlisted_failures_and_listed_passes_are_surprises() {
        let known = Known::parse(LIST);
        assert_eq!(known.surprise("shader/a/still", &fail(), true), None);
        assert_eq!(known.surprise("shader/a/fixed", &Verdict::Pass, false), Some(Surprise::Fixed));
        assert_eq!(known.surprise("shader/a/other", &fail(), false), Some(Surprise::NewFailure));
        assert_eq!(known.surprise("shader/b/other", &fail(), false), None);
        assert_eq!(known.surprise("shader/b/other", &fail(), true), Some(Surprise::NewFailure));
    }

    #[test]
    fn shrinking_never_covers_a_new_test() {
        let (mut known, fail) = (Known::parse(LIST), fail());
        let verdicts = [
            ("shader/a/fixed", &Verdict::Pass),
            ("shader/a/still", &fail),
            ("shader/a/other", &fail),
            ("shader/b/other", &fail),
        ];
        known.shrink(verdicts.into_iter(), ["shader/b"].into_iter());
        assert_eq!(known.to_string(), "shader/a/still\tnew\nshader/b/other\tnew\n");
    }
}
