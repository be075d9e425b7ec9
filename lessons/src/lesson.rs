//! A lesson: a text whose placeholders are filled from its figure's experiments.

use wavetank_tools::Result;

use crate::{
    figure::{Figure, Topic},
    text::Text,
};

pub struct Lesson {
    pub(crate) topic: &'static Topic,
    pub(crate) text: Text,
    pub(crate) figure: Figure,
}

impl Lesson {
    pub(crate) fn build(topic: &'static Topic) -> Result<Self> {
        let figure = (topic.build_figure)()?;
        Ok(Self { topic, text: Text::new(topic.text, &figure.text_values), figure })
    }

    /// The file name without its extension, such as `1-granules`.
    pub fn name(&self) -> &'static str {
        self.topic.name
    }

    /// The results from which the page's script selects.
    pub fn data(&self) -> &serde_json::Value {
        &self.figure.data
    }

    /// The lesson for `docs/lessons/`. In place of the figure, it has a `console` block of
    /// commands without their output.
    pub fn to_markdown(&self) -> String {
        self.text.to_markdown(self.topic.name)
    }
}
