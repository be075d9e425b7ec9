//! `wavetank inspect`: a static report on each kernel of a file.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use wavetank_tools::{
    Result,
    inspect::{self, Analyses, Budget, Filter, InspectSpec, Inspection},
    occupancy::parse_block_size,
    render::write_json,
};

use crate::{ExitStatus, input};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  wavetank inspect k.hip --device mi210
  wavetank inspect librocsparse.so --target gfx90a --spills --sort spills --top 10
  wavetank inspect k.hsaco --budget 'gemm*:min_occupancy=4,max_vgpr_spills=0'")]
pub struct Args {
    #[command(flatten)]
    input: input::Args,
    #[command(flatten)]
    device: input::DeviceArgs,
    /// The block to assume, where the kernel allows it [default: the largest that it declares]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_block_size)]
    block: Option<u32>,
    /// The dynamic LDS to assume [default: Triton's figure, or none]
    #[arg(long, value_name = "BYTES")]
    lds: Option<u32>,
    /// Order the kernels by a column, worst first
    #[arg(long, value_name = "COLUMN", ignore_case = true, help_heading = "Choosing kernels")]
    sort: Option<SortKey>,
    /// Only kernels that spill VGPRs or SGPRs
    #[arg(long, help_heading = "Choosing kernels")]
    spills: bool,
    /// Only kernels that use scratch
    #[arg(long, help_heading = "Choosing kernels")]
    scratch: bool,
    /// Only kernels with a compare-and-swap loop
    #[arg(long, help_heading = "Choosing kernels")]
    cas: bool,
    /// Only kernels with fewer waves per SIMD than this
    #[arg(long, value_name = "WAVES", help_heading = "Choosing kernels")]
    below: Option<f64>,
    /// Only the first N kernels
    #[arg(long, value_name = "N", help_heading = "Choosing kernels")]
    top: Option<usize>,
    /// Give each kernel's occupancy, live peak and atomics in words, however many there are
    #[arg(long, help_heading = "Details")]
    explain: bool,
    /// List every field of the kernel descriptor
    #[arg(long, help_heading = "Details")]
    descriptor: bool,
    /// List the live VGPRs and SGPRs at each instruction
    #[arg(long, help_heading = "Details")]
    liveness: bool,
    /// List compare-and-swap loops and native float atomics
    #[arg(long, help_heading = "Details")]
    atomics: bool,
    /// Print JSON
    #[arg(long, group = "format", help_heading = "Formats")]
    json: bool,
    /// Print the table as CSV
    #[arg(long, group = "format", conflicts_with_all = DETAIL_OPTIONS, help_heading = "Formats")]
    csv: bool,
    /// Print the compiler's resource remarks
    #[arg(long, group = "format", conflicts_with_all = DETAIL_OPTIONS, help_heading = "Formats")]
    remarks: bool,
    /// Print the compiler's resource remarks as YAML
    #[arg(long, conflicts_with_all = DETAIL_OPTIONS, conflicts_with_all = ["json", "csv"], help_heading = "Formats")]
    yaml: bool,
    #[command(flatten)]
    budgets: BudgetArgs,
}

const DETAIL_OPTIONS: [&str; 4] = ["explain", "descriptor", "liveness", "atomics"];

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SortKey {
    Name,
    Occupancy,
    Vgprs,
    Agprs,
    Sgprs,
    Lds,
    Scratch,
    Spills,
    Code,
}

impl From<SortKey> for inspect::SortKey {
    fn from(key: SortKey) -> Self {
        match key {
            SortKey::Name => Self::Name,
            SortKey::Occupancy => Self::Occupancy,
            SortKey::Vgprs => Self::Vgprs,
            SortKey::Agprs => Self::Agprs,
            SortKey::Sgprs => Self::Sgprs,
            SortKey::Lds => Self::Lds,
            SortKey::Scratch => Self::Scratch,
            SortKey::Spills => Self::Spills,
            SortKey::Code => Self::Code,
        }
    }
}

#[derive(Debug, Default, clap::Args)]
#[group(id = "budget-options")]
#[command(next_help_heading = "Budgets (a broken one exits 1)")]
struct BudgetArgs {
    /// Limits for the kernels that match, or for all, as in 'gemm*:min_occupancy=4,max_vgpr_spills=0'
    ///
    /// The keys are min_occupancy, max_vgprs, max_agprs, max_sgprs, max_lds_bytes,
    /// max_scratch_bytes, max_vgpr_spills and max_sgpr_spills.
    #[arg(long, value_name = "[PATTERN:]KEY=N,...")]
    budget: Vec<Budget>,
    /// A TOML file of such budgets
    #[arg(long, value_name = "FILE")]
    budgets: Option<PathBuf>,
}

impl Args {
    fn to_spec(&self) -> InspectSpec {
        let Self { explain: overview, descriptor, liveness, atomics, .. } = *self;
        InspectSpec {
            input: self.input.to_spec(),
            device: self.device.device().cloned(),
            block: self.block,
            lds_bytes: self.lds,
            filter: Filter {
                has_spills: self.spills,
                has_scratch: self.scratch,
                has_cas_loop: self.cas,
                below_waves_per_simd: self.below,
            },
            sort_key: self.sort.map(Into::into),
            max_kernel_count: self.top,
            analyses: Analyses { overview, descriptor, liveness, atomics },
            budgets: self.budgets.budget.clone(),
            budget_path: self.budgets.budgets.clone(),
        }
    }

    fn write_report(&self, out: &mut dyn Write, inspection: &mut Inspection) -> Result {
        let Inspection { entries, violations, margins, .. } = &*inspection;
        if self.json {
            return Ok(write_json(out, &inspection.to_json())?);
        } else if self.csv {
            inspect::write_csv(out, entries)?;
        } else if self.yaml {
            entries.iter().try_for_each(|entry| inspect::write_yaml_remarks(out, entry))?;
        } else if self.remarks {
            entries.iter().try_for_each(|entry| inspect::write_remarks(out, entry))?;
        } else {
            return inspection.write_text(out);
        }
        let Some(violations) = violations else { return Ok(()) };
        let out = if self.csv || self.yaml { &mut io::stderr() } else { out };
        Ok(inspect::write_violations(out, violations, margins)?)
    }
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result<ExitStatus> {
    args.to_spec().inspect_with(|inspection| {
        args.write_report(out, inspection)?;
        Ok(ExitStatus::from_check(inspection.has_failed()))
    })
}
