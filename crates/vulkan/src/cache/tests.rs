//! What the end-to-end tests cannot arrange: another driver, and files of a chosen age.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::*;
use crate::shader::ModuleId;

const RECIPE: Recipe = Recipe::Compute(ModuleId { family: 1, variant: 2, is_pull: false });

#[test]
fn a_new_driver_is_given_the_recipes_and_the_translations_but_not_the_old_one_s_code() {
    let root = tempfile::tempdir().unwrap();
    let options = Options { cache: Some(root.path().to_owned()), ..Options::default() };
    let open = |upgrades: u32| {
        let mut device = Device::open(&options).unwrap();
        Arc::get_mut(&mut device).unwrap().properties.driver_version += upgrades;
        Cache::open(&device, &options).unwrap()
    };
    let first = open(0);
    first.store(1, b"translated");
    assert!(!first.has(&RECIPE) && first.list(&RECIPE));
    drop(first);
    assert!(open(0).has(&RECIPE));

    let upgraded = open(1);
    assert_eq!((&upgraded.listed[..], upgraded.load(1).unwrap()), (&[RECIPE][..], b"translated".to_vec()));
    assert!(!upgraded.has(&RECIPE) && upgraded.list(&RECIPE));
    drop(upgraded);
    assert!(open(1).has(&RECIPE));
}

fn write_aged(path: &Path, days: u64) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, [0; 4000]).unwrap();
    age(path, days);
}

fn age(path: &Path, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 86_400);
    File::options().write(true).open(path).unwrap().set_modified(then).unwrap();
}

#[test]
fn past_the_limit_the_entries_that_were_used_longest_ago_go_and_nothing_else() {
    let root = tempfile::tempdir().unwrap();
    let old_build = root.path().join("0.0.9-0123456789abcdef");
    write_aged(&old_build.join("a.translations"), 400);
    write_aged(&old_build.join(".tmpCrash0"), 300);
    let foreign = ["saves/a.translations", "b.pipelines"].map(|name| root.path().join(name));
    foreign.iter().for_each(|path| write_aged(path, 500));

    let name = |index: u64| format!("{index}.{TRANSLATIONS}");
    let folder = Folder::new(root.path(), 8 * 4096);
    for index in 0..9 {
        assert!(folder.store(&name(index), &[0; 4000]));
        age(&root.path().join(env!("PUCK_TRANSLATOR_HASH")).join(name(index)), 100 - index);
    }
    // The oldest becomes the newest.
    folder.load(&name(0)).unwrap();
    Folder::new(root.path(), 8 * 4096).trim();

    let kept: Vec<_> = (0..9).filter(|&index| folder.load(&name(index)).is_some()).collect();
    assert_eq!(kept, [0, 4, 5, 6, 7, 8]);
    assert!(!old_build.exists() && foreign.iter().all(|path| path.exists()));
}
