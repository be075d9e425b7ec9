//! Starts and executes the waves of a launch on one thread, with the observers that it requires.

use crate::block_cache::{BlockCache, BlockSplit};
use crate::check::{Checker, CheckerCache};
use crate::dispatch::Dispatch;
use crate::fault::FaultRecord;
use crate::interpreter::{ExitReason, Interpreter, InterpreterCache, NoObserver};
use crate::memory::MemoryView;
use crate::state::{Arena, Wave, Workgroup};
use crate::statistics::Statistics;
use crate::trace::{RunAheadLimit, Trace, Tracer};

/// Enough for the largest workgroup.
const MAX_CACHED_WAVE_COUNT: usize = 32;

/// What one thread retains between launches of one kernel: lowered and compiled code, and waves.
/// All launches must have the same [`KernelCode`](crate::block_cache::KernelCode).
#[derive(Default)]
pub struct CodeCache {
    /// By [`BlockSplit`].
    interpreters: [Option<InterpreterCache>; 3],
    /// The same for checked launches, whose blocks are compiled differently.
    checked_interpreters: [Option<(InterpreterCache, CheckerCache)>; 3],
    #[expect(clippy::vec_box, reason = "waves are moved far more often than they are allocated")]
    free_waves: Vec<Box<Wave>>,
}

pub struct Executor<'a> {
    pub dispatch: &'a Dispatch,
    pub interpreter: Interpreter<'a>,
    checker: Option<Box<Checker<'a>>>,
    pub arena: Arena,
    /// A stack, so that a wave is reused while it is still in the host's cache.
    #[expect(clippy::vec_box, reason = "waves are moved far more often than they are allocated")]
    free_waves: Vec<Box<Wave>>,
}

impl<'a> Executor<'a> {
    /// Takes the contents of `cache`, which [`Executor::save_cache`] puts back.
    pub fn new(
        dispatch: &'a Dispatch,
        memory: MemoryView<'a>,
        split: BlockSplit,
        cache: &mut CodeCache,
    ) -> Self {
        let ((interpreter, checker_cache), mut free_waves) = match dispatch.is_checked {
            true => (cache.checked_interpreters[split as usize].take().unzip(), Vec::new()),
            false => {
                let interpreter = cache.interpreters[split as usize].take();
                ((interpreter, None), std::mem::take(&mut cache.free_waves))
            }
        };
        let interpreter_cache = interpreter
            .unwrap_or_else(|| BlockCache::new(dispatch.create_kernel_code(), split).into());
        let interpreter =
            Interpreter::new(interpreter_cache, memory, dispatch.max_instruction_count);
        let checker = dispatch.is_checked.then(|| {
            Box::new(Checker::new(
                &interpreter.block_cache.code,
                dispatch.lds_bytes,
                &interpreter.memory,
                checker_cache.unwrap_or_default(),
            ))
        });
        free_waves
            .retain(|wave| wave.scratch_bytes as u64 == dispatch.get_scratch_bytes_per_wave());
        free_waves.iter_mut().for_each(|wave| wave.lds_bounds = dispatch.lds_bounds);
        Self { dispatch, interpreter, checker, arena: Arena::default(), free_waves }
    }

    pub fn save_cache(mut self, cache: &mut CodeCache) {
        let split_index = self.interpreter.block_cache.split as usize;
        let interpreter = self.interpreter.into_cache();
        if let Some(checker) = self.checker {
            cache.checked_interpreters[split_index] = Some((interpreter, checker.into_cache()));
            return;
        }
        // A wave in a slab would keep all of the slab mapped.
        self.free_waves.truncate(if self.arena.has_slabs() { 0 } else { MAX_CACHED_WAVE_COUNT });
        cache.interpreters[split_index] = Some(interpreter);
        cache.free_waves = self.free_waves;
    }

    pub fn take_statistics(&mut self) -> Statistics {
        let violations = self.checker.as_mut().map_or_default(|checker| checker.take_violations());
        Statistics { violations, ..self.interpreter.take_statistics() }
    }

    /// Reinitializes `workgroup` as the one with this `index` in the grid.
    #[inline]
    pub fn start_workgroup(&mut self, workgroup: &mut Workgroup, index: u64) {
        self.dispatch.start_workgroup(workgroup, index, &mut self.arena);
        if let Some(checker) = &self.checker {
            checker.start_workgroup(workgroup);
        }
    }

    #[inline]
    pub fn start_wave(&mut self, workgroup: &Workgroup, wave_index: u32) -> Box<Wave> {
        let (dispatch, temporary_count) =
            (self.dispatch, self.interpreter.block_cache.temporary_count);
        let allocate = || dispatch.allocate_wave(temporary_count, &mut self.arena);
        let mut wave = self.free_waves.pop().unwrap_or_else(allocate);
        dispatch.start_wave(&mut wave, workgroup, wave_index);
        if let Some(pc) = dispatch.find_surplus_wave_pc(workgroup, wave_index) {
            wave.block = self.interpreter.get_or_lower_block(pc, dispatch.get_initial_mode());
        }
        wave.polls.clear();
        if let Some(checker) = &self.checker {
            let (sgpr_count, vgpr_count) = dispatch.count_initialized_registers();
            checker.start_wave(&mut wave, sgpr_count, vgpr_count);
        }
        wave
    }

    /// Adds a wave that has ended to the free list.
    #[inline]
    pub fn free_wave(&mut self, wave: Box<Wave>) {
        self.free_waves.push(wave);
    }

    /// See [`Interpreter::execute_wave`].
    #[inline]
    pub fn execute_wave(
        &mut self,
        wave: &mut Wave,
        workgroup: &mut Workgroup,
        time_slice: u64,
    ) -> Result<ExitReason, Box<FaultRecord>> {
        match self.checker.as_deref_mut() {
            None => self.interpreter.execute_wave(wave, workgroup, time_slice, &mut NoObserver),
            Some(checker) => self.interpreter.execute_wave(wave, workgroup, time_slice, checker),
        }
    }

    /// Also appends to `trace`, and yields when that is full or the wave reaches `limit`.
    #[inline]
    pub fn trace_wave(
        &mut self,
        wave: &mut Wave,
        workgroup: &mut Workgroup,
        time_slice: u64,
        trace: &mut Trace,
        limit: &mut RunAheadLimit,
    ) -> Result<ExitReason, Box<FaultRecord>> {
        match self.checker.as_deref_mut() {
            None if let Some(mut recorder) = self.dispatch.recorder.as_deref()
                && recorder.contains_workgroup(workgroup.index) =>
            {
                let tracer = &mut Tracer { trace, limit, inner: &mut recorder };
                self.interpreter.execute_wave(wave, workgroup, time_slice, tracer)
            }
            None => {
                let tracer = &mut Tracer { trace, limit, inner: &mut NoObserver };
                self.interpreter.execute_wave(wave, workgroup, time_slice, tracer)
            }
            Some(inner) => {
                let tracer = &mut Tracer { trace, limit, inner };
                self.interpreter.execute_wave(wave, workgroup, time_slice, tracer)
            }
        }
    }
}
