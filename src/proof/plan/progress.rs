//! How far the plan as it was at the start has been done, going by its items as they are now.

use std::collections::{BTreeMap, HashSet};

use super::edit::{Edit, Rewording};
use super::standing::{ItemState, Next, PlanStanding, SetAside};
use super::{Item, MAX_DETAIL_BYTES, Plan, matching, order};
use crate::text::redact::Redacted;

/// These keep a loop's record small. At `MAX_SET_ASIDE` the loop goes no further without the user.
const MAX_REMOVED_ITEMS: usize = 5;
const MAX_SET_ASIDE: usize = 50;

/// By the item's index.
pub type Rewordings = BTreeMap<usize, Rewording>;

impl Plan {
    /// What each item has become in `current`.
    pub(super) fn find_in(&self, current: &Self) -> Vec<Option<Item>> {
        let found = matching::counterparts(&self.items, &current.items).into_iter();
        found.map(|index| Some(current.items[index?].clone())).collect()
    }

    /// Only the items that `older` lacks.
    pub(super) fn without(self, older: &Self) -> Self {
        let old: HashSet<_> =
            matching::counterparts(&older.items, &self.items).into_iter().flatten().collect();
        let items = self.items.into_iter().enumerate().filter(|(index, _)| !old.contains(index));
        Self { items: items.map(|(_, item)| item).collect() }
    }

    /// The owed items that were not found. One that was ticked at the start may be tidied away.
    pub(super) fn removed(&self, found: &[Option<Item>]) -> impl Iterator<Item = &Item> {
        let removed = self.owed().filter(|(index, item)| found[*index].is_none() && !item.ticked);
        removed.map(|(_, item)| item)
    }

    pub(super) fn progress(
        &self,
        found: &[Option<Item>],
        last: &PlanStanding,
    ) -> (PlanStanding, Rewordings) {
        let mut states = vec![ItemState::Done; self.items.len()];
        let (mut set_aside, mut rewordings) = (Vec::new(), Rewordings::new());
        let earlier: BTreeMap<_, _> = last.set_aside.iter().map(|it| (it.item.index, it)).collect();
        for (index, before) in self.owed() {
            let now = found[index].as_ref();
            let edit = now.map(|now| Edit { before, now });
            let is_ticked = now.unwrap_or(before).ticked;
            let edit = edit.filter(|_| !(is_ticked && before.ticked));
            let note = edit.and_then(Edit::excuse);
            if is_ticked && note.is_none() {
                if let Some(rewording) = edit.and_then(Edit::rewording) {
                    rewordings.insert(index, rewording);
                    states[index] = ItemState::Reworded;
                }
                continue;
            }
            states[index] = ItemState::Open;
            let still_holds = |entry: &&SetAside| match entry.is_answered {
                true => note.is_none() || note == entry.note,
                false => entry.question.is_some(),
            };
            match earlier.get(&index).copied().filter(still_holds) {
                Some(entry) => set_aside.push(SetAside { note, ..entry.clone() }),
                None if note.is_some() && set_aside.len() < MAX_SET_ASIDE => {
                    set_aside.push(SetAside {
                        item: self.describe(index),
                        note,
                        ..SetAside::default()
                    });
                }
                None => {}
            }
        }
        let removed = self.removed(found).take(MAX_REMOVED_ITEMS).map(Item::title).collect();
        (PlanStanding { removed, ..self.standing(states, set_aside) }, rewordings)
    }

    /// `now`, with the item that the agent's question is about set aside. That is the one that it
    /// was given; or else, if it has done that, the one that it has just marked, or the next.
    pub(super) fn with_question(
        &self,
        question: &str,
        last: &PlanStanding,
        now: &PlanStanding,
    ) -> Option<PlanStanding> {
        let states = self.states(now);
        let marked = now.set_aside_since(last).map(|item| item.index);
        let [given, next] = [last, now].map(|plan| plan.next.as_ref().map(|next| next.index));
        let is_open = |index: &usize| states.get(*index).is_some_and(|state| !state.is_done());
        let index = given.into_iter().chain(marked).chain(next).find(is_open)?;

        let (same, mut set_aside): (Vec<_>, Vec<_>) =
            now.set_aside.iter().cloned().partition(|entry| entry.item.index == index);
        set_aside.push(SetAside {
            item: self.describe(index),
            note: same.into_iter().find_map(|entry| entry.note),
            question: Some(Redacted::line(question, MAX_DETAIL_BYTES)),
            is_answered: false,
        });
        set_aside.sort_by_key(|entry| entry.item.index);
        let (removed, moved_to) = (now.removed.clone(), now.moved_to.clone());
        Some(PlanStanding { removed, moved_to, ..self.standing(states, set_aside) })
    }

    /// Of every item. An optional one counts as done.
    pub(super) fn states(&self, standing: &PlanStanding) -> Vec<ItemState> {
        let mut signs = standing.ticks.chars().map(ItemState::of_sign);
        let state = |item: &Item| match item.optional {
            true => ItemState::Done,
            false => signs.next().unwrap_or(ItemState::Open),
        };
        self.items.iter().map(state).collect()
    }

    fn standing(&self, mut states: Vec<ItemState>, set_aside: Vec<SetAside>) -> PlanStanding {
        let mut standing = PlanStanding { set_aside, ..PlanStanding::default() };
        standing.unanswered().for_each(|entry| states[entry.item.index] = ItemState::SetAside);
        let has_room = standing.unanswered().count() < MAX_SET_ASIDE;
        standing.next =
            order::next(&self.items, &states).filter(|_| has_room).map(|it| self.describe(it));
        let owed = || self.owed().map(|(index, _)| states[index]);
        standing.done = owed().filter(|state| state.is_done()).count();
        standing.total = owed().count();
        standing.ticks = owed().map(ItemState::sign).collect();
        standing
    }

    fn describe(&self, index: usize) -> Next {
        let item = &self.items[index];
        Next { index, title: item.title(), detail: item.detail() }
    }
}
