//! Facts that announce no change and are slow to gather, kept off the path of a change.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A burst of events asks once. Under a tick, so that every tick asks.
const FRESH_FOR: Duration = Duration::from_millis(900);
/// Older facts are not shown, even while new ones are on their way.
const USABLE_FOR: Duration = Duration::from_secs(3);

/// `Facts` about `Subjects`, such as where some panes are.
#[derive(Default)]
pub struct Survey<Subjects, Facts> {
    pub facts: Facts,
    last: Option<(Instant, Subjects)>,
    next: Option<(Instant, JoinHandle<Facts>)>,
}

impl<Subjects, Facts> Survey<Subjects, Facts>
where
    Subjects: Clone + PartialEq + Send + 'static,
    Facts: Clone + Send + 'static,
{
    /// Gathers the facts anew, from the subjects and the earlier facts, if they have aged.
    /// A caller that `will_return` leaves that to a thread, and gets them at its next call.
    pub fn refresh(
        &mut self,
        subjects: Subjects,
        will_return: bool,
        gather: fn(&Subjects, Facts) -> Facts,
    ) {
        if let Some((started, next)) = self.next.take_if(|(_, next)| next.is_finished())
            && let (Ok(facts), Some((at, _))) = (next.join(), &mut self.last)
        {
            (self.facts, *at) = (facts, started);
        }
        let last = self.last.as_ref().filter(|(_, about)| *about == subjects);
        let age = last.map_or(Duration::MAX, |(at, _)| at.elapsed());
        if age < FRESH_FOR {
            return;
        }
        if will_return && age < USABLE_FOR {
            if self.next.is_none() {
                let earlier = self.facts.clone();
                let next = thread::Builder::new().spawn(move || gather(&subjects, earlier));
                self.next = next.ok().map(|next| (Instant::now(), next));
            }
            return;
        }
        self.facts = gather(&subjects, self.facts.clone());
        (self.last, self.next) = (Some((Instant::now(), subjects)), None);
    }
}
