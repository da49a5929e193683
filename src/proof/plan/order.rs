//! Which item comes next.

use std::collections::{HashMap, HashSet};

use super::standing::ItemState;
use super::{Item, own_id};

/// `None` if each item is done, is set aside, or has to wait for one that is set aside.
pub fn next(items: &[Item], states: &[ItemState]) -> Option<usize> {
    let is_unfinished = |index: &usize| !states[*index].is_done();
    let unfinished = || (0..items.len()).filter(is_unfinished);
    let awaited: HashSet<&str> = unfinished().flat_map(|index| names(&items[index])).collect();
    let mut waits: Vec<bool> = Vec::new();
    for item in items {
        let parent_waits = item.parent.is_some_and(|parent| waits.get(parent) == Some(&true));
        waits.push(parent_waits || item.depends_on.iter().any(|it| awaited.contains(it.as_str())));
    }
    let held_up = held_up(items, states);
    let free = || unfinished().filter(|index| !held_up.contains(index));
    // In a cycle, all wait.
    free().find(|&index| !waits[index]).or_else(|| free().next())
}

/// An item that is set aside holds up its parts, what depends on it, and the item that it is a part
/// of, but not that item's other parts.
fn held_up(items: &[Item], states: &[ItemState]) -> HashSet<usize> {
    let mut dependents: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut parts: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        item.depends_on.iter().for_each(|name| dependents.entry(name).or_default().push(index));
        item.parent.into_iter().for_each(|parent| parts.entry(parent).or_default().push(index));
    }
    let set_aside = (0..items.len()).filter(|&index| states[index] == ItemState::SetAside);
    // Each with whether its parts are held up too.
    let mut to_visit: Vec<(usize, bool)> = set_aside.map(|index| (index, true)).collect();
    let mut held_up = HashSet::new();
    while let Some((index, is_whole)) = to_visit.pop() {
        if states.get(index).is_none_or(|state| state.is_done()) {
            continue;
        }
        let mut wholly = is_whole.then(|| parts.remove(&index)).flatten().unwrap_or_default();
        if held_up.insert(index) {
            wholly
                .extend(names(&items[index]).filter_map(|name| dependents.remove(name)).flatten());
            to_visit.extend(items[index].parent.map(|parent| (parent, false)));
        }
        to_visit.extend(wholly.into_iter().map(|index| (index, true)));
    }
    held_up
}

fn names(item: &Item) -> impl Iterator<Item = &str> {
    own_id(&item.text).into_iter().chain([item.label.as_str()]).filter(|name| !name.is_empty())
}
