//! Headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::*;

/// It reads descriptor 3 and writes 4. No name resolves, so it reaches nothing but our servers.
const LAUNCH: &str = "exec timeout 300 chromium --headless --no-sandbox --disable-gpu --hide-scrollbars \
    --disable-dev-shm-usage --no-first-run --disable-background-networking --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --user-data-dir=\"$HOME/chromium\" \
    --remote-debugging-pipe 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    tab: Option<Value>,
    calls: u64,
    /// Everything that the browser has said unasked.
    events: Vec<Value>,
}

impl Browser {
    pub fn launch(home: &Home) -> Option<Self> {
        if run(home.command("sh").args(["-c", "command -v chromium"]), "").code != Some(0) {
            cannot_run("chromium is not installed");
            return None;
        }
        let mut shell = home.command("sh");
        shell.args(["-c", LAUNCH]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, tab: None, calls: 0, events: Vec::new() };
        browser.new_tab();
        Some(browser)
    }

    /// Later calls go to the new tab.
    pub fn new_tab(&mut self) -> Value {
        self.tab = None;
        let target = self.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        let tab = self.call("Target.attachToTarget", attach)["sessionId"].take();
        self.use_tab(&tab);
        for domain in ["Runtime", "Log", "Network"] {
            self.call(&format!("{domain}.enable"), json!({}));
        }
        tab
    }

    pub fn use_tab(&mut self, tab: &Value) {
        self.tab = Some(tab.clone());
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(tab) = &self.tab {
            call["sessionId"] = tab.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "chromium has exited");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method} failed: {}", message["error"]);
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn open(&mut self, url: &str) {
        let failure = self.call("Page.navigate", json!({ "url": url }))["errorText"].take();
        assert!(failure.is_null(), "cannot open {url}: {failure}");
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let call = json!({ "expression": expression, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", call);
        let exception = &answer["exceptionDetails"];
        assert!(exception.is_null(), "{expression} threw: {exception}");
        answer["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Value {
        self.eval(&format!(
            "[...document.querySelectorAll({selector:?})].map(it => it.textContent)"
        ))
    }

    pub fn click(&mut self, selector: &str) {
        let click = format!("document.querySelector({selector:?}).click()");
        let answer =
            self.call("Runtime.evaluate", json!({ "expression": click, "userGesture": true }));
        assert!(answer["exceptionDetails"].is_null(), "nothing to click at {selector}");
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, part: &str) {
        let shown = format!(
            "document.querySelector({selector:?})?.checkVisibility() && document.querySelector({selector:?}).innerText"
        );
        until(&format!("{part:?} in {selector}"), || {
            self.eval(&shown).as_str().is_some_and(|text| text.contains(part))
        });
    }

    #[track_caller]
    pub fn wait_for_title(&mut self, title: &str) {
        until(&format!("the title {title:?}"), || self.eval("document.title") == title);
    }

    /// `theme` is `light` or `dark`.
    pub fn emulate(&mut self, width: u32, height: u32, theme: &str) {
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 2, "mobile": width < 600 });
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": theme }] });
        self.call("Emulation.setEmulatedMedia", features);
    }

    /// Nothing may be cut or stick out, on a desk or a phone. Saves pictures in `$SCREENSHOTS`.
    #[track_caller]
    pub fn assert_fits(&mut self, home: &Home, name: &str) {
        const CUT: &str = "[...document.querySelectorAll('body *:not(.strip *)')]
            .filter(it => it.clientWidth && it.scrollWidth > it.clientWidth + 5).map(it => it.outerHTML)";
        for (width, theme) in [(390, "light"), (390, "dark"), (1280, "light"), (1280, "dark")] {
            self.emulate(width, 400, theme);
            let height = self.eval("document.documentElement.scrollHeight").as_u64().unwrap();
            self.emulate(width, height as u32, theme);
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                self.screenshot(
                    home,
                    &Path::new(&folder).join(format!("{name}-{width}-{theme}.png")),
                );
            }
            assert_eq!(self.eval("document.documentElement.scrollWidth"), width);
            assert_eq!(self.eval(CUT), json!([]), "at {width} px");
        }
    }

    /// It has asked only `service`, and logged no error.
    #[track_caller]
    pub fn assert_quiet(&self, service: &Service) {
        let own = format!("http://{}/", service.address());
        for event in &self.events {
            let url = event["params"]["request"]["url"].as_str().unwrap_or(&own);
            assert!(url.starts_with(&own) || url.starts_with("data:"), "{url}");
            let is_complaint = matches!(
                event["method"].as_str(),
                Some("Runtime.exceptionThrown" | "Log.entryAdded")
            );
            assert!(!is_complaint, "{event}");
        }
    }

    fn screenshot(&mut self, home: &Home, path: &Path) {
        let encoded = self.call("Page.captureScreenshot", json!({}))["data"].take();
        let mut decode = home.command("sh");
        run(decode.args(["-c", "base64 -d > \"$0\""]).arg(path), encoded.as_str().unwrap())
            .success();
    }
}

impl Drop for Browser {
    /// It exits when its pipe closes.
    fn drop(&mut self) {
        self.process.stdin.take();
        let _ = self.process.wait();
    }
}
