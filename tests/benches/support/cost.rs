//! The time and memory that a command takes.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

/// What some processes cost. The memory is that of the largest.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    pub megabytes: f64,
    pub failures: usize,
}

pub fn measure(command: &mut Command) -> Result<Cost, String> {
    let start = Instant::now();
    let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().and_then(|child| child.wait4());
    let ended = ended.map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    Ok(Cost {
        wall: start.elapsed().as_secs_f64(),
        cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        megabytes: ended.rusage.maxrss as f64 / 1e6,
        failures: usize::from(!ended.status.success()),
    })
}

pub fn median(rounds: &[Cost]) -> Cost {
    let of = |figure: fn(&Cost) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    Cost { wall: of(|cost| cost.wall), cpu: of(|cost| cost.cpu), megabytes: of(|cost| cost.megabytes), ..rounds[0] }
}
