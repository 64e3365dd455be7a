//! Seeded sends, imports, crashes, restarts and prunes, against a map.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::support::traces::{DAY_NS, MONDAY_NS};

const TRACES: u64 = 24;

/// Pairs of traces share a run id; the first half of the runs are a day older than the rest.
fn trace(number: u64) -> Vec<Span> {
    let day = number / (TRACES / 2);
    healthy(number)
        .resource("harness.run.id", run_id(number))
        .starting(MONDAY_NS + day * DAY_NS + number)
        .spans()
}

fn run_id(trace: u64) -> String {
    format!("run-{:02}", trace / 2)
}

#[test]
fn the_store_holds_exactly_what_a_map_would() {
    for seed in 0..3 {
        let (mut rng, project) = (ChaCha8Rng::seed_from_u64(seed), Project::with(&trace(TRACES - 1)));
        let mut model: BTreeSet<(u64, usize)> = (0..4).map(|span| (TRACES - 1, span)).collect();
        let mut serving = project.serve(&[]);
        for step in 0..25 {
            let picked: Vec<_> = (0..rng.random_range(1..8))
                .map(|_| (rng.random_range(0..TRACES), rng.random_range(0..4)))
                .collect();
            let batch: Vec<_> =
                picked.iter().map(|(number, span)| trace(*number).swap_remove(*span)).collect();
            let action = *["send", "send", "send", "import", "import", "crash", "restart", "prune"]
                .choose(&mut rng)
                .unwrap();
            match action {
                "send" => serving.send(&batch),
                "import" => drop(project.import(&batch)),
                _ => {
                    if action == "restart" {
                        serving.stop();
                    } else {
                        serving.kill();
                        serving.wait();
                    }
                    if action == "prune" {
                        project.ok(&["prune", "--before", "2026-12-22"]);
                        model.retain(|(number, _)| *number >= TRACES / 2);
                    }
                    serving = project.serve(&[]);
                }
            }
            if matches!(action, "send" | "import") {
                model.extend(picked);
            }
            let mut expected = BTreeMap::<String, u64>::new();
            model.iter().for_each(|(number, _)| *expected.entry(run_id(*number)).or_default() += 1);
            assert_eq!(stored(&project), Vec::from_iter(expected), "seed {seed}, step {step}: {action}");
        }
    }
}
