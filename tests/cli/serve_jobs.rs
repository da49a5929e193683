//! What the status and the service say about jobs.

use serde_json::json;

use crate::support::*;

#[test]
fn the_status_has_the_jobs_and_their_text_is_served_only_with_details() {
    let queue = Queue::new();
    queue.steps("one-two-three-four", "say '[[LOOP_BLOCKED private?]]'");
    queue.text(&["job", "add", "one two three four private"]);
    queue.finished("clash", "echo job > private", &[]);
    queue.sh("echo mine > private; git add private; git commit -qm Mine");
    queue.run(&["job", "accept", "clash"]).failure(1);
    let jobs = queue.json(&["job", "list"]);
    assert_eq!(queue.json(&["status"])["jobs"], jobs);
    assert_contains(jobs[1]["obstacle"].to_string(), "private");
    assert_contains(queue.text(&["status"]), "Jobs: 2 open, 2 for you");

    let service = Service::start(&queue, &[]);
    assert_lacks(service.get("/status", &[]).text(), "private");
    queue.configure("status.details = true");
    assert_eq!(service.get("/status", &[]).json()["jobs"], jobs);
}

#[test]
fn metrics_count_jobs_the_oldest_wait_and_a_hold() {
    let queue = Queue::new();
    queue.finished("claimed", "touch new", &[]);
    queue.age_records(70_000);
    let service = Service::start(&queue, &[]);
    assert_contains(service.get("/metrics", &[]).text(), "\nclaude_hooks_queue_held 0\n");
    queue.add("refused", "api_error authentication_failed 401", &[]);
    queue.add("next", CLAIM, &[]);
    queue.work();
    let metrics = service.get("/metrics", &[]).text();
    for sample in [
        "jobs{state=\"ended\",verdict=\"claimed\"} 1\n",
        "jobs{state=\"ended\",verdict=\"proven\"} 0\n",
        "jobs{state=\"paused\",verdict=\"none\"} 1\n",
        "jobs{state=\"queued\",verdict=\"none\"} 1\n",
        "oldest_unanswered_job_seconds 700",
        "queue_held 1\n",
    ] {
        assert_contains(&metrics, &format!("\nclaude_hooks_{sample}"));
    }
    assert_eq!(service.get("/status", &[]).json()["queue"]["waits_for"], json!("account"));
}

#[test]
fn a_result_that_was_sent_back_and_has_paused_has_no_verdict_and_waits_from_then() {
    let queue = Queue::new();
    queue.finished("go", "touch new", &[]);
    queue.age_records(70_000);
    queue.text(&["job", "reply", "go", "more"]);
    queue.sh("mv .git .away; claude-hooks job work");
    let service = Service::start(&queue, &[]);
    let metrics = service.get("/metrics", &[]).text();
    assert_contains(&metrics, "jobs{state=\"paused\",verdict=\"none\"} 1\n");
    assert_lacks(&metrics, "oldest_unanswered_job_seconds 700");
}

#[test]
fn a_jobs_next_command_works_as_it_is_printed() {
    let queue = Queue::new();
    queue.add("spent", "say One.; say Two.", &["--max", "1", "--budget", "15k"]);
    queue.finished("blocked", "touch new", &[]);
    queue.project_file("new", "mine");
    queue.run(&["job", "accept", "blocked"]).failure(1);
    queue.sh("rm new");
    for (name, state) in [("spent", "queued"), ("blocked", "accepted done")] {
        queue.sh(queue.job(name)["next_command"].as_str().unwrap());
        assert_eq!(queue.job_state(name), state);
    }
}
