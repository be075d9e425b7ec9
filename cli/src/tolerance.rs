//! The options of the commands that compare the buffers of their runs.

use wavetank_tools::{
    outputs::Tolerance,
    validation::{NonNegative, OutputCheck},
};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "output-options")]
pub struct Args {
    /// Let floats differ by this share of their size, such as 1e-5
    #[arg(long = "tolerance", alias = "rtol", value_name = "SHARE", default_value_t, value_parser = parse_tolerance)]
    relative: f64,
    /// Let floats differ by this much more, for values near zero
    #[arg(long = "absolute-tolerance", alias = "atol", value_name = "AMOUNT", default_value_t, value_parser = parse_tolerance)]
    absolute: f64,
    /// Leave these arguments, from 0, out of the comparison of outputs
    #[arg(long, value_name = "N[,N]", value_delimiter = ',')]
    ignore_arg: Vec<usize>,
}

impl Args {
    pub fn to_check(&self) -> OutputCheck {
        OutputCheck {
            tolerance: Tolerance { relative: self.relative, absolute: self.absolute },
            ignored_arguments: self.ignore_arg.clone(),
        }
    }
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    Ok(NonNegative::try_from(text.parse().unwrap_or(f64::NAN))?.0)
}
