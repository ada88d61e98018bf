//! Runs another program under a time limit.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::Failure;

/// How much of a failed program's complaint is kept.
const COMPLAINT_LINES: usize = 12;
const COMPLAINT_BYTES: u64 = 1 << 16;

/// Runs `command`, which messages call `name`, to its successful end.
pub fn run(mut command: Command, name: &str, limit: Duration) -> Result<(), Failure> {
    // A file, unlike a pipe, neither fills up nor stays open in a process that the program leaves behind.
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?);
    let mut child = command.spawn().map_err(|error| format!("cannot run {name}: {error}"))?;
    let id = child.id();
    let (sender, ended) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    let Ok(status) = ended.recv_timeout(limit) else {
        // A driver such as flang does its work in a process of its own.
        let config = kill_tree::Config { signal: "SIGKILL".into(), ..Default::default() };
        let _ = kill_tree::blocking::kill_tree_with_config(id, &config);
        return Err(format!("{name} did not finish in {} s; --timeout raises the limit", limit.as_secs()).into());
    };
    let status = status?;
    if status.success() {
        return Ok(());
    }
    let mut complaint = Vec::new();
    log.rewind()?;
    log.take(COMPLAINT_BYTES).read_to_end(&mut complaint)?;
    let complaint = String::from_utf8_lossy(&complaint);
    let lines: Vec<_> = complaint.trim().lines().take(COMPLAINT_LINES).collect();
    let cause = if lines.is_empty() { status.to_string() } else { lines.join("\n") };
    Err(format!("{name} failed: {cause}").into())
}
