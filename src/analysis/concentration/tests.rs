//! Seeded traffic, in which it is known what sets a finding's runs apart.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::config::Config;
use crate::detect::{Detectors, Hit, Waste, finding_id};
use crate::query::DAY_NS;
use crate::run::{ModelUse, ToolUse, Totals};
use crate::store::TraceId;
use crate::tables::{RunTables, Summary};
use crate::text::Name;
use crate::value::PlainValue;

const MONDAY_NS: u64 = 20_808 * DAY_NS;
const KIND: &str = "tool-error";

/// All its runs share these.
struct Chat {
    /// Days since Monday, from 0 to 7.
    day: f64,
    version: &'static str,
    attributes: Vec<(String, String)>,
    user: Option<String>,
    runs: u64,
    calls_the_tool: bool,
    /// For each finding, the chance that a run shows it.
    chances: Vec<f64>,
}

impl Chat {
    /// With a version, a tier and 20 attributes that have nothing to do with each other.
    fn random(rng: &mut ChaCha8Rng) -> Self {
        let unrelated = |number: usize| {
            (format!("trait{number}"), rng.random_range(0..[2, 3, 5, 12][number % 4]).to_string())
        };
        let mut attributes = Vec::from_iter((0..20).map(unrelated));
        attributes.push(("tier".into(), if rng.random_bool(0.15) { "enterprise" } else { "free" }.into()));
        Self {
            day: rng.random_range(0.0..7.0),
            version: ["v1", "v2"].choose(rng).unwrap(),
            attributes,
            user: None,
            runs: rng.random_range(1..=4),
            calls_the_tool: true,
            chances: Vec::new(),
        }
    }

    fn is_enterprise(&self) -> bool {
        self.attributes[20].1 == "enterprise"
    }

    fn set(&mut self, key: &str, value: impl ToString) {
        self.attributes.push((key.into(), value.to_string()));
    }

    fn fails(&mut self, is_affected: bool, chance: f64, otherwise: f64) {
        self.chances.push(if is_affected { chance } else { otherwise });
    }
}

fn subject(finding: usize) -> String {
    format!("pay: error {finding}")
}

fn runs_of(chat: &Chat, number: u64, rng: &mut ChaCha8Rng, detectors: &Detectors) -> Vec<Summary> {
    let kind = detectors.kind_named(KIND).unwrap();
    let attribute = |(key, value): &(String, String)| (Name::from(key), PlainValue::Text(value.into()));
    let run = |position: u64| {
        let totals = Totals {
            trace_ids: vec![TraceId(rng.random())],
            conversation_id: Some(format!("chat {number}").into()),
            user_id: chat.user.as_ref().map(Into::into),
            agent: "support".into(),
            harness_version: chat.version.into(),
            start_ns: MONDAY_NS + (chat.day * DAY_NS as f64) as u64 + position * 30_000_000_000,
            attributes: chat.attributes.iter().map(attribute).collect(),
            tools: Vec::from_iter(
                chat.calls_the_tool.then(|| ToolUse { tool: "pay".into(), ..ToolUse::default() }),
            ),
            models: vec![ModelUse {
                model: Some(format!("model of {}", chat.version).into()),
                ..ModelUse::default()
            }],
            ..Totals::default()
        };
        let shown = chat.chances.iter().enumerate().filter(|(_, chance)| rng.random_bool(**chance));
        let hit = |(finding, _)| Hit {
            kind,
            subject: Some(subject(finding).into()),
            steps: vec![1],
            waste: Waste::default(),
        };
        Summary { totals, hits: shown.map(hit).collect(), eligible: [kind].into_iter().collect() }
    };
    (0..chat.runs).map(run).collect()
}

