//! What the service says about loops, and the text that it keeps to itself.

use serde_json::json;

use crate::proofs::{DONE, reviewer_answers};
use crate::support::*;

/// A session at a dialog, whose loop has `words` in every text that its report can have.
pub fn loop_that_says(home: &Home, name: &str, words: &str) -> Session {
    home.user_config("loop.away_after = 1");
    reviewer_answers(home, &verdict(false, words));
    home.project_file("plan.md", format!("- [ ] {words}\n"));
    let test = home.project_file(&format!("tests/test_{words}.py"), "assert True\n");
    let session = home.looping(&format!(
        "[[CC_LOOP name=\"{name}\" plan=plan.md away=true goal=\"{words}\" \
         check=\"echo '{words}'; test -e fixed\"]] {words}"
    ));
    home.project_file("plan.md", format!("- [x] {words}\n"));
    home.project_file("fixed", "");
    home.sh(&format!("git add -A; git commit -qm '{words}'"));
    session.work(&format!("{words}\n{DONE}"));
    home.sh("rm fixed");
    write(test, "pass\n");
    for _ in 0..2 {
        session.work(&format!("{words}\n{DONE}"));
    }
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": words } });
    let dialog = session.event("PermissionRequest", call).to_string();
    run(&mut session.command(&["--decliner"]), dialog).success();
    session.stop(&format!("{words}\n[[LOOP_BLOCKED {words}]]"));
    session.ask_to_run(words);
    session
}

fn report_path(home: &Home) -> String {
    format!("/loops/{}", home.last_loop()["id"].as_str().unwrap())
}

#[test]
fn no_route_or_event_has_text_from_a_session_without_status_details() {
    const WORDS: &str = "between us";
    let home = Home::new();
    let _session = loop_that_says(&home, "public", WORDS);
    let blocked = home.looping("/persist one two three four between us");
    let report = report_path(&home);
    blocked.stop(&format!("[[LOOP_BLOCKED {WORDS}]]"));
    let first =
        format!("/loops/{}", home.json(&["loop", "report", "public"])["id"].as_str().unwrap());

    let service = Service::start(&home, &[]);
    assert_lacks(service.get("/events", &[]).next_view().unwrap(), "between");
    for path in ["/", "/status", "/metrics", &first, &report] {
        let answer = service.get(path, &[]);
        assert_eq!(answer.status, 200, "{path}");
        let text = answer.text();
        assert!(!text.contains(WORDS) && !text.contains("between-us"), "{path}: {text}");
    }
    let asking = service.get("/status", &[]).json()["sessions"][0]["asking"].take();
    assert_eq!(asking, json!({ "tool": "Bash", "text": null }));
    let figures = service.get(&first, &[]).json();
    assert_eq!(
        (&figures["reason"], &figures["check"]["outcome"]),
        (&json!("blocked"), &json!("failed"))
    );
    service.stop().success();

    home.user_config("status.details = true");
    let service = Service::start(&home, &[]);
    let mut events = service.get("/events", &[]);
    let view = events.view_where(|_| true);
    assert_eq!(view, service.get("/status", &[]).json());
    assert_eq!(view["sessions"][1]["asking"]["text"], WORDS);
    let whole = service.get(&first, &[]).json();
    for text in [
        "/task",
        "/detail",
        "/last_message",
        "/changes/files",
        "/changes/commits",
        "/plan/items",
        "/check/subject",
        "/check/output",
        "/review/detail",
        "/proof_files/files",
        "/declined/0/text",
    ] {
        let found = whole.pointer(text).map(ToString::to_string).unwrap_or_default();
        assert!(found.contains(WORDS), "{text} in {whole:#}");
    }

    home.user_config("status.details = false");
    ["/status", &first].iter().for_each(|path| assert_lacks(service.get(path, &[]).text(), WORDS));
    events.view_where(|view| !view.to_string().contains(WORDS));
}

#[test]
fn a_report_is_served_by_its_whole_id_alone() {
    let home = Home::new();
    home.user_config("status.details = true");
    home.looping("/persist go").work(DONE);
    let (service, path) = (Service::start(&home, &[]), report_path(&home));
    assert_eq!(service.get(&path, &[]).json(), home.json(&["loop", "report", "go"]));
    for other in ["/loops/", "/loops/go", &path[..15], "/loops/0123456789ab", "/loops/..%2Flive"] {
        assert_eq!(service.get(other, &[]).status, 404, "{other}");
    }
    let on_tcp = Service::start(&home, &["--listen", "127.0.0.1:0"]);
    assert_eq!(on_tcp.get(&path, &[]).status, 401);

    write(home.loop_folder().join("loop.json"), "{");
    let answer = service.get(&path, &[]);
    assert_eq!(answer.status, 500);
    assert_contains(answer.text(), "is damaged");
}

#[test]
fn metrics_count_the_last_days_endings_and_tokens() {
    let home = Home::new();
    let (done, running) = (home.looping("/persist mend it"), home.looping("/persist test it"));
    done.spend(1200);
    done.work(DONE);
    done.kill();
    running.spend(34);
    running.work("more to do");
    let metrics = Service::start(&home, &[]).get("/metrics", &[]).text();
    for sample in [
        "endings{reason=\"done\"} 1\n",
        "endings{reason=\"max\"} 0\n",
        "tokens{state=\"ended\"} 1200\n",
        "tokens{state=\"active\"} 34\n",
    ] {
        assert_contains(&metrics, &format!("\nclaude_hooks_recent_loop_{sample}"));
    }
    assert_eq!(metrics.lines().filter(|line| !line.starts_with('#')).count(), 31);
}

#[test]
fn a_loop_leaves_the_feed_when_it_is_a_day_old() {
    let home = Home::new();
    let session = home.looping("/persist go");
    session.work(DONE);
    session.kill();
    home.age_records(86_398);
    let service = Service::start(&home, &[]);
    let view = service.get("/events", &[]).view_where(|view| view["loops"] == json!([]));
    assert_eq!(view["sessions"], json!([]));
}

#[test]
fn a_diff_needs_details_and_is_redacted_and_cut() {
    let home = Home::new();
    let pod = |password| format!("- name: DB_PASSWORD\n  value: {password}\n");
    home.project_file("b.yaml", pod("walrus4711"));
    home.project_file("c.sh", "mysql -u root -pwalrus4712 shop\n");
    let session = home.looping("/persist go");
    home.project_file("b.yaml", pod("walrus4713"));
    home.project_file("c.sh", "curl -u me:walrus4714 https://example.org\n");
    home.project_file("a.env", "DB_PASSWORD=hunter2hunter2\nPORT=80\n");
    home.sh("seq 100000 > long");
    session.work(DONE);
    let (service, path) = (Service::start(&home, &[]), report_path(&home) + "/diff");
    assert_eq!(service.get(&path, &[]).status, 403);
    home.user_config("status.details = true");
    let diff = service.get(&path, &[]).json();
    let patch = diff["patch"].as_str().unwrap();
    assert_contains(patch, "+DB_PASSWORD=[redacted]\n+PORT=80\n");
    assert_contains(patch, "-  value: [redacted]\n+  value: [redacted]\n");
    assert_contains(patch, "-mysql -u root -p[redacted] shop\n+curl -u [redacted] https");
    assert!(diff["is_cut"] == true && patch.len() <= 256 << 10);
}
