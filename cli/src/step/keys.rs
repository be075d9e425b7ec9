//! The key bindings.

use std::ops::ControlFlow::{self, Break, Continue};

use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};

use super::{
    screen::{PANE_COUNT, Screen},
    view::{Action, StopCondition},
};

/// The last line applies only with a clock.
pub const HELP: [&str; 3] = [
    "s step  b back  g to a pc  n next spill  c failed CAS  e end  r restart  q quit",
    "Tab wave  p pane  ↑↓ scroll it  ←→ lanes  f hex/integer/float  * changed",
    ". next cycle  , previous  ] [ by 100  t to a cycle  i next issue of any wave",
];

const LONG_MOVE_CYCLE_COUNT: i64 = 100;

const PAGE_ROW_COUNT: isize = 8;

/// What the user is typing.
#[derive(Clone, Copy)]
pub enum Prompt {
    Pc,
    Cycle,
}

impl Prompt {
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Pc => "Run to pc, in hexadecimal (Enter runs, Esc does not): ",
            Self::Cycle => "Go to cycle (Enter goes, Esc does not): ",
        }
    }
}

impl Screen<'_> {
    /// Breaks to quit.
    pub fn handle_event(&mut self, event: &Event) -> ControlFlow<(), Option<Action>> {
        let key = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            _ => return Continue(None),
        };
        match (key.modifiers.contains(KeyModifiers::CONTROL), key.code) {
            (true, KeyCode::Char('c' | 'd')) => return Break(()),
            (true, _) => return Continue(None),
            (false, KeyCode::Char('q')) if self.prompt.is_none() => return Break(()),
            (false, _) => self.message = None,
        }
        let action = match self.prompt.take() {
            Some((prompt, text)) => self.handle_prompt_key(prompt, text, key.code),
            None => self.handle_command_key(key.code),
        };
        if action.is_some() {
            self.scroll_offsets = [0; PANE_COUNT];
        }
        Continue(action)
    }

    fn handle_command_key(&mut self, key: KeyCode) -> Option<Action> {
        match key {
            KeyCode::Char('s' | ' ') | KeyCode::Enter => {
                return Some(Action::Run(StopCondition::OneStep));
            }
            KeyCode::Char('n') => return Some(Action::Run(StopCondition::Spill)),
            KeyCode::Char('c') => return Some(Action::Run(StopCondition::FailedCas)),
            KeyCode::Char('e') => return Some(Action::Run(StopCondition::End)),
            KeyCode::Char('b') | KeyCode::Backspace => return Some(Action::Back),
            KeyCode::Char('r') => return Some(Action::Restart),
            KeyCode::Tab => return Some(Action::SelectWave(1)),
            KeyCode::BackTab => return Some(Action::SelectWave(-1)),
            KeyCode::Char('g') => self.prompt = Some((Prompt::Pc, String::new())),
            KeyCode::Char('.' | ',' | ']' | '[' | 't' | 'i') if !self.has_clock => {
                self.message = Some("This key needs a clock, and there is none.".into());
            }
            KeyCode::Char('.') => return Some(Action::AdvanceClock(1)),
            KeyCode::Char(',') => return Some(Action::AdvanceClock(-1)),
            KeyCode::Char(']') => return Some(Action::AdvanceClock(LONG_MOVE_CYCLE_COUNT)),
            KeyCode::Char('[') => return Some(Action::AdvanceClock(-LONG_MOVE_CYCLE_COUNT)),
            KeyCode::Char('i') => return Some(Action::RunToNextIssue),
            KeyCode::Char('t') => self.prompt = Some((Prompt::Cycle, String::new())),
            KeyCode::Char('p') => {
                self.pane = (self.pane + 1) % (PANE_COUNT - usize::from(!self.has_clock))
            }
            KeyCode::Char('f') => self.format = self.format.next(),
            KeyCode::Up => self.scroll_offsets[self.pane] -= 1,
            KeyCode::Down => self.scroll_offsets[self.pane] += 1,
            KeyCode::PageUp => self.scroll_offsets[self.pane] -= PAGE_ROW_COUNT,
            KeyCode::PageDown => self.scroll_offsets[self.pane] += PAGE_ROW_COUNT,
            KeyCode::Left => self.first_lane = self.first_lane.saturating_sub(4),
            KeyCode::Right => self.first_lane += 4,
            _ => {}
        }
        None
    }

    fn handle_prompt_key(
        &mut self,
        prompt: Prompt,
        mut text: String,
        key: KeyCode,
    ) -> Option<Action> {
        match key {
            KeyCode::Esc => return None,
            KeyCode::Enter => {
                return self
                    .parse_prompt_input(prompt, &text)
                    .map_err(|message| self.message = Some(message))
                    .ok();
            }
            KeyCode::Backspace => _ = text.pop(),
            KeyCode::Char(digit) if digit.is_ascii_alphanumeric() => {
                text.push(digit.to_ascii_lowercase())
            }
            _ => {}
        }
        self.prompt = Some((prompt, text));
        None
    }

    fn parse_prompt_input(&self, prompt: Prompt, text: &str) -> Result<Action, String> {
        match prompt {
            Prompt::Pc => (u64::from_str_radix(text.trim_start_matches("0x"), 16).ok())
                .filter(|&pc| self.listing.find_index(pc).is_some())
                .map(|pc| Action::Run(StopCondition::Pc(pc)))
                .ok_or_else(|| format!("No instruction starts at '{text}'.")),
            Prompt::Cycle => text
                .parse()
                .map(Action::SetClock)
                .map_err(|_| format!("'{text}' is not a number of cycles.")),
        }
    }
}
