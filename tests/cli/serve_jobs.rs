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
