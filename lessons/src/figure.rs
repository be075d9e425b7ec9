//! The interactive figure of a lesson: its controls, its empty panels and its data.

use maud::{Markup, html};
use wavetank_tools::Result;

/// The sources of one lesson.
pub struct Topic {
    /// The file name without its extension.
    pub name: &'static str,
    pub text: &'static str,
    pub script: &'static str,
    /// The shapes of its picture on the index, in a box of 60 by 40.
    pub icon: &'static [(&'static str, &'static str)],
    pub build_figure: fn() -> Result<Figure>,
}

pub struct Figure {
    /// What to try first. It must not give away the prediction.
    pub hint: &'static str,
    pub controls: Vec<Control>,
    pub panels: &'static [Panel],
    pub data: serde_json::Value,
    /// The value of each `{{placeholder}}` in the text.
    pub text_values: Vec<(&'static str, String)>,
}

pub struct Control {
    /// The key in the script, and in the fragment of a link to a state.
    pub name: &'static str,
    pub label: &'static str,
    pub kind: ControlKind,
}

pub enum ControlKind {
    /// A slider over evenly spaced numbers.
    Range { min: u32, max: u32, step: u32, initial: u32 },
    /// A slider over the listed numbers.
    List { values: &'static [u32], initial: u32 },
    /// A slider with buttons that play and step. The script sets its maximum.
    Clock { min: u32, initial: u32 },
    /// Radio buttons, each with a value and a label.
    Choice { options: Vec<(String, String)>, initial_index: usize },
    /// A check box that starts checked.
    Switch,
}

/// A box that the script draws into.
pub struct Panel {
    pub id: &'static str,
    pub title: &'static str,
    pub is_full_width: bool,
    /// The CSS class of each kind of mark, and its meaning.
    pub legend: &'static [(&'static str, &'static str)],
}

impl Control {
    pub fn new(name: &'static str, label: &'static str, kind: ControlKind) -> Self {
        Self { name, label, kind }
    }

    fn render(&self) -> Markup {
        let Self { name, label, ref kind } = *self;
        let id = format!("{name}-control");
        let render_slider = |[min, max, step, value]: [u32; 4], values: Option<String>| {
            html! {
                label for=(id) { (label) }
                output for=(id) aria-hidden="true" {}
                input type="range" id=(id) name=(name) min=(min) max=(max) step=(step) value=(value)
                    data-values=[values];
            }
        };
        match *kind {
            ControlKind::Range { min, max, step, initial } => {
                html! { div.slider { (render_slider([min, max, step, initial], None)) } }
            }
            ControlKind::List { values, initial } => {
                let index = values.iter().take_while(|&&value| value != initial).count();
                let range = [0, values.len() as u32 - 1, 1, index as u32];
                html! { div.slider { (render_slider(range, Some(format!("{values:?}")))) } }
            }
            ControlKind::Clock { min, initial } => html! {
                div.clock {
                    div.buttons {
                        button #step-back type="button" aria-label="Step back" { "‹" }
                        button #toggle-playback type="button" { "Play" }
                        button #step-forward type="button" aria-label="Step forward" { "›" }
                    }
                    div.slider { (render_slider([min, initial, 1, initial], None)) }
                }
            },
            ControlKind::Choice { ref options, initial_index } => html! {
                div.choice role="radiogroup" aria-labelledby=(id) {
                    span id=(id) { (label) }
                    div.buttons { @for (index, (value, label)) in options.iter().enumerate() {
                        label {
                            input type="radio" name=(name) value=(value) checked[index == initial_index];
                            (label)
                        }
                    } }
                }
            },
            ControlKind::Switch => html! {
                label.switch { input type="checkbox" role="switch" name=(name) checked; (label) }
            },
        }
    }
}

impl Panel {
    fn render(&self) -> Markup {
        html! {
            div.panel.full-width[self.is_full_width] {
                h3 { (self.title) }
                div id=(self.id) {}
                @if !self.legend.is_empty() {
                    ul.legend { @for (class, meaning) in self.legend {
                        li {
                            svg width="14" height="14" aria-hidden="true" {
                                rect class=(class) x="1" y="1" width="12" height="12" rx="2" {}
                            }
                            (meaning)
                        }
                    } }
                }
            }
        }
    }
}

impl Figure {
    pub fn render(&self) -> Markup {
        html! {
            p { (self.hint) }
            figure #figure tabindex="-1" {
                form autocomplete="off" { @for control in &self.controls { (control.render()) } }
                noscript { p { "The figure needs JavaScript." } }
                div.results {
                    div.cover {
                        p { "Make your prediction first." }
                        button #reveal type="button" { "Show it anyway" }
                    }
                    dl #metrics {}
                    p #summary role="status" {}
                    div.panels { @for panel in self.panels { (panel.render()) } }
                }
                figcaption { h3 { "Repeat it in a terminal" } div #commands {} }
            }
            button #return type="button" hidden { "Back to the text" }
        }
    }
}
