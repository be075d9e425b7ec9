//! Parses clang's standard error.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wavetank_isa::object::SourceLine;

/// The remark of `-Rpass=atomic-expand` on one compare-and-swap loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AtomicRemark {
    /// `file:line:column`, or empty without debug information.
    pub location: String,
    pub message: String,
    /// LLVM's name for the operation, such as `fadd`.
    pub operation: String,
    pub scope: String,
}

impl AtomicRemark {
    /// Whether the remark is about an instruction from `source`.
    pub fn is_at(&self, source: Option<&SourceLine>) -> bool {
        let mut fields = self.location.rsplitn(3, ':').skip(1);
        let location = fields.next().and_then(|line| line.parse::<u32>().ok()).zip(fields.next());
        match (location, source) {
            (Some((line, file)), Some(source)) => {
                source.line == line
                    && Path::new(file).file_name() == Path::new(&*source.file).file_name()
            }
            // Without line numbers, any remark can match.
            _ => true,
        }
    }

    fn parse(line: &str) -> Option<Self> {
        let (location, message) =
            line.strip_suffix(" [-Rpass=atomic-expand]")?.split_once("remark: ")?;
        let (operation, scope) =
            message.split_once(" for an atomic ")?.1.split_once(" operation at ")?;
        Some(Self {
            location: location.trim_end_matches([':', ' ']).to_owned(),
            message: message.to_owned(),
            operation: operation.to_owned(),
            scope: scope.trim_end_matches(" memory scope").to_owned(),
        })
    }
}

pub(crate) struct Diagnostics {
    /// Everything but the atomic remarks.
    pub text: String,
    pub atomic_remarks: Vec<AtomicRemark>,
}

impl Diagnostics {
    pub fn parse(stderr: &str) -> Self {
        let mut diagnostics = Self { text: String::new(), atomic_remarks: Vec::new() };
        // A diagnostic is its chain of includes, its message, and then indented source lines.
        let mut includes = String::new();
        let mut is_suppressed = false;
        for line in stderr.lines() {
            if line.starts_with("In file included from") {
                includes.extend([line, "\n"]);
                continue;
            }
            let remark = AtomicRemark::parse(line);
            if !line.starts_with(' ') && !line.contains("note: ") {
                is_suppressed = remark.is_some() || is_spurious(line);
            }
            let includes = std::mem::take(&mut includes);
            if !is_suppressed {
                diagnostics.text.extend([&includes, line, "\n"]);
            }
            diagnostics
                .atomic_remarks
                .extend(remark.filter(|remark| !diagnostics.atomic_remarks.contains(remark)));
        }
        diagnostics
    }
}

/// Clang 22 keeps a callable copy of each OpenCL kernel, and then warns about the copy's `local`
/// variables. Its final count of diagnostics would count those warnings.
fn is_spurious(line: &str) -> bool {
    line.ends_with("warning: local memory global used by non-kernel function")
        || line.starts_with(|c: char| c.is_ascii_digit()) && line.contains(" generated")
}
