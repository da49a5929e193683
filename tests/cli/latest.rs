//! Finding a project's latest snapshot or note without reading every session's.

use std::fs;

use serde_json::{Value, json};

use crate::snapshot::compact;
use crate::stored::sample;
use crate::support::*;

const KINDS: [(&str, &str); 2] = [("snapshot", "snapshots/1.json"), ("handoff", "handoff.json")];

/// Reading one of these is reported on stderr, which gives a search away.
fn add_damaged_session(home: &Home) {
    for (_, file) in KINDS {
        write(home.state().join("sessions/damaged").join(file), "{ half");
    }
}

/// The session that `show` finds, and whether it searched them all.
fn shown(home: &Home, kind: &str) -> (Value, bool) {
    let output = home.run(&[kind, "show", "--json"]);
    let record: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
    (record["session_id"].clone(), output.stderr.contains("is damaged"))
}

#[test]
fn a_snapshot_is_found_from_above_and_below_its_folder_with_no_search() {
    let home = Home::new();
    add_damaged_session(&home);
    let take = |id: &str, root: std::path::PathBuf| {
        let mut session = Session::with_id(&home, id);
        session.home.set_env("CLAUDE_PROJECT_DIR", root);
        compact(&session);
    };
    take("here", home.project());
    take("elsewhere", home.root().join("other"));
    assert_eq!(shown(&home, "snapshot"), (json!("here"), false));
    // Its name looks like a token.
    take("below", home.project().join(format!("ghp_{}", "Zq7".repeat(12))));
    assert_eq!(shown(&home, "snapshot"), (json!("below"), false));
    assert_lacks(home.json(&["snapshot", "show"])["workspace_root"].to_string(), "redacted");
    take("above", home.root().into());
    assert_eq!(shown(&home, "snapshot"), (json!("above"), false));
}

#[test]
fn what_the_first_release_stored_is_searched_for_once_and_again_if_it_goes() {
    for (kind, file) in KINDS {
        let home = Home::new();
        add_damaged_session(&home);
        for (id, time) in [("older", "2026-01-01T00:00:00Z"), ("newer", "2026-02-01T00:00:00Z")] {
            let mut record: Value = serde_json::from_str(&sample(&format!("{kind}.json"))).unwrap();
            let fields = json!({ "session_id": id, "workspace_root": home.project(), "taken_at": time, "written_at": time });
            merge(&mut record, fields);
            write(home.state().join("sessions").join(id).join(file), record.to_string());
        }
        for (expected, id) in
            [(json!("newer"), "newer"), (json!("older"), "older"), (Value::Null, "damaged")]
        {
            assert_eq!(shown(&home, kind), (expected.clone(), true), "{kind}");
            assert_eq!(shown(&home, kind), (expected, false), "{kind}");
            fs::remove_dir_all(home.state().join("sessions").join(id)).unwrap();
        }
    }
}
