//! Rows that earlier runs saved: reading them, joining them and adding to them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::row::{Row, SCHEMA};

/// The rows in a file of JSON or JSON Lines.
pub fn read_rows(path: &Path) -> Result<Vec<Row>, String> {
    let bytes = if path == "-" { std::io::read_to_string(std::io::stdin()) } else { fs::read_to_string(path) };
    bytes
        .map_err(|error| error.to_string())
        .and_then(|text| parse(&text))
        .map_err(|why| format!("{}: {why}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Row>, String> {
    let not_rows = |error| format!("not a whole JSON or JSON Lines result of `scopkit batch`: {error}");
    let mut rows = Vec::new();
    for value in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<Value>() {
        let mut value = value.map_err(not_rows)?;
        if let Some(schema) = value["schema"].as_u64().filter(|&schema| schema > SCHEMA.into()) {
            return Err(format!("its schema is {schema}, which needs a newer scopkit: this one reads up to {SCHEMA}"));
        }
        match value.get_mut("files").map(Value::take) {
            Some(files) => rows.extend(serde_json::from_value::<Vec<Row>>(files).map_err(not_rows)?),
            None => rows.push(serde_json::from_value(value).map_err(not_rows)?),
        }
    }
    Ok(rows)
}

/// The rows of some shards in the order of one run. A row that comes twice is kept once.
pub fn merge(rows: Vec<Row>) -> Result<Vec<Row>, String> {
    if let Some(other) = rows.iter().find(|row| row.run.settings != rows[0].run.settings) {
        return Err(different_settings(&rows[0].run.settings, &other.run.settings));
    }
    let mut by_path = BTreeMap::new();
    for row in rows {
        let kept = by_path.entry(row.path.clone()).or_insert_with(|| row.clone());
        if (&kept.counts, &kept.verdicts, &kept.error) != (&row.counts, &row.verdicts, &row.error) {
            return Err(format!("there are two different results for {}", row.path));
        }
    }
    Ok(by_path.into_values().collect())
}

fn different_settings(one: &[String], other: &[String]) -> String {
    let show =
        |flags: &[String]| if flags.is_empty() { "the defaults".into() } else { format!("`{}`", flags.join(" ")) };
    format!("results made with {} cannot be joined to results made with {}", show(one), show(other))
}

/// A file of JSON Lines that gains each row as it is finished.
pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Opens or creates the file, and returns the rows that it has. A last line that was cut short is removed.
    pub fn open(path: &Path, settings: &[String]) -> Result<(Self, Vec<Row>), String> {
        let open = || -> Result<_, Box<dyn std::error::Error>> {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            let mut bytes = Vec::new();
            let size = file.metadata()?.len();
            Read::take(&mut file, size).read_to_end(&mut bytes)?;
            let (whole, cut) = bytes.split_at(memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
            let rows = merge(parse(&String::from_utf8_lossy(whole))?)?;
            if whole.starts_with(br#"{"schema":1,"files""#) || !cut.iter().zip(br#"{"schema":"#).all(|(a, b)| a == b) {
                return Err("not a JSON Lines result of `scopkit batch`".into());
            }
            if let Some(row) = rows.first().filter(|row| row.run.settings != settings) {
                return Err(different_settings(settings, &row.run.settings).into());
            }
            if !cut.is_empty() {
                file.set_len(whole.len() as u64)?;
            }
            Ok((Self { path: path.into(), file }, rows))
        };
        open().map_err(|why| format!("{}: {why}", path.display()))
    }

    pub fn append(&mut self, row: &Row) -> Result<(), String> {
        let line = serde_json::to_string(row).expect("rows have string keys") + "\n";
        self.file.write_all(line.as_bytes()).map_err(|error| format!("cannot write {}: {error}", self.path.display()))
    }
}
