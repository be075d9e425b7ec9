//! Compares the buffers of two runs.

use crate::{
    Error, Result,
    launch::Job,
    outputs::{Equality, OutputComparison, Tolerance, compare_buffers},
    render::text::pluralize,
};

/// How the buffers of two runs are compared.
#[derive(Clone, Debug, Default)]
pub struct OutputCheck {
    pub tolerance: Tolerance,
    /// The indices of the arguments to skip.
    pub ignored_arguments: Vec<usize>,
}

impl OutputCheck {
    /// Compares every buffer that the user provided, after both jobs have run.
    pub fn compare_jobs(&self, expected: &Job, actual: &Job) -> Result<OutputComparison> {
        let argument_count = expected.headers.len();
        if let Some(index) = self.ignored_arguments.iter().find(|&&index| index >= argument_count) {
            return Err(Error::usage(format!(
                "cannot ignore argument {index}: the launch has {}, counted from 0",
                pluralize(argument_count as u64, "argument")
            )));
        }
        let is_compared =
            |index: &usize| expected.is_compared(*index) && !self.ignored_arguments.contains(index);
        let mut total_count = 0;
        for index in (0..argument_count).filter(is_compared) {
            let (Some(header), Some(expected)) =
                (&expected.headers[index], expected.get_buffer(index))
            else {
                continue;
            };
            let Some(actual) =
                actual.get_buffer(index).filter(|actual| actual.len() == expected.len())
            else {
                return Ok(OutputComparison::unchecked(format!(
                    "argument {index} is not the same size"
                )));
            };
            let element_type = (header.kind, header.element_bytes);
            match compare_buffers(
                index,
                element_type,
                expected,
                actual,
                Equality::Within(self.tolerance),
            ) {
                OutputComparison::Same { element_count } => total_count += element_count,
                other => return Ok(other),
            }
        }
        Ok(match total_count {
            0 => OutputComparison::unchecked("there is no buffer to compare"),
            element_count => OutputComparison::Same { element_count },
        })
    }
}
