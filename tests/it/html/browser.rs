//! Headless Chromium, driven through its DevTools pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::process::run;

const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // Whatever the browser or a page tries, only loopback can be reached.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    /// That of the one tab.
    session: Option<Value>,
    last_id: u64,
    events: Vec<Value>,
    folder: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let is_installed = Command::new("chromium").arg("--version").output().is_ok();
        assert!(is_installed, "the tests of --format html need `chromium` on the PATH: apt-get install chromium");
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        // Chromium reads commands from descriptor 3, and answers on 4.
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 0</dev/null 1>&2"#, "sh"]).args(FLAGS);
        command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
        command.env("HOME", folder.path()).env("TMPDIR", folder.path());
        // It refuses to run as root with its sandbox.
        if run(Command::new("id").arg("-u"), "").ok().stdout.trim() == "0" {
            command.arg("--no-sandbox");
        }
        let log = File::create(folder.path().join("chromium.log")).unwrap();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            for message in answers.split(0).map_while(Result::ok) {
                let _ = sender.send(serde_json::from_slice(&message).unwrap());
            }
        });

        let mut browser = Self { process, messages, session: None, last_id: 0, events: Vec::new(), folder };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If Chromium has ended, the wait below fails and shows its log.
        let _ = self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let Ok(message) = self.messages.recv_timeout(Duration::from_secs(180)) else {
                let log = std::fs::read_to_string(self.folder.path().join("chromium.log")).unwrap();
                panic!("Chromium did not answer {method}:\n{log}");
            };
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].clone();
            }
            self.events.push(message);
        }
    }

    /// Saves a page in a new file and opens it, perhaps with a `#fragment`. Gives the file's URL.
    pub fn open(&mut self, page: &str, fragment: &str) -> String {
        let path = self.folder.path().join(format!("page-{}.html", self.last_id));
        std::fs::write(&path, page).unwrap();
        let url = format!("file://{}", path.display());
        self.events.clear();
        self.call("Page.navigate", json!({"url": format!("{url}{fragment}")}));
        self.wait_until(&format!("location.href.startsWith('{url}') && document.readyState === 'complete'"));
        url
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let answer = self.call("Runtime.evaluate", parameters);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].clone()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        eventually(condition, || if self.evaluate(condition) == true { Some(()) } else { None });
    }

    /// The text of each element that matches a selector and is not hidden.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = self.evaluate(&format!("{all}.filter(it => it.checkVisibility()).map(it => it.textContent)"));
        serde_json::from_value(texts).unwrap()
    }

    pub fn focus(&mut self, selector: &str) {
        self.evaluate(&format!("document.querySelector({}).focus()", json!(selector)));
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            other => (0, other),
        };
        for event in ["keyDown", "keyUp"] {
            let parameters = json!({"type": event, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", parameters);
        }
    }

    pub fn type_text(&mut self, text: &str) {
        for letter in text.chars() {
            self.press(&letter.to_string());
        }
    }

    /// The parameters of each event of one kind since the page was opened.
    pub fn events(&self, method: &str) -> Vec<Value> {
        self.events.iter().filter(|event| event["method"] == method).map(|event| event["params"].clone()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.process.kill();
        }
        // This closes the pipe, at which Chromium ends all its processes.
        let _ = self.process.wait();
    }
}
