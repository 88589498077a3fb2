//! One run: select, run on llvmpipe, run on Puck, compare with the known failures.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{self, Path};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::catalog::{self, Profile, Test};
use crate::execute::{Runner, batches};
use crate::journal::Journal;
use crate::known::{Known, Surprise};
use crate::options::Options;
use crate::summary::Counts;
use crate::topic::Topic;
use crate::verdict::Verdict;
use crate::{select, summary};

/// Tests of each group in the sample for continuous integration.
const CI_SAMPLE: usize = 2;

/// Returns whether the results are those that the list of known failures gives.
pub fn run(options: &Options) -> Result<bool> {
    let beside = |name| std::env::current_exe().map(|program| program.with_file_name(name));
    let folder = options.results.as_ref().map_or_else(|| beside("suite"), path::absolute)?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let (piglit, timeout) = (path::absolute(&options.piglit)?, Duration::from_secs(options.timeout.into()));
    let llvmpipe = Runner { puck: Vec::new(), piglit, folder: folder.clone(), timeout };
    let mesa = identify(&llvmpipe, "llvmpipe")?;
    let mut reference = Journal::open(&folder.join("llvmpipe.jsonl"), mesa)?;

    let all = catalogue(options, &llvmpipe)?;
    let mut selected = selection(options, &all)?;
    let context = || format!("cannot use {}", options.known.display());
    let known = Known::parse(&fs::read_to_string(&options.known).with_context(context)?);
    selected.retain(|test| !(options.ci && known.accepts_either(&test.name)));
    if options.reference_only {
        return complete(options, &llvmpipe, &mut reference, selected.iter().collect(), false).map(|()| true);
    }

    let command = options.puck.as_ref().map_or_else(|| beside("puck"), path::absolute)?;
    let puck = Runner { puck: puck_words(&command, &folder, options), ..llvmpipe.clone() };
    let build = fs::read(&command).with_context(|| format!("cannot read {}", command.display()))?;
    let subject = xxh3_64_with_seed(&build, identify(&puck, "navi")?);
    let name = format!("puck{}.jsonl", options.puck_options.concat().replace('/', "_"));
    let mut results = Journal::open(&folder.join(name), subject)?;
    selected.retain(|test| !options.failed || results.last_failed(&test.name));

    complete(options, &llvmpipe, &mut reference, selected.iter().collect(), false)?;
    let counted = selected.iter().filter(|test| reference.verdict(&test.name) == Some(&Verdict::Pass));
    complete(options, &puck, &mut results, counted.clone().collect(), options.restart)?;

    let verdicts: Vec<_> = counted.filter_map(|test| Some((test, results.verdict(&test.name)?))).collect();
    let groups = summary::count(&all, &selected, &verdicts);
    summary::print_groups(&groups);
    summary::print_topics(&verdicts);
    summary::print_causes(&verdicts, |test| puck.words(test, &[]));
    compare(options, known, &verdicts, &groups)
}

fn puck_words(command: &Path, folder: &Path, options: &Options) -> Vec<String> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut words = vec![text(command), "run".into(), "--each-problem".into()];
    words.extend(["--cache".into(), text(&folder.join("cache"))]);
    words.extend(options.puck_options.iter().cloned().chain(["--".into()]));
    words
}

/// Checks which OpenGL driver tests will get, and returns a hash of its name and version.
fn identify(runner: &Runner, renderer: &str) -> Result<u64> {
    let program = runner.piglit.join("bin/glinfo").to_string_lossy().into_owned();
    let arguments = vec!["-auto".into(), "-fbo".into()];
    let test =
        Test { profile: Profile::QuickGl, name: String::new(), program, arguments, environment: Vec::new() };
    let output = runner.output(&test).context("is piglit installed?")?;
    let field = |name| output.iter().find(|line| line.starts_with(name)).map_or("", String::as_str);
    ensure!(
        field("GL_RENDERER").contains(renderer),
        "OpenGL does not run on {renderer}:\n{}",
        output.join("\n")
    );
    Ok(xxh3_64(field("GL_VERSION").as_bytes()))
}

