//! Inserts a wait for each load, at the first use of its register or the end of its basic block.

use wavetank_isa::{
    instruction::{Instruction, Role, WaitCounters, WaitCounts},
    table::{Control, Effect},
};

use super::{Line, Origin, REGISTER_COUNT, iter_register_indices};
use crate::{Error, Machine};

pub fn insert_waits(
    machine: Machine,
    lines: impl Iterator<Item = Line>,
) -> Result<Vec<Line>, Error> {
    let mut scoreboard =
        Scoreboard { machine, counters: Default::default(), loads: vec![None; REGISTER_COUNT] };
    // Capacity for a wait before every second line; untouched pages cost no memory.
    let mut output = Vec::with_capacity(lines.size_hint().1.unwrap_or(0) * 3 / 2);
    for line in lines {
        let waits = scoreboard.compute_wait(&line);
        if waits != WaitCounts::default() {
            let instructions = waits.build_instructions(machine.dialect())?;
            output.extend(instructions.into_iter().map(|wait| Line::Code(wait, Origin::Support)));
        }
        if let Line::Code(instruction, _) = &line {
            scoreboard.record_issue(instruction);
        }
        output.push(line);
    }
    Ok(output)
}

#[derive(Clone, Copy)]
enum Counter {
    Vector,
    Lds,
    Scalar,
    /// Counts as both `Vector` and `Lds`, and returns in order with neither.
    Flat,
}

/// The scores of one counter, as in LLVM's `SIInsertWaitcnts`: operations are numbered from 1 in
/// issue order.
#[derive(Clone, Copy, Default)]
struct CounterScores {
    issued: u32,
    last_load: u32,
    completed: u32,
}

struct Scoreboard {
    machine: Machine,
    counters: [CounterScores; 4],
    /// For each register, the counter and score of the last load into it.
    loads: Vec<Option<(Counter, u32)>>,
}

impl Scoreboard {
    fn compute_wait(&mut self, line: &Line) -> WaitCounts {
        let mut required_scores = [0; 4];
        let mut is_barrier = false;
        match line {
            Line::Label(_) | Line::Code(_, Origin::Branch(_)) => {
                required_scores = self.counters.map(|scores| scores.last_load);
            }
            Line::Code(instruction, _) => {
                let operands = instruction
                    .iter_uses()
                    .chain(instruction.iter_defs())
                    .flat_map(iter_register_indices);
                for (counter, score) in operands.filter_map(|index| self.loads[index]) {
                    required_scores[counter as usize] =
                        score.max(required_scores[counter as usize]);
                }
                is_barrier = matches!(
                    instruction.op.spec().effect,
                    Effect::Control(Control::Barrier | Control::BarrierSignal)
                );
            }
        }
        let must_wait = |counter: Counter| {
            required_scores[counter as usize] > self.counters[counter as usize].completed
        };
        let is_pending = |counter: Counter| {
            self.counters[counter as usize].issued > self.counters[counter as usize].completed
        };
        let [vector, lds, scalar] = [Counter::Vector, Counter::Lds, Counter::Scalar].map(must_wait);
        // A count identifies the completed operations only while all that share the counter are in
        // order.
        let is_counter_shared = self.machine.generation().counts_scalar_with_lds();
        let flat = is_pending(Counter::Flat) && (must_wait(Counter::Flat) || vector || lds);
        let scalar = scalar
            || is_counter_shared && is_pending(Counter::Scalar) && (lds || flat || is_barrier);
        let all_lds = flat || is_barrier || is_counter_shared && scalar;

        let mut compute_limit = |counter: Counter, drains: bool| {
            let scores = &mut self.counters[counter as usize];
            let target_score =
                if drains { scores.issued } else { required_scores[counter as usize] };
            (drains || target_score > scores.completed).then(|| {
                scores.completed = target_score;
                (scores.issued - target_score).min(u8::MAX.into()) as u8
            })
        };
        compute_limit(Counter::Flat, flat);
        WaitCounts {
            vector_load: compute_limit(Counter::Vector, flat),
            lds: compute_limit(Counter::Lds, all_lds),
            scalar: compute_limit(Counter::Scalar, scalar),
            ..WaitCounts::default()
        }
    }

    fn record_issue(&mut self, instruction: &Instruction) {
        let result = instruction.get_registers(Role::Dst);
        let counter = match instruction.get_wait_counters() {
            WaitCounters { lds: true, vector_load: false, vector_store: false, .. } => Counter::Lds,
            WaitCounters { lds: true, .. } => Counter::Flat,
            WaitCounters { scalar: true, .. } => Counter::Scalar,
            WaitCounters { vector_load: true, .. } => Counter::Vector,
            _ => return,
        };
        let scores = &mut self.counters[counter as usize];
        scores.issued += 1;
        for index in result.into_iter().flat_map(iter_register_indices) {
            scores.last_load = scores.issued;
            self.loads[index] = Some((counter, scores.issued));
        }
    }
}
