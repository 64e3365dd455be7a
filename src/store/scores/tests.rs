//! Each promise, in a folder and in a bucket.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::layout::{FOLDER, LEVELS, NEW_FOLDER};
use super::merge::MAX_NEW_FILES;
use crate::score::{Score, ScoreTarget};
use crate::store::Store;
use crate::store::objects::Objects;

fn in_folder(test: impl Fn(&Store)) {
    let folder = tempfile::tempdir().unwrap();
    test(&Store::open_or_create(folder.path().to_str().unwrap()).unwrap());
}

fn in_bucket(test: impl Fn(&Store)) {
    in_folder(|store| {
        let mut store = store.clone();
        store.objects = Objects::in_memory();
        test(&store);
    });
}

fn in_both(test: impl Fn(&Store)) {
    in_folder(&test);
    in_bucket(&test);
}

/// Writes one batch. Each score has its number for its time, and in its target.
fn add(store: &Store, numbers: impl IntoIterator<Item = u64>) {
    let mut batch = store.score_batch();
    for number in numbers {
        let score = Score { comment: Some("word ".repeat(400).into()), at_ns: number, ..Score::default() };
        batch.add(&ScoreTarget::RunId(format!("<{number}>").into()), &score, number, number, number).unwrap();
    }
    batch.write().unwrap();
}

fn add_singly(store: &Store, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        add(store, [number]);
        store.merge_scores().unwrap();
    }
}

fn numbers(store: &Store) -> Vec<u64> {
    store.scores().unwrap().into_iter().map(|(_, score)| score.at_ns).collect()
}

fn paths(store: &Store) -> Vec<String> {
    let in_folder = |folder: &'static str| {
        store.objects.files(folder).unwrap().into_iter().map(move |(name, _)| format!("{folder}/{name}"))
    };
    in_folder(NEW_FOLDER).chain(in_folder(FOLDER)).collect()
}

fn content(store: &Store, path: &str) -> String {
    String::from_utf8(store.objects.get(path).unwrap().unwrap().into()).unwrap()
}

fn is_on_disk(store: &Store, number: u64) -> bool {
    paths(store).iter().any(|path| content(store, path).contains(&format!("<{number}>")))
}

#[test]
fn files_stay_few_and_the_stamp_follows_every_change() {
    in_both(|store| {
        let mut stamps = vec![store.scores_stamp().unwrap()];
        assert_eq!(stamps, [""]);
        for number in 0..200 {
            add_singly(store, [number]);
            assert!(paths(store).len() < MAX_NEW_FILES + LEVELS.len());
            stamps.push(store.scores_stamp().unwrap());
        }
        assert!(paths(store).contains(&LEVELS[1].to_owned()));
        assert_eq!(numbers(store), Vec::from_iter(0..200));
        assert_eq!(stamps.last(), Some(&store.scores_stamp().unwrap()));
        store.delete_scores(|_, score| score.at_ns == 3).unwrap();
        stamps.push(store.scores_stamp().unwrap());
        assert_eq!(foldhash::HashSet::from_iter(&stamps).len(), stamps.len());
    });
}

#[test]
fn a_reader_misses_nothing_beside_writers_merges_and_deletions() {
    const WRITERS: u64 = 3;
    const EACH: u64 = 100;
    let must_go = |number: u64| number.is_multiple_of(5);
    in_both(|store| {
        let acknowledged: [AtomicU64; WRITERS as usize] = Default::default();
        let acknowledged_now = || -> Vec<u64> {
            let counts = acknowledged.iter().map(|count| count.load(Ordering::SeqCst)).zip(0..);
            counts.flat_map(|(count, writer)| writer * EACH..writer * EACH + count).collect()
        };
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::SeqCst) {
                    let before = acknowledged_now();
                    store.delete_scores(|_, score| must_go(score.at_ns)).unwrap();
                    for _ in 0..3 {
                        let read = numbers(store);
                        assert!(before.iter().all(|&number| read.contains(&number) != must_go(number)));
                    }
                }
            });
            let writers = acknowledged.iter().zip(0..).map(|(count, writer)| {
                scope.spawn(move || {
                    for number in writer * EACH..(writer + 1) * EACH {
                        add(store, [number]);
                        count.fetch_add(1, Ordering::SeqCst);
                        // A merge may give up when others keep changing its level.
                        let _ = store.merge_scores();
                    }
                })
            });
            let results: Vec<_> = Vec::from_iter(writers).into_iter().map(|writer| writer.join()).collect();
            is_done.store(true, Ordering::SeqCst);
            assert!(results.iter().all(Result::is_ok));
        });
        store.delete_scores(|_, score| must_go(score.at_ns)).unwrap();
        assert_eq!(numbers(store), Vec::from_iter((0..WRITERS * EACH).filter(|&number| !must_go(number))));
    });
}

#[test]
fn a_merge_that_read_a_score_before_its_deletion_does_not_bring_it_back() {
    in_bucket(|store| {
        add(store, [1, 2]);
        let mut tries = 0;
        let read_and_be_overtaken = || {
            let lines = store.stored_scores()?.lines;
            tries += 1;
            if tries == 1 {
                assert_eq!(store.delete_scores(|_, score| score.at_ns == 1)?, 1);
            }
            Ok(lines)
        };
        store.add_to_level(LEVELS[0], read_and_be_overtaken).unwrap();
        assert_eq!((tries, numbers(store), is_on_disk(store, 1)), (2, vec![2], false));
    });
}

#[test]
fn a_deletion_reaches_every_level_and_counts_a_repeat_once() {
    in_both(|store| {
        add_singly(store, (0..170).chain([7]));
        let gone = [7, 140, 169];
        assert!(gone.iter().all(|&number| is_on_disk(store, number)));
        assert_eq!(store.delete_scores(|_, score| gone.contains(&score.at_ns)).unwrap(), 3);
        assert!(!gone.iter().any(|&number| is_on_disk(store, number)));
        assert_eq!(numbers(store).len(), 167);
    });
}

#[test]
fn a_deletion_takes_what_a_crashed_writer_left() {
    in_folder(|store| {
        let left = store.folder().unwrap().join(NEW_FOLDER).join("1.scores#1");
        std::fs::create_dir_all(left.parent().unwrap()).unwrap();
        std::fs::write(&left, "<1>").unwrap();
        store.delete_scores(|_, _| true).unwrap();
        assert!(!left.exists());
    });
}

#[test]
fn damage_is_named_costs_only_its_lines_and_outlasts_a_merge() {
    type Harm = fn(String) -> String;
    let cases: [(Harm, &[u64], &str); 4] = [
        (|text| text.replace("<101>", "<109>"), &[100, 102], "1 of its 3 scores cannot be read"),
        (|text| text.split_inclusive('\n').take(2).collect(), &[100], "2 of its 3 scores cannot be read"),
        (|text| text.replace("nonce", "n0nce"), &[100, 101, 102], "it may have had more"),
        (|_| String::new(), &[], "it may have had more"),
    ];
    for (harm, kept, message) in cases {
        in_bucket(|store| {
            add(store, 100..103);
            let path = paths(store).remove(0);
            store.objects.put(&path, harm(content(store, &path)).into()).unwrap();
            let check = || {
                let damage = store.damaged_scores().unwrap();
                assert!(damage.len() == 1 && damage[0].contains(&path) && damage[0].contains(message));
                assert_eq!(Vec::from_iter(numbers(store).into_iter().filter(|&it| it >= 100)), kept);
            };
            check();
            add_singly(store, 0..40);
            assert!(!paths(store).contains(&path));
            check();
        });
    }
}
