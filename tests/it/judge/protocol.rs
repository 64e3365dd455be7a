//! Servers that are busy, strict, wrong or gone.

use std::time::Duration;

use super::*;

const KEY: &str = "k3y-of-the-user-7Qz";

fn judge_with_key(project: &Project) -> Output {
    Output::of(project.command(&JUDGE).env("JUDGE_KEY", KEY))
}

#[test]
fn a_busy_or_failing_server_is_waited_for() {
    let model = Model::start(|request| match request.number {
        0 => refuses("429 Too Many Requests\r\nretry-after: 1", "slow down"),
        1 => refuses("500 Internal Server Error", "oops"),
        2 => Default::default(),
        _ => sound_verdict(request),
    });
    let project = project_of(2, &model, "");
    let report = judge(&project, &["--jobs", "1"], 0);
    assert_eq!(scores(&project), json!([0, 1]));
    let requests = model.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
    // The request that got no reply may have been billed.
    assert_eq!(report["asked"]["uncounted_requests"], 1);
}

#[test]
fn a_refusal_that_holds_for_all_runs_stops_at_the_first_request() {
    for (status, message, advice) in [
        ("401 Unauthorized", format!("Incorrect key: {KEY}"), "check the key in JUDGE_KEY"),
        ("404 Not Found", "no such model".into(), "\"no such model\"; check `model` and `url`"),
        ("429 Too Many Requests", "insufficient_quota".into(), "it needs credit"),
        ("429 Too Many Requests\r\nretry-after: 3600", "tomorrow".into(), "a wait of 3600 s"),
    ] {
        let model = Model::start(move |_| refuses(status, &message));
        let output = judge_with_key(&project_of(6, &model, "key_env = 'JUDGE_KEY'")).exits(2);
        assert_has(&output.stderr, advice);
        assert!(!output.stderr.contains(KEY), "{}", output.stderr);
        let [request] = &model.requests()[..] else { panic!("{status}: more than one request") };
        assert!(request.head.starts_with("POST /v1/chat/completions "));
        assert_has(&request.head, &format!("authorization: Bearer {KEY}"));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Model::sound();
    let moved = format!("307 Temporary Redirect\r\nlocation: {}/v1/chat/completions", elsewhere.url);
    let model = Model::start(move |_| (moved.clone(), String::new()));
    let output = judge_with_key(&project_of(1, &model, "key_env = 'JUDGE_KEY'")).exits(2);
    assert_has(&output.stderr, "redirects are not followed");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_server_that_is_gone_or_no_api_is_named() {
    let model = Model::start(|_| ("200 OK".into(), "<html>Welcome</html>".into()));
    let project = project_of(3, &model, "");
    assert_has(&project.error(&JUDGE), "is `url` that of an OpenAI-style API?");
    // Bound and not listening, so the port refuses connections and stays this test's own.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    project
        .write("tracemend.toml", format!("llm = {{ url = 'http://{address}/v1?key=4f9Qz', model = 'm' }}"));
    let output = project.run(&JUDGE).exits(2);
    assert_has(&output.stderr, &format!("cannot reach http://{address}/v1/chat/completions: "));
    assert!(!format!("{output:?}").contains("4f9Qz"));
}

#[test]
fn a_server_that_never_answers_is_waited_for_once() {
    let model = Model::start(|_| {
        loop {
            std::thread::park()
        }
    });
    let report = judge(&project_of(3, &model, "timeout_seconds = 1"), &[], 2);
    assert_has(report["asked"]["error"].as_str().unwrap(), "gave no reply in 1 s");
    assert_eq!((&report["asked"]["left"], &report["asked"]["uncounted_requests"]), (&json!(2), &json!(1)));
}

#[test]
fn parameters_that_a_server_refuses_are_left_out_from_then_on() {
    let model = Model::start(|request| {
        let has = |name: &str| request.body.get(name).is_some();
        if has("max_tokens") {
            refuses(
                "400 Bad Request",
                "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            )
        } else if has("temperature") || has("response_format") {
            refuses("422 Unprocessable Entity", "extra fields are not permitted")
        } else {
            sound_verdict(request)
        }
    });
    let project = project_of(3, &model, "");
    judge(&project, &[], 0);
    assert_eq!(scores(&project), json!([0, 1, 1]));
    let requests = model.requests();
    assert_eq!((requests.len(), &requests[4].body["max_completion_tokens"]), (5, &json!(2000)));
}

#[test]
fn one_refused_run_does_not_stop_the_others_but_many_do() {
    let model = Model::start(|request| match request.prompt() {
        prompt if prompt.contains("order 1?") => refuses("400 Bad Request", "cannot parse"),
        prompt if prompt.contains("order 2?") => {
            refuses("400 Bad Request", "against our content management policy")
        }
        _ => sound_verdict(request),
    });
    let project = project_of(4, &model, "");
    let report = judge(&project, &[], 1);
    assert_eq!((&report["asked"]["failed"], &report["asked"]["unknown"]), (&json!(1), &json!(1)));
    assert_eq!(scores(&project), json!([0, null, null, 1]));
    assert_eq!(judge(&project, &["--dry-run"], 0)["to_ask"], 1);

    let model = Model::start(|_| refuses("400 Bad Request", "invalid model"));
    let report = judge(&project_of(9, &model, ""), &["--jobs", "1"], 2);
    assert_eq!((&report["asked"]["failed"], &report["asked"]["left"]), (&json!(5), &json!(4)));
}

#[test]
fn a_reason_stays_text_and_holds_no_secret() {
    let reason = format!("Yes. \x1b[2J {KEY} password=hunter2hunter2 {}", "long ".repeat(3_000));
    let model = Model::start(move |_| says(&reason));
    let project = project_of(1, &model, "key_env = 'JUDGE_KEY'");
    judge_with_key(&project).exits(0);
    let shown = project.ok(&["show", &Trace::id(0)]);
    assert_has(&shown, r"Yes. \u{1b}[2J [key] password=[masked:");
    let stored = project.json(&["show", &Trace::id(0)]);
    assert!(stored["score_details"][0]["comment"].as_str().unwrap().len() < 1_100);
}
