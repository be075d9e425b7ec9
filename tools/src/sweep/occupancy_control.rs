//! Sets a kernel's occupancy with a register budget, or with LDS padding.

use std::ffi::OsString;

use wavetank_isa::{
    object::Kernel,
    occupancy::{self, Demand, Occupancy, build_lds_table, build_vgpr_table},
};
use wavetank_toolchain::{Language, temporary::TemporaryPath};
use wavetank_workloads::MAX_BUDGET;

use super::axes::WaveSelection;
use crate::{
    Error, Result,
    input::{Assignment, Input, InputSpec},
    launch::LaunchSpec,
    render::text::format_list,
};

/// One setting of the occupancy.
#[derive(Clone, Copy, Debug)]
pub enum OccupancyControl {
    Baseline,
    /// `vgprs` is the maximum with which `waves` fit on a SIMD.
    Budget {
        vgprs: u32,
        waves: u32,
    },
    /// `bytes` of dynamic LDS limit the waves on a SIMD to `waves`.
    Lds {
        bytes: u32,
        waves: f64,
    },
}

/// The baseline build of a kernel, with its launch.
pub struct SweepTarget<'a> {
    pub spec: &'a InputSpec,
    pub input: &'a Input,
    pub kernel: &'a Kernel,
    pub launch: &'a LaunchSpec,
    pub shape: occupancy::Launch,
    /// The resources that `kernel` needs on its device.
    pub demand: Demand,
}

impl OccupancyControl {
    pub fn to_setting(self) -> Option<(String, String)> {
        match self {
            Self::Baseline => None,
            Self::Budget { vgprs, .. } => Some(("budget".into(), vgprs.to_string())),
            Self::Lds { waves, .. } => Some(("waves".into(), waves.to_string())),
        }
    }
}

