//! A disk that is really full.

use std::process::Command;

use rand::distr::{Alphanumeric, SampleString};
use rand::{SeedableRng, rngs::StdRng};

use crate::store::*;
use crate::support::traces::{DAY_NS, MONDAY_NS};
use crate::support::{Output, assert_has, eventually};

const PRUNE: [&str; 3] = ["prune", "--before", "2026-12-21"];

/// A project whose store lies on a disk of 8 MiB.
struct SmallDisk(Project);

impl SmallDisk {
    fn new() -> Self {
        let project = Project::new();
        std::fs::create_dir(project.path(".tracemend")).unwrap();
        let mount = ["-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs"];
        Output::of(Command::new("mount").args(mount).arg(project.path(".tracemend"))).exits(0);
        Self(project)
    }

    fn fill(&self) {
        let _ = std::fs::remove_dir_all(self.0.path(".tracemend/cache"));
        assert!(std::fs::write(self.0.path(".tracemend/filler"), vec![1; 8 << 20]).is_err());
        assert_eq!(self.free_bytes(), 0);
    }

    fn free_bytes(&self) -> u64 {
        let disk = rustix::fs::statvfs(self.0.path(".tracemend")).unwrap();
        disk.f_bavail * disk.f_frsize
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(self.0.path(".tracemend")).status();
    }
}

/// A run of four spans that takes some 40 kB however it is packed. Those from number 100 on are a month old.
fn bulky(number: u64) -> Trace {
    let text = Alphanumeric.sample_string(&mut StdRng::seed_from_u64(number), 50_000);
    let run = Trace::new(number, "v1").turn("read", "{}", &text).chat();
    if number < 100 { run } else { run.starting(MONDAY_NS - 30 * DAY_NS) }
}

#[test]
#[ignore = "needs root"]
fn prune_frees_space_and_keeps_the_figures() {
    // Without a reserve, as in a store that filled up at once, it takes a segment of only old runs.
    for has_reserve in [true, false] {
        let disk = SmallDisk::new();
        let project = &disk.0;
        project.import(&spans((0..10).chain(100..110).map(bulky)));
        if !has_reserve {
            project.import(&spans((110..130).map(bulky)));
            std::fs::remove_file(project.path(".tracemend/reserve")).unwrap();
        }
        let metrics = project.ok(&["metrics"]);
        disk.fill();
        project.ok(&PRUNE);
        assert!(disk.free_bytes() > 300_000, "{}", disk.free_bytes());
        assert_eq!((stored(project), project.ok(&["metrics"])), (whole(0..10), metrics));
        project.ok(&["doctor"]);
    }
}

#[test]
#[ignore = "needs root"]
fn with_no_room_at_all_prune_says_what_it_needs_and_loses_nothing() {
    let disk = SmallDisk::new();
    disk.0.import(&spans([bulky(0), bulky(100)]));
    std::fs::remove_file(disk.0.path(".tracemend/reserve")).unwrap();
    disk.fill();
    assert_has(&disk.0.error(&PRUNE), "free as much as the largest file");
    assert_eq!(stored(&disk.0), whole([0, 100]));
}

#[test]
#[ignore = "needs root"]
fn a_collector_is_unhealthy_for_as_long_as_it_refuses_batches_and_prune_cures_it() {
    let disk = SmallDisk::new();
    let project = &disk.0;
    project.import(&spans((100..130).map(bulky)));
    let serving = project.serve(&[]);
    serving.send(&bulky(130).spans());
    disk.fill();
    // A small request fits into what this leaves, and a large one does not.
    let filler = std::fs::File::options().write(true).open(project.path(".tracemend/filler")).unwrap();
    filler.set_len(filler.metadata().unwrap().len() - (64 << 10)).unwrap();
    let batch = spans((1..10).map(bulky));
    assert_eq!(serving.try_send(&batch).unwrap().status, 503);
    serving.send(&healthy(0).spans());
    // Long enough for the collector to look for room twice.
    for _ in 0..25 {
        assert_eq!(serving.get("/healthz", &[]).status, 503);
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_has(&serving.get("/metrics", &[]).text(), "tracemend_collector_writable 0");

    assert_has(&project.ok(&PRUNE), "Deleted 31 runs");
    eventually("it is healthy", || serving.get("/healthz", &[]).status == 200);
    serving.send(&batch);
    assert_eq!(stored(project), whole(0..10));
}

#[test]
#[ignore = "needs root"]
fn a_default_spool_that_would_not_last_is_refused() {
    let disk = SmallDisk::new();
    let endpoint = crate::store::bucket::server(|_| (403, "<Error><Code>Reached</Code></Error>".into()));
    let serve = |variable: &str| {
        let mut command = disk.0.command(&["serve", "--grpc", "0", "--http", "0", "--store", "s3://traces"]);
        command.env_clear().env("AWS_ENDPOINT_URL", &endpoint).env(variable, disk.0.path(".tracemend"));
        Output::of(command.env("AWS_ACCESS_KEY_ID", "key").env("AWS_SECRET_ACCESS_KEY", "secret"))
            .exits(2)
            .stderr
    };
    assert_has(&serve("HOME"), "a temporary file system");
    assert_has(&serve("XDG_STATE_HOME"), "set TRACEMEND_SPOOL");
    assert_has(&serve("TRACEMEND_SPOOL"), "Reached");
}
