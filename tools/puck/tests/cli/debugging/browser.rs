//! Chromium with one page, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The pipe is descriptors 3 and 4. The limit is only there to end a hung test.
const START: &str = r#"exec timeout 600 "${PUCK_TEST_CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null"#;
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1500,900";

pub struct Browser {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let (profile, mut command) = (TempDir::new().unwrap(), Command::new("sh"));
        command.args(["-c", START, "sh"]).args(FLAGS.split(' '));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium does not start as root with its sandbox.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (requests, replies) =
            (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()));
        let mut browser = Self { process, requests, replies, session: None, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        ["Page.enable", "Runtime.enable", "Network.enable"]
            .into_iter()
            .for_each(|it| drop(browser.call(it, json!({}))));
        browser
    }

    fn send(&mut self, method: &str, parameters: Value) {
        let mut request = json!({ "id": 1, "method": method, "params": parameters });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.requests
            .write_all(format!("{request}\0").as_bytes())
            .expect("Chromium is missing, or has ended");
    }

    /// The page must never throw, open a dialog, or ask for anything but itself.
    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        bytes.pop().expect("Chromium is missing, or has ended");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let is_wrong = match message["method"].as_str() {
            Some("Runtime.exceptionThrown" | "Page.javascriptDialogOpening") => true,
            Some("Network.requestWillBeSent") => message["params"]["type"] != "Document",
            _ => message.get("error").is_some(),
        };
        assert!(!is_wrong, "{message:#}");
        message
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters);
        std::iter::repeat_with(|| self.receive()).find(|message| message["id"] == 1).unwrap()["result"].take()
    }

    /// Loads a file that is not the one shown, with `link` after its name.
    pub fn open(&mut self, path: &Path, link: &str) {
        self.send("Page.navigate", json!({ "url": format!("file://{}{link}", path.display()) }));
        while self.receive()["method"] != "Page.loadEventFired" {}
    }

    /// The value of an expression, once the page shows what is chosen.
    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Value {
        let expression = format!("settled.then(async () => {expression})");
        let mut result = self.call(
            "Runtime.evaluate",
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true }),
        );
        assert!(result.get("exceptionDetails").is_none(), "{result:#}");
        result["result"]["value"].take()
    }

    /// Checks that the element with this id shows each of `phrases`.
    #[track_caller]
    pub fn shows(&mut self, id: &str, phrases: &[&str]) {
        let text = self.value(&format!("document.getElementById('{id}').innerText"));
        let text = text.as_str().unwrap();
        phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in #{id}: {text}"));
    }

    /// Presses keys, by their names in the DOM.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            self.value("0");
            self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key }));
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Clicks the middle of a pixel of the picture.
    pub fn click_pixel(&mut self, x: u32, y: u32) {
        let place = self.value(&format!(
            "{{ const canvas = document.getElementById('picture'), box = canvas.getBoundingClientRect();
            return [box.left + {x}.5 * box.width / canvas.width, box.top + {y}.5 * box.height / canvas.height]; }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// The red, green and blue that the picture has at a pixel.
    pub fn color(&mut self, x: u32, y: u32) -> [u8; 3] {
        let read = format!(
            "[...document.getElementById('picture').getContext('2d').getImageData({x}, {y}, 1, 1).data].slice(0, 3)"
        );
        serde_json::from_value(self.value(&read)).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.requests.write_all(b"{\"id\":2,\"method\":\"Browser.close\"}\0");
        let _ = self.process.wait();
    }
}
