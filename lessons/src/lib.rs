//! Interactive lessons, as self-contained web pages and as Markdown.
//!
//! ```text
//! topics/ (runs the emulator) -> Figure -+-> page (with web/) -> HTML
//!                        text/ ----------+-> Markdown for docs/lessons/
//! ```
//!
//! Every result that a page can show is computed here. Its script only selects and draws.

mod figure;
mod lesson;
mod page;
mod run;
mod text;
mod topics;

use rayon::prelude::*;
use wavetank_tools::Result;

pub use self::{
    lesson::Lesson,
    page::{list_file_names, render_pages},
};

/// Runs the experiments of every lesson. The results do not depend on the host or its threads.
pub fn build_lessons() -> Result<Vec<Lesson>> {
    topics::TOPICS.par_iter().map(Lesson::build).collect()
}