impl SweepTarget<'_> {
    pub fn can_be_rebuilt(&self) -> bool {
        self.input.workload.is_some() || self.input.is_compiled()
    }

    pub fn list_controls(&self, waves: &WaveSelection) -> Result<Vec<OccupancyControl>> {
        let mut controls =
            if self.can_be_rebuilt() { self.list_budgets() } else { self.list_lds_paddings() };
        match waves {
            WaveSelection::Only(requested) => {
                let resident_waves = |control: &OccupancyControl| match *control {
                    OccupancyControl::Budget { waves, .. } => waves.into(),
                    OccupancyControl::Lds { waves, .. } => waves,
                    OccupancyControl::Baseline => self.compute_resident_waves(&self.demand),
                };
                controls.extend((!self.can_be_rebuilt()).then_some(OccupancyControl::Baseline));
                let find = |&waves: &u32| {
                    let control =
                        controls.iter().find(|control| resident_waves(control) == f64::from(waves));
                    control.copied().ok_or_else(|| {
                        Error::usage(format!(
                            "this kernel and launch cannot have {waves} waves per SIMD; they can have {}",
                            format_list(controls.iter().map(resident_waves))
                        ))
                    })
                };
                return requested.iter().map(find).collect();
            }
            WaveSelection::All if self.can_be_rebuilt() && !controls.is_empty() => {
                let required = self.measure_required_vgprs(controls[controls.len() - 1])?;
                let causes_spills = |control: &&OccupancyControl| matches!(control, OccupancyControl::Budget { vgprs, .. } if *vgprs < required);
                controls.truncate(controls.iter().take_while(causes_spills).count() + 1);
            }
            WaveSelection::All => {}
        }
        if let Some(workload) = &self.input.workload {
            // With one budget to choose from, a workload that does not spill has nothing to gain.
            if controls.len() == 1 && workload.compiled.registers.spilled_dwords == 0 {
                controls.clear();
            }
            let names_budget =
                |parameter: &Assignment| parameter.key.eq_ignore_ascii_case("budget");
            if !controls.is_empty() && !self.spec.parameters.iter().any(names_budget) {
                return Ok(controls);
            }
        }
        controls.insert(0, OccupancyControl::Baseline);
        Ok(controls)
    }

    fn compute_resident_waves(&self, demand: &Demand) -> f64 {
        Occupancy::of(demand, self.shape).waves_per_simd
    }

    /// The loosest budget for each occupancy that this launch can have, tightest first.
    fn list_budgets(&self) -> Vec<OccupancyControl> {
        let built = &self.demand;
        let max_budget = if self.input.workload.is_some() { MAX_BUDGET } else { u32::MAX };
        let rows = build_vgpr_table(self.kernel.target(), built.wave).into_iter().rev();
        let mut steps: Vec<_> = rows
            .filter(|row| row.is_reachable() && row.max <= max_budget)
            .map(|row| {
                // The compiler fits the SGPRs to the waves as well.
                let (requested_vgprs, requested_sgprs) = (Some(row.max), Some(1));
                let demand = Demand { requested_vgprs, requested_sgprs, ..built.clone() };
                (
                    self.compute_resident_waves(&demand),
                    OccupancyControl::Budget { vgprs: row.max, waves: row.waves as u32 },
                )
            })
            .filter(|&(resident_waves, _)| resident_waves > 0.0)
            .collect();
        steps.dedup_by_key(|&mut (resident_waves, _)| resident_waves);
        steps.into_iter().rev().map(|(_, control)| control).collect()
    }

    /// The VGPRs that the kernel takes under the `loosest` budget.
    fn measure_required_vgprs(&self, loosest: OccupancyControl) -> Result<u32> {
        if let Some(workload) = &self.input.workload {
            return Ok(workload.compiled.registers.wanted_vgprs);
        }
        let input = self.rebuild(loosest)?.expect("a budget needs a new build");
        Ok(Demand::from_kernel(input.kernel(&input.objects()?)?.kernel).count_used_vgprs())
    }

    /// The minimum dynamic LDS for each whole number of waves below the baseline's.
    fn list_lds_paddings(&self) -> Vec<OccupancyControl> {
        let demand = &self.demand;
        let baseline_waves = self.compute_resident_waves(demand);
        let static_bytes = demand.static_lds_bytes.saturating_add(self.launch.sum_local_bytes());
        let rows = build_lds_table(demand, self.shape.block).into_iter();
        rows.filter(|row| row.is_reachable() && row.waves < baseline_waves)
            .filter(|row| {
                row.waves.fract() == 0.0 || demand.count_simds() < self.count_waves_per_workgroup()
            })
            .map(|row| OccupancyControl::Lds {
                bytes: row.min.saturating_sub(static_bytes),
                waves: row.waves,
            })
            .collect()
    }

    fn count_waves_per_workgroup(&self) -> u32 {
        self.shape.block.div_ceil(self.kernel.wave_size().lane_count())
    }

    /// The input under a budget, or `None` if `control` leaves the code as it is.
    pub fn rebuild(&self, control: OccupancyControl) -> Result<Option<Input>> {
        let OccupancyControl::Budget { vgprs, waves } = control else { return Ok(None) };
        let mut spec = self.spec.clone();
        let target = Some(self.kernel.target());
        if self.input.workload.is_some() {
            spec.set_parameter(Assignment { key: "budget".into(), value: vgprs.to_string() });
            return spec.open(target).map(Some);
        }
        if self.is_triton() {
            spec.triton.waves_per_eu = Some(waves);
            return spec.open(target).map(Some);
        }
        // LLVM sets the attributes in this file as if the source had them, before it optimises.
        let name = &self.kernel.name;
        let mut attributes = format!("{name},amdgpu-waves-per-eu={waves}\n");
        if self.needs_block_bound() {
            attributes += &format!("{name},amdgpu-flat-work-group-size=1,{}\n", self.shape.block);
        }
        let cannot_write = |error| Error::usage(format!("cannot write a temporary file: {error}"));
        let directory = TemporaryPath::create_directory().map_err(cannot_write)?;
        let path =
            directory.write_file("attributes.csv", attributes.as_bytes()).map_err(cannot_write)?;
        let mut flag = OsString::from("-forceattrs-csv-path=");
        flag.push(path);
        // The baseline build has reported the warnings.
        spec.clang_flags.extend(["-w".into(), "-mllvm".into(), flag]);
        spec.open(target).map(Some)
    }

    fn is_triton(&self) -> bool {
        self.input.is_triton_kernel(self.kernel)
    }

    /// LLVM ignores a request for fewer waves than the largest block allowed would need.
    fn needs_block_bound(&self) -> bool {
        self.kernel.metadata.get_required_block().is_none() && !self.is_triton()
    }

    /// The attribute or option that applies `control`.
    pub fn format_source_change(&self, control: OccupancyControl) -> Option<String> {
        let (vgprs, waves) = match control {
            OccupancyControl::Baseline => return None,
            OccupancyControl::Lds { bytes, .. } => {
                return Some(format!("--lds {bytes} (dynamic LDS)"));
            }
            OccupancyControl::Budget { vgprs, waves } => (vgprs, waves),
        };
        let block = self.shape.block;
        let bound = |text: String| if self.needs_block_bound() { text } else { String::new() };
        Some(match self.input.language {
            None => format!("--set budget={vgprs}"),
            Some(_) if self.is_triton() => format!("waves_per_eu={waves}"),
            Some(Language::Hip) => format!("__launch_bounds__({block}, {waves})"),
            Some(Language::OpenCl) => format!(
                "__attribute__(({}amdgpu_waves_per_eu({waves})))",
                bound(format!("amdgpu_flat_work_group_size(1, {block}), "))
            ),
            Some(_) => format!(
                "{}\"amdgpu-waves-per-eu\"=\"{waves}\"",
                bound(format!("\"amdgpu-flat-work-group-size\"=\"1,{block}\" "))
            ),
        })
    }
}
