//! Which tests a run covers.

use std::collections::BTreeMap;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::catalog::{Test, group};

/// One of `count` parts that together hold every test once.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(number, count): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse);
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

impl Shard {
    pub fn take(self, tests: Vec<Test>) -> Vec<Test> {
        tests.into_iter().skip(self.number - 1).step_by(self.count).collect()
    }
}

/// At most `size` tests of each group: those whose names hash lowest. A larger sample with the same
/// seed therefore holds the smaller one, whatever else piglit has.
pub fn sample(tests: Vec<Test>, size: usize, seed: u64) -> Vec<Test> {
    let mut groups = BTreeMap::<String, Vec<Test>>::new();
    for test in tests {
        groups.entry(group(&test.name).to_owned()).or_default().push(test);
    }
    let draw = |mut tests: Vec<Test>| {
        tests.sort_by_cached_key(|test| xxh3_64_with_seed(test.name.as_bytes(), seed));
        tests.into_iter().take(size)
    };
    groups.into_values().flat_map(draw).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tests() -> Vec<Test> {
        let named = |name| Test { name, ..crate::catalog::glmark2(None) };
        (0..20)
            .map(|index| format!("shader/big/{index}"))
            .chain(["shader/small/0".into()])
            .map(named)
            .collect()
    }

    fn names(tests: Vec<Test>) -> Vec<String> {
        let mut names: Vec<_> = tests.into_iter().map(|test| test.name).collect();
        names.sort();
        names
    }

    #[test]
    fn shards_hold_every_test_once() {
        let shards = ["1/3", "2/3", "3/3"].map(|shard| shard.parse::<Shard>().unwrap().take(tests()));
        assert_eq!(names(shards.concat()), names(tests()));
        assert!(["0/3", "4/3", "1/0", "1"].iter().all(|shard| shard.parse::<Shard>().is_err()));
    }

    #[test]
    fn a_sample_covers_every_group_and_grows_by_adding() {
        let (small, large) = (names(sample(tests(), 3, 1)), names(sample(tests(), 6, 1)));
        assert_eq!((small.len(), large.len()), (4, 7));
        assert!(small.iter().all(|name| large.contains(name)));
        assert_ne!(small, names(sample(tests(), 3, 2)));
    }
}
