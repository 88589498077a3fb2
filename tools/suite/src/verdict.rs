//! What a test's output says of it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// The test does not apply to the OpenGL driver.
    Skip,
    /// The cause, worded so that tests with one cause have the same text.
    Fail(String),
}

pub const TIMED_OUT: &str = "timed out";
const WRONG_RESULT: &str = "wrong result";

/// How Puck words a refusal for want of a host feature, format or limit.
const HOST_LACKS: [&str; 2] = ["the device ", "which is not enabled"];

impl Verdict {
    /// Whether Puck refused the test's work because the host cannot do it.
    pub fn host_lacks(&self) -> bool {
        matches!(self, Self::Fail(cause)
            if cause.starts_with("skipped") && HOST_LACKS.iter().any(|words| cause.contains(words)))
    }

    pub fn is_wrong_result(&self) -> bool {
        matches!(self, Self::Fail(cause) if cause == WRONG_RESULT)
    }
}

/// Takes the lines that one test printed, with Puck's among them.
#[derive(Default)]
pub struct Judge {
    /// The first thing that Puck refused or found wrong. It fails the test, whatever the test says.
    trouble: Option<String>,
    claim: Option<Verdict>,
}

impl Judge {
    /// Takes a line, and returns whether it ends one of several shader tests in a process.
    pub fn read(&mut self, line: &str) -> bool {
        if let Some((_, trouble)) = line.split_once("puck: ").or_else(|| line.split_once(" panicked at ")) {
            self.trouble.get_or_insert_with(|| generalise(trouble));
        } else if let Some((_, outcome)) = line.split_once("Validation: ") {
            self.claim = Some(claim(outcome));
        } else if let Some((_, report)) = line.split_once("PIGLIT: ") {
            let Ok(report) = serde_json::from_str::<serde_json::Value>(report) else { return false };
            let subtest = report["subtest"].as_object().and_then(|subtest| subtest.values().next());
            if let Some(outcome) = subtest.unwrap_or(&report["result"]).as_str() {
                // A subtest that failed fails its test.
                self.claim = self
                    .claim
                    .take()
                    .filter(|claim| matches!(claim, Verdict::Fail(_)))
                    .or(Some(claim(outcome)));
            }
            return subtest.is_some();
        }
        false
    }

    /// The verdict, given how the process ended if that was not with success.
    pub fn verdict(self, bad_end: Option<String>) -> Verdict {
        match (self.trouble, self.claim, bad_end) {
            (Some(trouble), ..) => Verdict::Fail(trouble),
            (_, Some(Verdict::Fail(cause)), _) | (_, _, Some(cause)) => Verdict::Fail(cause),
            (_, claim, _) => claim.unwrap_or_else(|| Verdict::Fail("no result".into())),
        }
    }
}

fn claim(outcome: &str) -> Verdict {
    match outcome.trim() {
        "pass" | "Success" => Verdict::Pass,
        "skip" | "Unknown" => Verdict::Skip,
        "warn" => Verdict::Fail("the test warns".into()),
        _ => Verdict::Fail(WRONG_RESULT.into()),
    }
}

/// Takes the place out of a message: the bracket at its end, and addresses.
fn generalise(message: &str) -> String {
    const LONGEST_VALUE: usize = 8;
    let message =
        message.strip_suffix(']').and_then(|rest| rest.rsplit_once(" [")).map_or(message, |(cause, _)| cause);
    let mut pieces = message.split("0x");
    let mut general = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
        general.extend(if piece.len() - rest.len() > LONGEST_VALUE {
            ["ADDRESS", rest]
        } else {
            ["0x", piece]
        });
    }
    general
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASS: &str = r#"PIGLIT: {"result": "pass" }"#;

    fn judge(lines: &[&str], bad_end: Option<&str>) -> Verdict {
        let mut judge = Judge::default();
        for line in lines {
            judge.read(line);
        }
        judge.verdict(bad_end.map(str::to_owned))
    }

    fn fail(cause: &str) -> Verdict {
        Verdict::Fail(cause.into())
    }

    #[test]
    fn a_pass_with_skipped_work_is_a_failure_with_that_cause() {
        assert_eq!(judge(&[PASS], None), Verdict::Pass);
        let skipped =
            "puck: skipped: shader at 0x800100001200 sets 0x1b3 [DRAW_INDEX_AUTO, target 0x8001000c0000]";
        assert_eq!(judge(&[skipped, PASS], None), fail("skipped: shader at ADDRESS sets 0x1b3"));
    }

    #[test]
    fn only_a_refusal_that_names_the_host_is_set_apart() {
        assert!(fail("skipped: the device has no images of 8 samples").host_lacks());
        assert!(!fail("skipped: fast launch is not supported").host_lacks());
        assert!(!fail("the device was lost").host_lacks());
    }

    #[test]
    fn a_pass_needs_a_result_a_clean_end_and_every_subtest() {
        assert_eq!(judge(&["text"], None), fail("no result"));
        assert_eq!(judge(&[PASS], Some("timed out")), fail("timed out"));
        assert_eq!(judge(&[r#"PIGLIT: {"subtest": {"a" : "fail"}}"#, PASS], None), fail("wrong result"));
        assert_eq!(judge(&["[build] use-vbo=true: Validation: Failure"], None), fail("wrong result"));
    }
}