/// One for each of the chances that `shape` gives a chat.
fn examinations(seed: u64, chats: u64, shape: impl Fn(&mut Chat, &mut ChaCha8Rng)) -> Vec<Examination> {
    let detectors = Detectors::new(&Config::default()).unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (mut runs, mut findings) = (Vec::new(), 0);
    for number in 0..chats {
        let mut chat = Chat::random(&mut rng);
        shape(&mut chat, &mut rng);
        findings = chat.chances.len();
        runs.extend(runs_of(&chat, number, &mut rng, &detectors));
    }
    let mut tables = RunTables::of(&Vec::from_iter(&runs), &detectors).unwrap();
    tables.add_causes(&detectors).unwrap();
    let all = ExaminedRuns::of(&tables, 0).unwrap();
    let of_finding = |finding| {
        let subject = subject(finding);
        let hits = Vec::from_iter(
            all.hits_of(&finding_id(KIND, "support", Some(&subject))).iter().map(|hit| hit.run),
        );
        examine(
            &all,
            &Examined { agent: "support", kind: KIND, subject: Some(&subject), hits: &hits, is_new: false },
        )
        .unwrap()
    };
    (0..findings).map(of_finding).collect()
}

/// The concentrations' queries, in which any time reads `time`.
fn found(chats: u64, shape: impl Fn(&mut Chat, &mut ChaCha8Rng)) -> Vec<String> {
    let query = |found: &Concentration| {
        if found.query.starts_with("started_at") { "time".into() } else { found.query.clone() }
    };
    let mut queries = Vec::from_iter(examinations(1, chats, shape)[0].concentration.iter().map(query));
    queries.sort();
    queries
}

/// Twenty findings, from rare to common. Half strike whole conversations, and half of the chats call the tool.
fn share_with_a_false_concentration(seeds: u64, chats: u64) -> f64 {
    let shape = |chat: &mut Chat, rng: &mut ChaCha8Rng| {
        chat.calls_the_tool = rng.random_bool(0.5);
        for finding in 0..20 {
            let rate = if chat.calls_the_tool { [0.02, 0.05, 0.1, 0.2, 0.4][finding % 5] } else { 0.0 };
            chat.chances.push(if finding < 10 { rate } else { f64::from(rng.random_bool(rate)) });
        }
    };
    let all = Vec::from_iter((0..seeds).flat_map(|seed| examinations(seed, chats, shape)));
    all.iter().filter(|examination| !examination.concentration.is_empty()).count() as f64 / all.len() as f64
}

#[test]
fn unrelated_attributes_seldom_give_a_concentration() {
    assert!(share_with_a_false_concentration(10, 300) < 0.05);
}

#[test]
#[ignore = "takes a minute"]
fn unrelated_attributes_seldom_give_a_concentration_in_any_traffic() {
    for chats in [100, 400, 1_500, 5_000] {
        let share = share_with_a_false_concentration(25, chats);
        println!("{chats} chats: {:.1}% of 500 findings", share * 100.0);
        assert!(share < 0.05);
    }
}

#[test]
fn an_outage_for_one_tier_is_told_once_and_blames_no_version() {
    let shape = |chat: &mut Chat, rng: &mut ChaCha8Rng| {
        chat.set("plan", if chat.is_enterprise() || rng.random_bool(0.1) { "annual" } else { "monthly" });
        chat.fails(chat.is_enterprise() && chat.day > 4.0, 1.0, 0.0);
    };
    assert_eq!(found(300, shape), ["attr.tier:enterprise", "time"]);
    let Scope { counts, others, since, versions, .. } = examinations(1, 300, shape).remove(0).scope;
    assert_eq!((counts.hits, others.hits), (counts.runs, 0));
    assert_eq!(since.unwrap().format("%A").to_string(), "Friday");
    assert_eq!(versions, Versions::Several { with_hits: 2, ran: 2 });
}

#[test]
fn a_bad_canary_is_blamed_and_not_what_it_brings_along() {
    let shape = |chat: &mut Chat, _: &mut ChaCha8Rng| {
        chat.version = if chat.day < 3.5 { "v1" } else { chat.version };
        chat.set("build", chat.version);
        chat.fails(chat.version == "v2", 0.4, 0.02);
    };
    assert_eq!(found(400, shape), ["time", "version:v2"]);
}

#[test]
fn a_version_is_not_blamed_for_the_time_in_which_it_ran() {
    // It takes over at noon, just as the outage begins.
    let cut_over = |chat: &mut Chat, _: &mut ChaCha8Rng| {
        chat.version = if chat.day < 3.5 { "v1" } else { "v2" };
        chat.set("pod", chat.version);
        chat.fails(chat.day >= 3.5, 0.5, 0.02);
    };
    assert_eq!(found(600, cut_over), ["time"]);
    // Its share grows on the day of an outage that strikes both alike.
    let ramp = |chat: &mut Chat, rng: &mut ChaCha8Rng| {
        chat.version = if rng.random_bool(if chat.day < 5.0 { 0.05 } else { 0.8 }) { "v2" } else { "v1" };
        chat.fails(chat.day >= 5.0, 0.5, 0.02);
    };
    assert_eq!(found(600, ramp), ["time"]);
}

