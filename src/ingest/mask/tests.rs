use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::text::TextMasker;
use crate::config::Privacy;
use crate::dialect::DigestKey;

/// Stands for `TAIL`, so that no secret scanner takes this file for a leak.
const TAIL: &str = "Zx81Qm4Lp0Vw7Ty2Kd9Rb3Nc";

fn masker(patterns: &[&str]) -> TextMasker {
    let mask = patterns.iter().map(|pattern| pattern.to_string()).collect();
    let privacy = Privacy { mask, mask_keys: vec!["customer.ssn".into()], ..Privacy::default() };
    TextMasker::new(&privacy, DigestKey([7; 16])).unwrap()
}

/// `«…»` marks what must be masked; all else must stay.
#[track_caller]
fn check(masker: &TextMasker, example: &str) {
    let example = example.replace("TAIL", TAIL);
    let text = example.replace(['«', '»'], "");
    let masked = masker.mask(&text).unwrap_or(text);
    let without_digests = regex::Regex::new(r"\[masked:[0-9a-f]{8}\]").unwrap().replace_all(&masked, "*");
    assert_eq!(without_digests, regex::Regex::new("«[^»]*»").unwrap().replace_all(&example, "*"));
    assert_eq!(masker.mask(&masked), None, "masking again changed {masked}");
}

#[test]
fn keys_and_tokens_are_found_by_their_prefix() {
    let masker = masker(&[]);
    for example in [
        "use «sk-proj-TAIL_TAIL-x», then «sk-ant-api03-TAIL».",
        r#"{"note": "first line\n«sk-TAIL»"}"#,
        "«ghp_TAIL» «github_pat_11_TAIL» «hf_TAIL» «xoxb-1234567-TAIL» «AIzaTAIL» «sk_live_TAIL»",
        "id «AKIAIOSFODNN7EXAMPLE» of the account",
        "the token «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.TAIL».",
        "curl -H 'X-Auth: Bearer «TAIL»' and Basic «dXNlcjpwYXNzd29yZA==»",
        "«-----BEGIN RSA PRIVATE KEY-----\nTAIL\nTAIL\n-----END RSA PRIVATE KEY-----» is the key",
        r#"{"cut": "«-----BEGIN PRIVATE KEY-----\nTAIL»", "next": 1}"#,
        "/search?q=my%20«sk-TAIL»&page=2",
    ] {
        check(&masker, example);
    }
}

#[test]
fn values_are_found_by_their_name() {
    let masker = masker(&[]);
    for example in [
        r#"{"user": "ann", "password": "«open \"sesame\"»", "apiKey":"«k1»"}"#,
        r#"{"arguments": "{\"client_secret\": \"«a\\\"b»\", \"n\": 1}"}"#,
        "{'db_password': '«hunter2»', 'host': 'db'}",
        "OPENAI_API_KEY=«abc123» python agent.py --password=«hunter2»",
        "https://api.example.com/v1?access_token=«abc123»&limit=5",
        "postgres://admin:«p@ss»@db.example.com:5432/app",
        "Authorization: Bearer «abcdef»\nCookie: «a=1; b=2»\nAccept: */*",
        "login(user=\"ann\", password=\"«hunter2»\")",
        "password: «swordfish»\nuser: ann",
        r#"{"x-api-key": ["«one»", "«two»"], "token": "«9f8e7d6c5b4a»"}"#,
        r#"{"customer_ssn": "«078-05-1120»"}"#,
        r#"{"password": "«cut sho»"#,
        "{'url': 'https://x.io/?password=«b»', 'n': 1}",
    ] {
        check(&masker, example);
    }
}

#[test]
fn code_markdown_and_yaml_do_not_hide_a_value_from_its_name() {
    let masker = masker(&[]);
    for example in [
        "**API key:** «abcdef123456» and **Password**: `«hunter2»`",
        "password=b'«hunter2»'; {b'authorization': b'Token «1»'}; secret = f\"a{b}\"",
        r#"os.environ["OPENAI_API_KEY"] = "«abc»""#,
        r#"password: str = "«hunter2»"; 'secret' => '«abc123»'"#,
        "password: |\n  «correct horse»\nuser: ann",
        r#"{"file": "api_key: >-\n  «abc123»\nuser: ann"}"#,
        "cli --token «abc12345» --password VALUE --secret --verbose2",
        "header=Bearer%20«TAIL»",
        "https://hooks.slack.com/services/«T01/B02/TAIL»",
    ] {
        check(&masker, example);
    }
}

