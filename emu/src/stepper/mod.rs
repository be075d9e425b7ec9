//! Two ways to step through the workgroups of one compute unit.
//!
//! A [`TimedStepper`] shows any cycle of the timing model. A [`Stepper`] has no clock, and executes
//! instructions in an order that the caller chooses. Its memory accesses complete immediately, and
//! reverse execution replays from a checkpoint.

mod frame;
mod history;
mod resident;
mod snapshot;
mod timed;
mod values;

use self_cell::MutBorrow;
use wavetank_isa::object::{CodeObject, Kernel};

pub use self::frame::{Frame, FrameRow};
use self::history::History;
use self::resident::{ResidentWave, ResidentWorkgroup};
use self::snapshot::Snapshot;
pub use self::timed::{InFlightAccess, TimedStepper, WaveHistory, WaveSnapshot, WaveState};
pub use self::values::{Registers, StepResult};
use crate::block_cache::{BlockCache, BlockSplit};
use crate::dispatch::Dispatch;
use crate::error::{ConfigError, Error};
use crate::fault::FaultRecord;
use crate::interpreter::{Interpreter, NoObserver};
use crate::memory::{AddressSpace, HostPort, MemoryView};
use crate::report::{Finding, build_findings};
use crate::runtime::{Launch, Options, SingleLaunch};
use crate::services::StatelessHostcallServer;
use crate::state::SgprIndex;
pub use crate::trace::{IssuedInstruction, WaitCounter, WaveId};

/// The launch that a stepper executes.
#[derive(Clone, Copy)]
pub struct StepperConfig<'a> {
    pub object: &'a CodeObject<'a>,
    pub kernel: &'a Kernel,
    /// Each stepper copies the buffers.
    pub launch: &'a Launch,
    pub options: &'a Options<'a>,
    /// The linear index of the first workgroup to step. In a [`Stepper`], the others are consecutive.
    pub workgroup: u64,
    /// From [`Profile::spills`](crate::report::Profile::spills).
    pub spills: &'a [u64],
}

self_cell::self_cell! {
    /// An interpreter together with the memory that it executes on.
    struct Machine {
        owner: MutBorrow<AddressSpace>,
        #[covariant]
        dependent: Interpreter,
    }
}

pub struct Stepper<'a> {
    object: &'a CodeObject<'a>,
    kernel: &'a Kernel,
    spills: Vec<u64>,
    dispatch: Dispatch,
    machine: Machine,
    workgroups: Vec<ResidentWorkgroup>,
    finding: Option<Finding>,
    history: History<Snapshot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveStatus {
    pub workgroup: u64,
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// The address of its next instruction, or of its last once it has ended.
    pub pc: u64,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ready,
    /// The number of waves in its workgroup that have not arrived.
    AtBarrier(usize),
    Ended,
}

impl<'a> StepperConfig<'a> {
    /// Fails if no stepper can be created.
    pub fn validate(&self) -> Result<(), Error> {
        self.create_dispatch().map(drop)
    }

    /// Validates the launch. The address space has a copy of each buffer.
    fn create_dispatch(&self) -> Result<(Dispatch, AddressSpace), Error> {
        let Self { object, kernel, launch, options, workgroup: index, .. } = *self;
        let (dispatch, address_space) =
            SingleLaunch::new(object, kernel, launch, options)?.into_dispatch(launch, options)?;
        let last_index = dispatch.workgroup_count - 1;
        if index > last_index {
            return Err(ConfigError::WorkgroupOutOfRange { index, last_index }.into());
        }
        Ok((dispatch, address_space))
    }

    /// Returns a stepper whose waves are all at the kernel's entry.
    pub fn create_stepper(&self) -> Result<Stepper<'a>, Error> {
        let Self { object, kernel, workgroup: index, spills, .. } = *self;
        let (dispatch, address_space) = self.create_dispatch()?;
        let last_index = dispatch.workgroup_count - 1;
        let resident_count = dispatch.occupancy.workgroups_per_unit as usize;
        let workgroups = (index..=last_index).take(resident_count);
        let host = HostPort { cancel: None, interrupt_handler: Some(&StatelessHostcallServer) };
        let mut machine = Machine::new(MutBorrow::new(address_space), |address_space| {
            Interpreter::new(
                BlockCache::new(dispatch.create_kernel_code(), BlockSplit::EveryInstruction),
                MemoryView::new(address_space.borrow_mut(), false).with_host(host),
                dispatch.max_instruction_count,
            )
        });
        let workgroups = machine.with_dependent_mut(|_, interpreter| {
            workgroups.map(|index| ResidentWorkgroup::new(&dispatch, index, interpreter)).collect()
        });
        let mut stepper = Stepper {
            object,
            kernel,
            spills: spills.into(),
            workgroups,
            dispatch,
            machine,
            finding: None,
            history: History::default(),
        };
        let initial_state = Snapshot::capture(&stepper, None);
        stepper.history = History::new(initial_state.get_checkpoint_interval(), initial_state);
        Ok(stepper)
    }
}