#[test]
fn a_version_that_adds_a_failing_tool_is_blamed() {
    let shape = |chat: &mut Chat, rng: &mut ChaCha8Rng| {
        chat.calls_the_tool = chat.version == "v2" && rng.random_bool(0.3);
        chat.fails(chat.calls_the_tool, 1.0, 0.0);
    };
    assert_eq!(found(200, shape), ["version:v2"]);
}

#[test]
fn an_outage_that_ended_has_both_its_times() {
    let shape = |chat: &mut Chat, _: &mut ChaCha8Rng| chat.fails((2.25..2.75).contains(&chat.day), 0.9, 0.01);
    let Examination { scope, rise_p_value, .. } = examinations(1, 600, shape).remove(0);
    let hour = |time: Option<chrono::DateTime<chrono::Utc>>| {
        (time.unwrap().timestamp() - MONDAY_NS as i64 / 1_000_000_000) / 3_600
    };
    assert!((53..=55).contains(&hour(scope.since)) && (64..=66).contains(&hour(scope.until)), "{scope:?}");
    assert_eq!(rise_p_value, None);
}

#[test]
fn two_reasons_are_both_found() {
    let shape = |chat: &mut Chat, _: &mut ChaCha8Rng| {
        chat.fails(chat.is_enterprise() || chat.attributes[2].1 == "0", 0.5, 0.01);
    };
    assert_eq!(found(400, shape), ["attr.tier:enterprise", "attr.trait2:0"]);
}

#[test]
fn one_long_conversation_is_no_concentration() {
    let shape = |chat: &mut Chat, rng: &mut ChaCha8Rng| {
        let is_stuck = chat.is_enterprise() && rng.random_bool(0.07);
        chat.runs = if is_stuck { 40 } else { 1 };
        chat.fails(is_stuck, 1.0, 0.0);
    };
    assert!(examinations(1, 200, shape)[0].scope.counts.hits >= 40);
    assert_eq!(found(200, shape), [""; 0]);
}

#[test]
fn ids_are_skipped() {
    let with_key = |key: &'static str, value: &'static str| {
        found(300, move |chat, rng| {
            let customer = rng.random_range(0..8);
            chat.set(key, format!("{value}{customer}"));
            chat.fails(customer == 0, 0.8, 0.01);
        })
    };
    assert_eq!(with_key("team name", "no. "), [r#""attr.team name":"no. 0""#]);
    for (key, value) in [("customer.id", "c"), ("accountId", "a"), ("contact", "ann@example.com")] {
        assert_eq!(with_key(key, value), [""; 0], "{key}");
    }
}

#[test]
fn one_heavy_user_puts_no_blame_on_their_tier() {
    let with_users = |users: u32| {
        found(300, move |chat, rng| {
            let is_stuck = chat.is_enterprise() && rng.random_bool(0.5);
            chat.user = Some(if is_stuck {
                format!("stuck {}", rng.random_range(0..users))
            } else {
                rng.random::<u32>().to_string()
            });
            chat.fails(is_stuck, 1.0, 0.0);
        })
    };
    assert_eq!(with_users(1), [""; 0]);
    assert_eq!(with_users(20), ["attr.tier:enterprise"]);
}

#[test]
fn an_outage_that_ended_under_the_old_version_is_not_cured_by_the_new() {
    let ending_on = |day: f64| {
        let shape = move |chat: &mut Chat, _: &mut ChaCha8Rng| {
            chat.version = if chat.day < 4.0 { "v1" } else { "v2" };
            chat.fails((2.0..day).contains(&chat.day), 1.0, 0.0);
        };
        examinations(1, 300, shape).remove(0)
    };
    assert!(ending_on(3.0).scope.ended_by_itself);
    assert!(!ending_on(4.0).scope.ended_by_itself);
    assert_eq!(ending_on(4.0).stopped_version.as_deref(), Some("v1"));
}