#[test]
fn a_password_of_letters_only_is_masked_where_it_is_surely_a_value() {
    let masker = masker(&[]);
    for example in [
        "PWD=«violetwalrus» and PGPASSWORD=«root» psql",
        "Server=db;Pwd=«violetwalrus»;User Id=bob",
        "curl -u bob:«violetwalrus» https://example.com; sshpass -p «violetwalrus» ssh -p 22 host",
        "mysql -u root -p«violetwalrus» shop && mkdir -p build",
        r#"[{"name": "DB_PASSWORD", "value": "«violetwalrus»"}, {"name": "DB_HOST", "value": "db"}]"#,
        "<password>«violetwalrus»</password> JWT_SECRET=«changeit» --password «violetwalrus» deploy",
        "password: «violetWalrus»\npassword: «Xk9f.pass»\nDB_PASSWORD=«$uperXk9f1» password=«Xk9f(pass)1»",
        r#"[{"password": "«@dmin123»"}, {"password": "«john.doe»"}, {"private_key": "deploy.pem"}]"#,
        "POSTGRES_PASSWORD: «admin»\nPOSTGRES_USER: admin",
    ] {
        check(&masker, example);
    }
}

#[test]
fn urls_keep_their_address_and_lose_their_secret() {
    let masker = masker(&[]);
    for example in [
        "https://hooks.slack.com/triggers/«T01/123/TAIL» and https://slack.com/help/articles/12345678",
        "https://a.blob.core.windows.net/c?sv=2024&sig=«TAIL%3D»&sp=r",
        "https://example.com/v1/models?key=«TAIL»&alt=sse",
        "git clone https://«TAIL»@example.com/a.git git@example.com:a/b.git",
    ] {
        check(&masker, example);
    }
}

/// The percent of `mask` that loses its secret, and of `keep` that changes. `<SECRET>` stands for 32 random letters
/// and digits, drawn anew for each text.
fn measure(cases: &str) -> (f64, f64) {
    use rand::distr::{Alphanumeric, SampleString};
    use rand::{SeedableRng, rngs::StdRng};

    let (masker, mut random) = (masker(&[]), StdRng::seed_from_u64(1));
    let cases: Value = serde_json::from_slice(&std::fs::read(cases).unwrap()).unwrap();
    let (secret_cases, harmless) = (cases["mask"].as_object().unwrap(), cases["keep"].as_array().unwrap());
    let mut missed = Vec::new();
    for (name, text) in secret_cases {
        let secret = Alphanumeric.sample_string(&mut random, 32);
        let text = text.as_str().unwrap().replace("<SECRET>", &secret);
        // A tool's result comes as it is, or in JSON.
        let is_hidden = |text: &str| masker.mask(text).is_some_and(|masked| !masked.contains(&secret[8..24]));
        if !is_hidden(&text) || !is_hidden(&json!({"result": text}).to_string()) {
            missed.push(name);
        }
    }
    let is_changed = |text: &&Value| {
        masker.mask(text.as_str().unwrap()).or(masker.mask(&json!({"result": text}).to_string())).is_some()
    };
    let changed: Vec<_> = harmless.iter().filter(is_changed).collect();
    println!("missed {} of {}: {missed:#?}", missed.len(), secret_cases.len());
    println!("changed {} of {}: {changed:#?}", changed.len(), harmless.len());
    let percent = |part: usize, all: usize| 100.0 * part as f64 / all as f64;
    (100.0 - percent(missed.len(), secret_cases.len()), percent(changed.len(), harmless.len()))
}

