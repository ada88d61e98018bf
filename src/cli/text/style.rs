//! Colours, and small pieces of wording.

use std::borrow::Cow;
use std::io;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use scopkit::{LoopReport, LoopStatus};

/// The styles of standard output, all plain unless it is a terminal. Use one as `{good}text{good:#}`.
#[derive(Clone, Copy, Default)]
pub struct Palette {
    pub strong: Style,
    pub faint: Style,
    pub good: Style,
    pub doubtful: Style,
    pub bad: Style,
}

impl Palette {
    /// Heeds `NO_COLOR` and `CLICOLOR_FORCE`.
    pub fn for_stdout() -> Self {
        if AutoStream::choice(&io::stdout()) == ColorChoice::Never {
            return Self::default();
        }
        Self {
            strong: Style::new().bold(),
            faint: Style::new().dimmed(),
            good: AnsiColor::Green.on_default(),
            doubtful: AnsiColor::Yellow.on_default(),
            bad: AnsiColor::Red.on_default(),
        }
    }

    pub fn is_plain(self) -> bool {
        self.strong.is_plain()
    }

    pub fn status(self, status: LoopStatus) -> Style {
        match status {
            LoopStatus::Affine => self.good,
            LoopStatus::Approximated => self.doubtful,
            _ => self.bad,
        }
    }

    /// For the word of a [`LoopWords`](super::LoopWords).
    pub fn verdict(self, word: &str) -> Style {
        match word {
            "parallel" | "confirmed" => self.good,
            "reduction" => self.doubtful,
            "sequential" | "race" => self.bad,
            _ => self.faint,
        }
    }

    /// An input's name, and the command that compiled it.
    pub fn file_heading(self, name: &str, command: Option<&[String]>) -> String {
        let Self { strong, faint, .. } = self;
        let command = command.map(|words| format!("  {faint}({}){faint:#}", printable(&words.join(" "))));
        format!("{strong}{}{strong:#}{}\n", printable(name), command.unwrap_or_default())
    }
}

pub fn status_name(status: LoopStatus) -> &'static str {
    match status {
        LoopStatus::Affine => "affine",
        LoopStatus::Approximated => "approximated",
        _ => "rejected",
    }
}

/// A user's text on one line, with no character that steers a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.replace('\t', " ").replace(char::is_control, "\u{fffd}").into()
}

/// At most so many characters of a text, and a mark if it has more.
pub fn shortened(text: &str, length: usize, mark: &str) -> String {
    text.char_indices().nth(length).map_or_else(|| text.into(), |(end, _)| [&text[..end], mark].concat())
}

/// As in `1 loop` and `2 loops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The space before a loop that shows its depth. Very deep loops share one, or the text would grow with the square.
pub fn indentation(report: &LoopReport) -> String {
    "  ".repeat(report.depth.min(32) as usize - 1)
}