fn catalogue(options: &Options, llvmpipe: &Runner) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for &profile in &options.profile {
        let may_match =
            |prefix: &String| prefix.starts_with(profile.name()) || profile.name().starts_with(prefix);
        if !options.prefixes.is_empty() && !options.prefixes.iter().any(may_match) {
            continue;
        }
        if profile == Profile::Glmark2 {
            let output = llvmpipe.output(&catalog::glmark2(None)).context("is xvfb installed?")?;
            let scenes: Vec<_> = output.iter().filter_map(|line| catalog::glmark2_scene(line)).collect();
            ensure!(!scenes.is_empty(), "glmark2 validated no scene:\n{}", output.join("\n"));
            tests.extend(scenes.iter().map(|scene| catalog::glmark2(Some(scene))));
        } else {
            tests.extend(catalog::piglit(&llvmpipe.piglit, profile)?);
        }
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    tests.dedup_by(|a, b| a.name == b.name);
    Ok(tests)
}

fn selection(options: &Options, all: &[Test]) -> Result<Vec<Test>> {
    for prefix in &options.prefixes {
        ensure!(
            all.iter().any(|test| test.name.starts_with(prefix)),
            "no test's name starts with {prefix:?}"
        );
    }
    let is_wanted = |test: &&Test| {
        options.prefixes.is_empty() || options.prefixes.iter().any(|prefix| test.name.starts_with(prefix))
    };
    let is_on_topic = |test: &&Test| options.topic.is_none_or(|topic| Topic::of(test).contains(&topic));
    let mut tests = all.iter().filter(is_wanted).filter(is_on_topic).cloned().collect();
    if let Some(size) = options.sample.map(NonZeroUsize::get).or(options.ci.then_some(CI_SAMPLE)) {
        tests = select::sample(tests, size, options.seed);
    }
    Ok(options.shard.take(tests))
}

/// Runs the tests that `journal` has no verdict for, or all of them with `restart`.
fn complete(
    options: &Options,
    runner: &Runner,
    journal: &mut Journal,
    mut tests: Vec<&Test>,
    restart: bool,
) -> Result<()> {
    let target = if runner.puck.is_empty() { "llvmpipe" } else { "Puck" };
    let total = tests.len();
    tests.retain(|test| restart || journal.verdict(&test.name).is_none());
    eprintln!("{target}: {} of {total} tests to run", tests.len());
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {msg} failed, {eta} left")?;
    let progress = ProgressBar::new(tests.len() as u64).with_style(style);

    let (queue, work) = crossbeam_channel::unbounded();
    let _ = batches(&tests, options.batch.get()).into_iter().try_for_each(move |batch| queue.send(batch));
    let (sender, verdicts) = crossbeam_channel::unbounded();
    let jobs = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
    std::thread::scope(|scope| {
        let worker = |(work, sender): (crossbeam_channel::Receiver<_>, crossbeam_channel::Sender<_>)| {
            let record = move |test: &Test, verdict| drop(sender.send((test.name.clone(), verdict)));
            scope.spawn(move || work.iter().try_for_each(|batch| runner.run(batch, &record)))
        };
        let workers: Vec<_> = std::iter::repeat_n((work, sender), jobs.get()).map(worker).collect();
        let mut failed = 0;
        for (name, verdict) in verdicts {
            failed += usize::from(matches!(verdict, Verdict::Fail(_)));
            journal.record(name, verdict)?;
            progress.set_message(failed.to_string());
            progress.inc(1);
            if progress.is_hidden() && progress.position().is_multiple_of(500) {
                eprintln!("{target}: {}/{}, {failed} failed", progress.position(), tests.len());
            }
        }
        progress.finish_and_clear();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn compare(
    options: &Options,
    mut known: Known,
    verdicts: &[(&Test, &Verdict)],
    groups: &BTreeMap<&str, Counts>,
) -> Result<bool> {
    if options.shrink {
        let whole_groups =
            groups.iter().filter(|(_, counts)| counts.selected == counts.tests).map(|(name, _)| *name);
        known.shrink(verdicts.iter().map(|(test, verdict)| (test.name.as_str(), *verdict)), whole_groups);
        fs::write(&options.known, known.to_string())
            .with_context(|| format!("cannot write {}", options.known.display()))?;
    }
    let mut is_as_listed = true;
    for (test, verdict) in verdicts {
        match known.surprise(&test.name, verdict, options.ci) {
            Some(Surprise::NewFailure) => eprintln!("new failure: {}", test.name),
            Some(Surprise::Fixed) => {
                eprintln!("passes now; take it off the list with --shrink: {}", test.name)
            }
            None => continue,
        }
        is_as_listed = false;
    }
    Ok(is_as_listed)
}
