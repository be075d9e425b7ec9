//! The report of one run, as text, as JSON and as an HTML page.

mod advice;
mod html;
mod text;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::{
    advice::{AdviceScope, list_advice},
    text::{describe_time_caveats, suggest_warm_run},
};
pub use self::{
    html::{HtmlReport, SourceFiles},
    text::{describe_finding, write_summary},
};
use crate::{profile::Profile, validation::RunReport};

/// The report of `run` and `check`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "run")]
pub struct JsonReport<'a> {
    #[serde(flatten)]
    pub run: RunReport<'a>,
    /// Present with `--profile`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<&'a Profile>,
}
