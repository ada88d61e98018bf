//! Parallel work whose results come out in order, in bounded memory.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use super::Failure;

/// For each thread, how many results may wait for a slow item ahead of them.
const WAITING_PER_THREAD: usize = 64;

/// Runs `work` on each item on the rayon pool, and `emit` on each result on this thread, which must not be one of
/// the pool's. A panic in `work` is that item's failure. An error from `emit` ends the run.
pub fn in_order<I: Sync, T: Send, E>(
    items: &[I],
    work: impl Fn(&I) -> Result<T, Failure> + Sync,
    mut emit: impl FnMut(&I, Result<T, Failure>) -> Result<(), E>,
) -> Result<(), E> {
    // A thread that waits for a part of its item takes up any other item, so only a few may be on offer at a time.
    let most_running = 2 * rayon::current_num_threads();
    let most_ahead = WAITING_PER_THREAD * rayon::current_num_threads();
    let (sender, results) = mpsc::channel();
    let stopped = AtomicBool::new(false);
    let (work, sender, stopped) = (&work, &sender, &stopped);
    rayon::in_place_scope(|scope| {
        let mut waiting = BTreeMap::new();
        let mut started = 0;
        for (next, item) in items.iter().enumerate() {
            let result = loop {
                while started < items.len().min(next + most_ahead) && started - next - waiting.len() < most_running {
                    let index = started;
                    scope.spawn(move |_| {
                        if !stopped.load(Ordering::Relaxed) {
                            let _ = sender.send((index, Failure::contain(|| work(&items[index]))));
                        }
                    });
                    started += 1;
                }
                match waiting.remove(&next) {
                    Some(result) => break result,
                    None => waiting.extend(results.recv()),
                }
            };
            emit(item, result).inspect_err(|_| stopped.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn a_panic_fails_its_own_item_and_no_other() {
        let items: Vec<u32> = (0..1000).collect();
        let mut seen = Vec::new();
        let work = |&item: &u32| if item == 7 { panic!("item {item} is unlucky") } else { Ok(item.to_string()) };
        let emit = |_: &u32, result: Result<String, Failure>| {
            seen.push(result.unwrap_or_else(|failure| failure.to_string()));
            Ok::<_, ()>(())
        };
        in_order(&items, work, emit).unwrap();
        let mut expected: Vec<_> = items.iter().map(u32::to_string).collect();
        expected[7] = "internal error: item 7 is unlucky (this is a bug in scopkit)".into();
        assert_eq!(seen, expected);
    }

    #[test]
    fn work_stays_near_the_output_and_stops_with_it() {
        let most_ahead = WAITING_PER_THREAD * rayon::current_num_threads();
        let done = AtomicUsize::new(0);
        let result =
            in_order(&vec![(); 10 * most_ahead], |()| Ok(done.fetch_add(1, Ordering::Relaxed)), |(), _| Err("full"));
        assert_eq!(result, Err("full"));
        assert!(done.into_inner() <= most_ahead);
    }
}