impl Stepper<'_> {
    /// The other methods identify a wave by an index below this count.
    pub fn wave_count(&self) -> usize {
        self.workgroups.len() * self.workgroups[0].waves.len()
    }

    fn get_interpreter(&self) -> &Interpreter<'_> {
        self.machine.borrow_dependent()
    }

    fn split_wave_index(&self, wave: usize) -> (usize, usize) {
        let waves_per_workgroup = self.workgroups[0].waves.len();
        (wave / waves_per_workgroup, wave % waves_per_workgroup)
    }

    fn get_resident(&self, wave: usize) -> (&ResidentWorkgroup, &ResidentWave) {
        let (workgroup, wave_index) = self.split_wave_index(wave);
        (&self.workgroups[workgroup], &self.workgroups[workgroup].waves[wave_index])
    }

    pub fn get_status(&self, wave: usize) -> WaveStatus {
        let (workgroup, resident) = self.get_resident(wave);
        WaveStatus {
            workgroup: workgroup.state.index,
            wave: resident.wave.index,
            pc: self.get_interpreter().block_cache.get_block(resident.wave.block).start,
            status: workgroup.get_status(resident),
        }
    }

    pub fn read_registers(&self, wave: usize) -> Registers {
        Registers::new(&self.get_resident(wave).1.wave, &self.dispatch.config)
    }

    pub fn get_frame(&self, wave: usize) -> &Frame {
        &self.get_resident(wave).1.frame
    }

    /// The fault that has stopped every wave.
    pub fn finding(&self) -> Option<&Finding> {
        self.finding.as_ref()
    }

    /// The number of steps that led to the current state.
    pub fn step_count(&self) -> u64 {
        self.history.get_step_count()
    }

    /// The wave that took the step with this index, from 0.
    pub fn get_wave_of_step(&self, step_index: u64) -> Option<usize> {
        self.history.get_wave(step_index)
    }

    /// Undoes every step after the first `step_count`.
    pub fn rewind_to(&mut self, step_count: u64) -> Result<(), Error> {
        if step_count >= self.step_count() {
            return Ok(());
        }
        let (snapshot, replayed_waves) = self.history.rewind_to_checkpoint(step_count);
        snapshot.restore(self);
        replayed_waves.into_iter().try_for_each(|wave| self.step(wave).map(drop))
    }

    /// Executes the wave's next instruction. Returns `None` if the wave is not ready, or after a
    /// finding.
    pub fn step(&mut self, wave: usize) -> Result<Option<StepResult>, Error> {
        let WaveStatus { pc, status, .. } = self.get_status(wave);
        if status != Status::Ready || self.finding.is_some() {
            return Ok(None);
        }
        if self.history.is_checkpoint_due() {
            let snapshot = Snapshot::capture(self, self.history.get_latest_checkpoint());
            self.history.add_checkpoint(snapshot);
        }
        self.history.record_step(wave);
        let (workgroup, wave_index) = self.split_wave_index(wave);
        let ResidentWorkgroup { state, waves } = &mut self.workgroups[workgroup];
        let ResidentWave { wave, exit_reason, frame } = &mut waves[wave_index];
        let block = wave.block;
        let exec = wave.sgprs.read_pair(self.dispatch.config.get_mask_sgprs(SgprIndex::EXEC));
        let (result, stats) = self.machine.with_dependent_mut(|_, interpreter| {
            let result = interpreter.execute_wave(wave, state, 1, &mut NoObserver);
            (result, interpreter.take_first_memory_op_stats(block))
        });
        match result {
            Ok(new_exit_reason) => *exit_reason = new_exit_reason,
            Err(fault_record) => {
                self.finding = self.describe_fault(&fault_record)?;
                return Ok(Some(StepResult { pc, ..StepResult::default() }));
            }
        }
        let is_spill = self.spills.binary_search(&pc).is_ok();
        frame.record_access(&stats, exec, is_spill, bytemuck::cast_slice(&wave.scratch));
        Ok(Some(StepResult::new(pc, &stats, is_spill)))
    }

    fn describe_fault(&self, fault_record: &FaultRecord) -> Result<Option<Finding>, Error> {
        let (memory, fault) = (&self.get_interpreter().memory, Some(fault_record));
        let find_allocation = &|address| memory.find_nearest_allocation(address);
        Ok(build_findings(self.object, self.kernel, &self.dispatch, find_allocation, &[], fault)?
            .pop())
    }
}
