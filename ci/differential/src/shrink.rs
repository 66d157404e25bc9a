//! Cuts a sequence down to the calls that its disagreement needs.

use futures::future::try_join_all;

use crate::Error;
use crate::call::Call;
use crate::play::{Disagreement, Verdict};

/// Removes calls until the removal of any single one loses the disagreement.
///
/// Plays mostly wait, so each round tries all of its candidates at once.
pub async fn shrink(
    mut smallest: Disagreement,
    play: impl AsyncFn(&[Call]) -> Result<Verdict, Error>,
) -> Result<Disagreement, Error> {
    loop {
        let without = async |removed: &[usize]| {
            let kept = smallest.calls.iter().enumerate().filter(|(at, _)| !removed.contains(at));
            let verdict = play(&Vec::from_iter(kept.map(|(_, call)| call.clone()))).await?;
            let is_progress = |found: &Disagreement| {
                found.calls.len() < smallest.calls.len() && aspect(found) == aspect(&smallest)
            };
            Ok::<_, Error>(verdict.err().filter(is_progress))
        };
        let indices = Vec::from_iter(0..smallest.calls.len());
        let singly = try_join_all(indices.chunks(1).map(&without)).await?;
        let needless = Vec::from_iter(indices.into_iter().filter(|at| singly[*at].is_some()));
        // Two calls may each be removable alone but not together.
        let tails = (0..needless.len().saturating_sub(1)).map(|start| &needless[start..]);
        let together = try_join_all(tails.map(&without)).await?;
        match singly.into_iter().chain(together).flatten().min_by_key(|found| found.calls.len()) {
            Some(smaller) => smallest = smaller,
            None => return Ok(smallest),
        }
    }
}

/// Whether a reply or the events differ, which keeps shrinking from drifting to another disagreement.
fn aspect(disagreement: &Disagreement) -> Option<&str> {
    disagreement.difference.path.split('/').nth(1)
}
