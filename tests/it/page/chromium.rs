//! Headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};

use crate::support::eventually;

/// Chromium reads commands from descriptor 3 and answers on 4. No name resolves, so it can reach only the test's server.
const LAUNCH: &str = "exec chromium --headless --disable-gpu --disable-quic --no-first-run --no-proxy-server \
    --disable-background-networking --disable-component-update --disable-sync --remote-debugging-pipe \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";
const MOST_TABS: usize = 200;

pub struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    commands: u64,
    runs_scripts: bool,
    /// Every event so far.
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh", &format!("--user-data-dir={}", profile.path().display())]);
        command.args(geteuid().is_root().then_some("--no-sandbox")).process_group(0);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (pipe, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        let parsed = pipe.split(0).map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
        std::thread::spawn(move || { parsed }.try_for_each(|message| sender.send(message)));

        let mut it = Self {
            process,
            messages,
            session: None,
            commands: 0,
            runs_scripts: true,
            events: Vec::new(),
            _profile: profile,
        };
        let tab = it.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        it.session = Some(
            it.call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}))["sessionId"].take(),
        );
        for domain in ["Page", "Network", "Log", "Runtime"] {
            it.call(&format!("{domain}.enable"), json!({}));
        }
        it.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        it
    }

    /// `scheme` is `light` or `dark`.
    pub fn screen(&mut self, [width, height]: [u32; 2], scheme: &str) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub fn open(&mut self, url: &str) {
        self.loading(|it| drop(it.call("Page.navigate", json!({"url": url}))));
    }

    /// Does something that leads to another page, and waits for that page.
    pub fn loading(&mut self, act: impl FnOnce(&mut Self)) {
        let loads = self.loads();
        act(self);
        // A live view keeps making events, so the wait for each is no limit.
        let started = Instant::now();
        while self.loads() == loads {
            assert!(started.elapsed() < Duration::from_secs(60), "no other page was loaded");
            let event = self.receive();
            self.events.push(event);
        }
        if self.runs_scripts {
            self.evaluate("new Promise(requestAnimationFrame)");
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let asked = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", asked);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    pub fn enter(&mut self) {
        self.press(json!({"key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}));
    }

    /// A letter or a sign, or `ArrowDown` or `Escape`.
    pub fn key(&mut self, key: &str) {
        self.press(match key {
            "ArrowDown" => json!({"key": key, "windowsVirtualKeyCode": 40}),
            "Escape" => json!({"key": key, "windowsVirtualKeyCode": 27}),
            _ => json!({"key": key, "text": key}),
        });
    }

    pub fn wait_until(&mut self, condition: &str) {
        eventually(condition, || self.evaluate(&format!("Boolean({condition})")) == true);
    }

    pub fn stop_scripts(&mut self) {
        self.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
        self.runs_scripts = false;
    }

    /// Presses Tab until the focus is on an element that matches, and shows it.
    pub fn tab_to(&mut self, selector: &str) {
        for _ in 0..MOST_TABS {
            self.press(json!({"key": "Tab", "windowsVirtualKeyCode": 9}));
            if self.evaluate(&format!("document.activeElement.matches({selector:?})")) == true {
                return assert_eq!(
                    self.evaluate("getComputedStyle(document.activeElement).outlineStyle"),
                    "solid"
                );
            }
        }
        panic!("Tab does not reach {selector}");
    }

    pub fn write(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Saves it in `target/tmp/screenshots`, for people to look at.
    pub fn screenshot(&mut self, name: &str) {
        let png =
            BASE64_STANDARD.decode(self.call("Page.captureScreenshot", json!({}))["data"].as_str().unwrap());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("{name}.png")), png.unwrap()).unwrap();
    }

    pub fn events(&self, method: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |event| event["method"] == method).map(|event| &event["params"])
    }

    /// A page that comes back from the browser's memory is not loaded again.
    fn loads(&self) -> usize {
        let restored =
            self.events("Page.frameNavigated").filter(|it| it["type"] == "BackForwardCacheRestore");
        self.events("Page.loadEventFired").count() + restored.count()
    }

    fn press(&mut self, mut key: Value) {
        for kind in ["keyDown", "keyUp"] {
            key["type"] = kind.into();
            self.call("Input.dispatchKeyEvent", key.clone());
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.commands += 1;
        let mut command = json!({"id": self.commands, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{command}\0").expect("chromium must be on PATH");
        loop {
            let mut message = self.receive();
            if message["id"] == self.commands {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        self.messages.recv_timeout(Duration::from_secs(120)).expect("chromium must be on PATH, and answer")
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}