#[test]
fn nine_in_ten_secrets_are_masked_and_nine_in_ten_harmless_texts_stay() {
    for file in ["tuned", "held-out"] {
        let (masked, changed) = measure(&format!("tests/fixtures/secrets/{file}.json"));
        assert!(masked >= 90.0 && changed <= 10.0, "{file}: {masked}% masked, {changed}% changed");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn public_data_has_every_secret_masked_and_no_harmless_text_changed() {
    assert_eq!(measure("../shared/faults/secrets.json"), (100.0, 0.0));
}

#[test]
fn an_option_names_the_next_item_of_a_command_line() {
    use crate::otlp::{AnyValue, KeyValue, Resource, any_value::Value};
    let list = |items: &[&str]| {
        let values =
            items.iter().map(|item| AnyValue { value: Some(Value::StringValue(item.to_string())) }).collect();
        let value = Some(Value::ArrayValue(opentelemetry_proto::tonic::common::v1::ArrayValue { values }));
        let attribute =
            KeyValue { key: "args".into(), value: Some(AnyValue { value }), ..KeyValue::default() };
        Resource { attributes: vec![attribute], ..Resource::default() }
    };
    let mut resource = list(&["agent.py", "--api-key", "abc", "--no-secret", "--model", "small"]);
    super::Masker::new(&Privacy::default(), DigestKey([7; 16]))
        .unwrap()
        .for_export()
        .mask_resource(&mut resource);
    let marker = masker(&[]).markers.marker(b"abc");
    assert_eq!(resource, list(&["agent.py", "--api-key", &marker, "--no-secret", "--model", "small"]));
}

#[test]
fn a_secret_is_masked_each_time_that_it_comes_under_a_key() {
    use crate::otlp::{AnyValue, KeyValue, Resource, any_value::Value};
    let masker = super::Masker::new(&Privacy::default(), DigestKey([7; 16])).unwrap();
    let mut of_export = masker.for_export();
    for text in ["plain", "plain", "password=one", "password=one", "plain"] {
        let value = Some(AnyValue { value: Some(Value::StringValue(text.into())) });
        let attributes = vec![KeyValue { key: "note".into(), value, ..KeyValue::default() }];
        let mut resource = Resource { attributes, ..Resource::default() };
        of_export.mask_resource(&mut resource);
        assert_eq!(format!("{resource:?}").contains(text), text == "plain", "{resource:?}");
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    let masker = masker(&[]);
    for example in [
        "a risk-assessment-2026-final task-8f3a9c1d2e4b5a6c for sk-learn-compatible-estimators",
        "from huggingface_hub import hf_hub_download_file; npm_config_user_agent",
        r#"{"input_tokens": 12345678, "max_tokens": 100, "token": "hello", "next_page_token": "TAIL"}"#,
        r#"{"password": null, "secret": false, "api_key": "", "credentials": {"type": "object"}}"#,
        r#"{"prompt": "Enter your password: ", "tries": 3}"#,
        "Error: invalid password: too short. Invalid token: expired",
        "Bearer authentication and Basic information, in ASIA and at https://example.com:8080/a@b",
        "tokens.map(token => token.trim()); Kind::Password => handle_password(x)",
        "counts[token] = counts.get(token, 0) + 1",
        "def login(user: str, password: str = None): pass",
        r#"[["the password is ", 1.5e+30], ["docker", "login", "-p", 12345678]]"#,
        "src/auth/password.py:12:import os",
        "(params: P, token: CancellationToken): Result; credentials: OpenAIChatGPTCredentials",
        "arn:aws:secretsmanager:*:*:secret:rds-custom!*",
        "[Forgot password]: https://example.com/reset",
        "- `password`: Required. **Authorization:** Required",
        "password: |\nuser: ann",
        "if password == expected: -----BEGIN CERTIFICATE-----",
    ] {
        check(&masker, example);
    }
}

#[test]
fn a_name_that_an_image_spells_by_chance_takes_nothing_from_it() {
    let masker = masker(&[]);
    let image = "TAIL/".repeat(50);
    check(&masker, &format!(r#"{{"image": "{image}+pwd+{image}", "pwd": "«TAIL»"}}"#));
    check(&masker, &format!("{image}+pwd+{image}+password=«TAIL»"));
    check(&masker, &format!("pwd+«{image}»"));
}

/// `improve` names its runs so, and finds them again by that name.
#[test]
fn an_id_of_small_letters_is_left_alone_however_it_starts() {
    let masker = masker(&[]);
    for start in 0..26_u32.pow(3) {
        let letters =
            [start / 676, start / 26 % 26, start % 26].map(|letter| char::from(b'a' + letter as u8));
        let id = String::from_iter(letters) + "bhzhtppffudakodvn";
        assert_eq!(masker.mask(&id), None, "{id}");
    }
}

#[test]
fn own_patterns_see_through_escapes_and_stop_at_the_end_of_a_json_string() {
    let masker =
        masker(&[r"\bEMP-\d{4}", r"card (?<secret>\d+)", "internal.*", r#""pin": "(?<secret>\d+)""#]);
    check(&masker, "ask «EMP-1234» about card «4111»");
    check(&masker, r#"{"a": "x\n«EMP-1234»", "b": "«internal only»", "c": 1}"#);
    check(&masker, r#"["{\"a\":\"x\\n«EMP-1234»\"}"]"#);
    check(&masker, r#"{"pin": "«1234»"}"#);
    check(&self::masker(&[r"\d{3}"]), "«sk-TAIL» «123»");
}

#[test]
fn a_masked_json_number_becomes_a_string() {
    let masker = masker(&[r"\d{16}"]);
    let inner = json!({"password": 1234, "card": 4111111111111111_u64, "n": 5}).to_string();
    let outer: Value = serde_json::from_str(&masker.mask(&json!([inner]).to_string()).unwrap()).unwrap();
    let inner: Value = serde_json::from_str(outer[0].as_str().unwrap()).unwrap();
    assert_eq!(
        inner,
        json!({"password": masker.markers.marker(b"1234"), "card": masker.markers.marker(b"4111111111111111"), "n": 5})
    );
}

#[test]
fn a_marker_depends_on_the_secret_and_on_the_stores_key() {
    let other_store = TextMasker::new(&Privacy::default(), DigestKey([8; 16])).unwrap();
    assert_eq!(masker(&[]).mask("password=one"), masker(&[]).mask("password=one"));
    assert_ne!(masker(&[]).mask("password=one"), masker(&[]).mask("password=two"));
    assert_ne!(masker(&[]).mask("password=one"), other_store.mask("password=one"));
}

#[test]
fn long_runs_of_near_misses_finish() {
    let masker = masker(&[]);
    let others = ["key", "key:", "key/", "key is ", "@", "curl -u ", "token,", "sig=", "key]"];
    for piece in ["sk-", "ask-", "eyJ-", "token=a ", "://a:", "\\", "-----BEGIN ", "token:\"", "Basic ", " "]
        .into_iter()
        .chain(others)
    {
        let text = piece.repeat(30_000);
        assert_eq!(masker.mask(&text), None, "{piece}");
    }
}

/// Text made of the pieces that the rules look for.
fn tricky_text() -> impl Strategy<Value = String> {
    let pieces = vec![
        "password",
        "token",
        "cookie",
        ":",
        "=",
        " ",
        "\"",
        "'",
        "\\",
        "\n",
        "[",
        "]",
        ",",
        "12",
        "é",
        "sk-",
        "pm_",
        TAIL,
        "Bearer ",
        "://",
        "@",
        "-----BEGIN PRIVATE KEY",
        "-----END ",
        "%",
        "b",
        "|",
        "** ",
        "`",
        ">",
        "<",
        "curl -u ",
        "login -p",
        "value",
        " is ",
        "--",
        "key",
        "\u{1b}[0m",
        "密码",
        "auth=(",
        ";",
    ];
    prop::collection::vec(prop::sample::select(pieces), 0..10).prop_map(|pieces| pieces.concat())
}

fn tricky_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![tricky_text().prop_map(Value::from), any::<i32>().prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((tricky_text(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn json_stays_json_at_every_depth(value in tricky_json(), nesting in 0..3_usize) {
        static MASKER: std::sync::LazyLock<TextMasker> = std::sync::LazyLock::new(|| masker(&[]));
        let text = (0..nesting).fold(value.to_string(), |text, _| json!({"inner": text}).to_string());
        let mut masked = MASKER.mask(&text).unwrap_or(text);
        for _ in 0..=nesting {
            let parsed = serde_json::from_str::<Value>(&masked);
            prop_assert!(parsed.is_ok(), "{masked}");
            masked = parsed.unwrap()["inner"].as_str().unwrap_or_default().to_owned();
        }
    }
}
