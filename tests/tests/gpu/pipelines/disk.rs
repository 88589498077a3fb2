//! The cache's folder.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::tempdir;

use super::*;

fn open(folder: &Path, compiling: Compiling) -> Sum {
    let sum = Sum::new(Config { cache: Some(folder.to_owned()), compiling, ..config(Guest::Navi21) });
    sum.machine.gpu.finish_compiling().unwrap();
    sum
}

/// How many shaders a run translates, and how many pipelines it takes from the cache.
fn run(folder: &Path, values: &[u32]) -> (u64, u64) {
    let report = open(folder, Compiling::default()).add(values).check();
    (report.shaders_compiled, report.pipelines.from_cache)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    children.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_second_run_translates_nothing_and_has_every_pipeline_before_its_first_draw() {
    let folder = tempdir().unwrap();
    assert_eq!(run(folder.path(), &[1, 2, 3]), (4, 0));
    let saved = files(folder.path());
    let report = open(folder.path(), Compiling::default()).add(&[1, 2, 3]).check();
    assert_eq!((report.shaders_compiled, report.pipelines_created), (0, 3));
    assert_eq!((report.pipelines.from_cache, report.pipelines.ahead), (3, 3));
    assert_eq!(files(folder.path()).len(), saved.len());
}

#[test]
fn a_title_builds_its_own_pipelines_and_those_of_no_title() {
    let folder = tempdir().unwrap();
    let titled = |title: &str, value| {
        let compiling = Compiling { title: Some(title.to_owned()), ..Compiling::default() };
        let report = open(folder.path(), compiling).add(&[value]).check();
        (report.shaders_compiled, report.pipelines.from_cache)
    };
    assert_eq!(["one", "other", "one"].map(|title| titled(title, 1)), [(2, 0), (0, 0), (0, 1)]);
    run(folder.path(), &[2]);
    assert_eq!(titled("one", 2), (0, 1));
}

#[test]
fn two_runs_at_once_both_leave_their_pipelines() {
    let folder = tempdir().unwrap();
    run(folder.path(), &[1]);
    let mut both = [(); 2].map(|()| open(folder.path(), Compiling::default()));
    both[0].add(&[2]).check();
    both[1].add(&[3]).check();
    drop(both);
    assert_eq!(run(folder.path(), &[1, 2, 3]), (0, 3));
}

#[test]
fn damaged_files_are_made_again() {
    let folder = tempdir().unwrap();
    run(folder.path(), &[1]);
    let damages: [fn(&mut Vec<u8>); 2] = [|bytes| *bytes.last_mut().unwrap() ^= 1, |bytes| bytes.truncate(7)];
    for damage in damages {
        for path in files(folder.path()) {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!([(); 2].map(|()| run(folder.path(), &[1])), [(2, 0), (0, 1)]);
    }
}

#[test]
fn a_listed_pipeline_whose_translations_are_gone_is_made_again() {
    let folder = tempdir().unwrap();
    run(folder.path(), &[1]);
    let mut translations = files(folder.path());
    translations.retain(|path| path.extension().is_some_and(|kind| kind == "translations"));
    translations.iter().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(run(folder.path(), &[1]).0, 2);
}

#[test]
fn another_version_s_files_are_not_read_and_stay_while_there_is_room() {
    let folder = tempdir().unwrap();
    run(folder.path(), &[1]);
    let mut children = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let other = folder.path().join("0.0.1-0123456789abcdef");
    fs::rename(children.find(|path| path.is_dir()).unwrap(), &other).unwrap();
    let kept = files(&other);
    assert_eq!(run(folder.path(), &[1]), (2, 0));
    assert_eq!(files(&other), kept);
}

#[test]
fn the_folder_stays_within_its_limit() {
    let folder = tempdir().unwrap();
    let size =
        || files(folder.path()).iter().map(|path| path.metadata().unwrap().len().div_ceil(4096)).sum::<u64>();
    let compiling = || Compiling { cache_limit: 8 * 4096, ..Compiling::default() };
    for values in [[1, 2, 3, 4], [5, 6, 7, 8]] {
        open(folder.path(), compiling()).add(&values).check();
        // The ledger is not counted.
        assert!((3..=8 + 1).contains(&size()), "{} blocks", size());
    }
}

#[test]
fn a_cache_that_cannot_be_written_does_no_harm() {
    assert_eq!(run(tempfile::NamedTempFile::new().unwrap().path(), &[1]), (2, 0));
}
