//! Runs tests in processes, on llvmpipe or on Puck.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, RecvTimeoutError};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::catalog::{Profile, Test};
use crate::verdict::{Judge, TIMED_OUT, Verdict};

/// Where tests run.
#[derive(Clone)]
pub struct Runner {
    /// The words before a test's command; none for llvmpipe.
    pub puck: Vec<String>,
    pub piglit: PathBuf,
    /// Holds Mesa's shader cache and the files that tests write.
    pub folder: PathBuf,
    pub timeout: Duration,
}

/// A running command whose two output streams are one.
struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Runner {
    /// The words that run `test`, after the shader tests of `before` in the same process.
    pub fn words(&self, test: &Test, before: &[&Test]) -> Vec<String> {
        let display: &[&str] = match test.profile {
            Profile::Glmark2 => &["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1024x768x24"],
            _ => &[],
        };
        let mut words: Vec<String> = display.iter().map(|&word| word.into()).collect();
        words.extend(self.puck.iter().chain([&test.program]).cloned());
        words.extend(before.iter().filter_map(|test| test.arguments.first()).chain(&test.arguments).cloned());
        words
    }

    fn start(&self, test: &Test, words: &[String]) -> Result<Process> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder).process_group(0);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        command.env("PIGLIT_PLATFORM", "surfaceless_egl").env("PIGLIT_SOURCE_DIR", &self.piglit);
        // Tests run side by side, so llvmpipe and lavapipe gain nothing from threads of their own.
        command.env("MESA_SHADER_CACHE_DIR", &self.folder).env("LP_NUM_THREADS", "0");
        if self.puck.is_empty() {
            command.env("LIBGL_ALWAYS_SOFTWARE", "1").env("GALLIUM_DRIVER", "llvmpipe");
        }
        let child = command
            .envs(test.environment.clone())
            .spawn()
            .with_context(|| format!("cannot run {}", words[0]))?;
        let (sender, lines) = crossbeam_channel::bounded(256);
        std::thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Process { child, lines })
    }

    /// The lines that `test` prints.
    pub fn output(&self, test: &Test) -> Result<Vec<String>> {
        let mut process = self.start(test, &self.words(test, &[]))?;
        let lines = std::iter::from_fn(|| process.lines.recv_timeout(self.timeout).ok()).collect();
        process.kill()?;
        Ok(lines)
    }

    /// Gives a verdict for each test. Several tests must be shader tests of one program: they share a
    /// process, and a new one takes over when it ends early. shader_runner carries state from test to
    /// test, so a wrong result only counts at the start of a process.
    pub fn run(&self, mut tests: &[&Test], mut record: impl FnMut(&Test, Verdict)) -> Result<()> {
        let mut is_second_try = false;
        while !tests.is_empty() {
            let mut verdicts = self.run_process(tests)?;
            if is_second_try && verdicts[0] == Verdict::Pass {
                eprintln!("wrong after other tests, but right in a new process: {}", tests[0].name);
            }
            is_second_try = verdicts.len() > 1 && verdicts.pop_if(|last| last.is_wrong_result()).is_some();
            let (done, rest) = tests.split_at(verdicts.len());
            done.iter().zip(verdicts).for_each(|(test, verdict)| record(test, verdict));
            tests = rest;
        }
        Ok(())
    }

    /// The verdicts of as many tests as one process gets to: one at least, and none after a wrong result.
    fn run_process(&self, tests: &[&Test]) -> Result<Vec<Verdict>> {
        let Some((last, before)) = tests.split_last() else { return Ok(Vec::new()) };
        let mut words = self.words(last, before);
        words.extend((!before.is_empty()).then(|| "-report-subtests".into()));
        // A profile can list a test whose program was not built.
        let mut process = match self.start(last, &words) {
            Ok(process) => process,
            Err(error) => return Ok(vec![Verdict::Fail(format!("{error:#}"))]),
        };
        let (mut verdicts, mut judge) = (Vec::new(), Judge::default());
        let mut deadline = Instant::now() + self.timeout;
        let bad_end = loop {
            match process.lines.recv_deadline(deadline) {
                // The last test also answers for how the process ends.
                Ok(line) if judge.read(&line) && verdicts.len() < before.len() => {
                    verdicts.push(std::mem::take(&mut judge).verdict(None));
                    if verdicts.last().is_some_and(Verdict::is_wrong_result) {
                        return process.kill().map(|()| verdicts);
                    }
                    deadline = Instant::now() + self.timeout;
                }
                Ok(_) if Instant::now() < deadline => {}
                Ok(_) | Err(RecvTimeoutError::Timeout) => {
                    break process.kill().map(|()| Some(TIMED_OUT.to_owned()))?;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let status = process.child.wait()?;
                    break (!status.success()).then(|| status.to_string());
                }
            }
        };
        verdicts.push(judge.verdict(bad_end));
        Ok(verdicts)
    }
}

impl Process {
    /// Ends the command and all that it started.
    fn kill(&mut self) -> Result<()> {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        Ok(self.child.wait().map(drop)?)
    }
}

/// Splits tests into the runs of one process each. Shader tests share one, `size` at a time, since
/// starting the driver costs more than most of them.
pub fn batches<'a>(tests: &'a [&'a Test], size: usize) -> Vec<&'a [&'a Test]> {
    let can_share =
        |a: &&Test, b: &&Test| [a.profile, b.profile] == [Profile::Shader; 2] && a.program == b.program;
    tests.chunk_by(can_share).flat_map(|tests| tests.chunks(size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays shader_runner, for "files" that name what happens.
    const PROGRAM: &str = r#"for test; do case $test in
        -*) ;; crash) kill -TERM $$ ;; hang) sleep 600 ;;
        alone) [ $1 = alone ] && r=pass || r=fail; echo "PIGLIT: {\"subtest\": {\"a\" : \"$r\"}}" ;;
        *) echo "PIGLIT: {\"subtest\": {\"$test\" : \"$test\"}}" ;; esac; done"#;

    #[test]
    fn a_batch_goes_on_after_a_crash_a_hang_and_leaked_state() {
        let puck = ["sh", "-c", PROGRAM].map(String::from).into();
        let runner = Runner { puck, piglit: "/".into(), folder: "/".into(), timeout: Duration::from_secs(3) };
        let test = |name: &str| Test {
            profile: Profile::Shader,
            arguments: vec![name.into(), "-auto".into()],
            ..crate::catalog::glmark2(None)
        };
        let tests = ["pass", "crash", "fail", "hang", "skip", "alone"].map(test);
        let mut verdicts = Vec::new();
        runner.run(&tests.each_ref(), |_, verdict| verdicts.push(verdict)).unwrap();
        let [crash, wrong, hang] =
            ["signal: 15 (SIGTERM)", "wrong result", "timed out"].map(|cause| Verdict::Fail(cause.into()));
        assert_eq!(verdicts, [Verdict::Pass, crash, wrong, hang, Verdict::Skip, Verdict::Pass]);
    }
}
