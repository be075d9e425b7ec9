//! Checks the instruction table's flags and register uses against the executed semantics.
//!
//! Each test perturbs one input, and compares what the instruction then writes.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use wavetank_isa::instruction::{Instruction, RegisterFile, RegisterRange};
use wavetank_isa::set::{Dialect, WaveSize};
use wavetank_isa::table::{Condition, Control, Effect, Flags, Op};

use super::generator::{
    add_random_modifiers, generate_instructions, iter_compute_ops, iter_dialects,
};
use super::machine::{Machine, VGPR_COUNT, create_config};
use crate::host::SimdLevel;
use crate::state::{
    MAX_LANE_COUNT, ModeRegister, ScalarRegisterFile, SgprIndex, VectorRegister, Wave,
    iter_active_lanes,
};

/// The limit on the random instances that are tried to observe the flags of one opcode.
const MAX_TRIAL_COUNT: usize = 200;

/// For `s_getreg` and `s_setreg`: MODE, STATUS and SHADER_CYCLES. Also `MSG_RTN_GET_REALTIME`.
const IMMEDIATES: [u16; 4] = [0xf801, 0xf802, 0xf81d, 0x83];

/// A scalar register that instructions access implicitly.
struct ImplicitRegister {
    sgpr: SgprIndex,
    read_flag: Flags,
    write_flag: Flags,
    /// The bits that are flipped to detect a read.
    perturbation: u32,
}

const IMPLICIT_REGISTERS: [ImplicitRegister; 5] = {
    const fn describe(
        sgpr: SgprIndex,
        read_flag: Flags,
        write_flag: Flags,
        perturbation: u32,
    ) -> ImplicitRegister {
        ImplicitRegister { sgpr, read_flag, write_flag, perturbation }
    }
    [
        describe(SgprIndex::SCC, Flags::READS_SCC, Flags::WRITES_SCC, 1),
        // An operand names every write to VCC.
        describe(SgprIndex::VCC, Flags::READS_VCC, Flags::empty(), 0x5555_5555),
        describe(SgprIndex::EXEC, Flags::READS_EXEC, Flags::WRITES_EXEC, 0x5555_5555),
        describe(SgprIndex::M0, Flags::READS_M0, Flags::WRITES_M0, 0x1_0001),
        describe(SgprIndex::MODE, Flags::READS_MODE, Flags::WRITES_MODE, 0x80_03ff),
    ]
};

/// Each compute opcode, once for each generation and wave size that has it.
fn list_cases() -> Vec<(Op, Dialect)> {
    let mut seen = HashSet::new();
    iter_dialects()
        .flat_map(|dialect| iter_compute_ops(dialect.set).map(move |op| (op, dialect)))
        .filter(|&(op, dialect)| seen.insert((op, dialect.generation(), dialect.wave)))
        .collect()
}

fn get_scalar_state(wave: &Wave) -> &[u32] {
    &wave.sgprs.0[..usize::from(SgprIndex::STATE_END.0)]
}

fn interpret(machine: &Machine, instruction: &Instruction) -> Option<Wave> {
    machine.interpret(std::slice::from_ref(instruction), SimdLevel::default()).ok()
}

fn has_equal_registers(a: &Wave, b: &Wave) -> bool {
    let [a_vgprs, b_vgprs] =
        [a, b].map(|wave| bytemuck::cast_slice::<_, u8>(wave.vgprs.registers()));
    a_vgprs == b_vgprs && get_scalar_state(a) == get_scalar_state(b)
}

fn contains_sgpr(mut ranges: impl Iterator<Item = RegisterRange>, sgpr: SgprIndex) -> bool {
    ranges.any(|range| range.file == RegisterFile::Scalar && range.indices.contains(&sgpr.0.into()))
}

/// Returns the flags that one execution proves, or `None` if it faults. Appends to `errors` what
/// the table omits.
fn observe_flags(
    machine: &mut Machine,
    instruction: &Instruction,
    errors: &mut Vec<String>,
) -> Option<Flags> {
    let (flags, mut observed) = (instruction.get_flags(), Flags::empty());
    let baseline = interpret(machine, instruction)?;
    let mut record = |flag: Flags, is_named: bool| {
        observed |= flag;
        if !is_named && !flags.intersects(flag) {
            errors.push(format!("{:?}: `{instruction}` lacks {flag:?}", instruction.dialect.set));
        }
    };
    for ImplicitRegister { sgpr, read_flag, write_flag, perturbation } in IMPLICIT_REGISTERS {
        let old_value = machine.sgprs[sgpr];
        machine.sgprs[sgpr] ^= perturbation;
        let perturbed = interpret(machine, instruction);
        machine.sgprs[sgpr] = old_value;

        let (new_value, mut is_read) = (baseline.sgprs[sgpr], true);
        let mut is_written = new_value != old_value;
        if let Some(mut perturbed) = perturbed {
            let difference = perturbed.sgprs[sgpr] ^ new_value;
            is_written |= perturbed.sgprs[sgpr] != old_value ^ perturbation;
            // A partial write may preserve the flipped bits, but `WRITES_SCC` always overwrites.
            let is_overwritten = sgpr == SgprIndex::SCC && flags.contains(Flags::WRITES_SCC);
            perturbed.sgprs[sgpr] ^= if is_overwritten { 0 } else { difference & perturbation };
            is_read = !has_equal_registers(&baseline, &perturbed);
        }
        if is_read {
            record(read_flag, contains_sgpr(instruction.iter_uses(), sgpr));
        }
        if is_written {
            record(write_flag, contains_sgpr(instruction.iter_defs(), sgpr));
        }
    }
    if baseline.sgprs[SgprIndex::MODE] >> ModeRegister::GPR_INDEXING & 1 != 0 {
        record(Flags::ENABLES_INDEXING, false);
    }
    machine.clock ^= 0xffff;
    if interpret(machine, instruction).is_none_or(|later| !has_equal_registers(&baseline, &later)) {
        record(Flags::READS_CLOCK, false);
    }
    Some(observed)
}

/// The flags of `op` that some execution must prove. The others mean "may", or describe a
/// terminator or a memory access whose effect is not in the registers.
fn get_observable_flags(op: Op) -> Flags {
    let (spec, scc) = (op.spec(), Flags::READS_SCC | Flags::WRITES_SCC);
    let mut observable = match spec.effect {
        // An always-true `v_cmpx` leaves EXEC unchanged.
        Effect::Compare {
            condition: Condition::Order { less: true, equal: true, greater: true, .. },
            ..
        } => scc,
        Effect::Compare { .. } => scc | Flags::WRITES_EXEC,
        Effect::Scalar | Effect::Vector if !spec.operands.is_empty() => {
            scc | Flags::READS_VCC
                | Flags::READS_EXEC
                | Flags::WRITES_EXEC
                | Flags::WRITES_M0
                | Flags::READS_CLOCK
        }
        _ => Flags::empty(),
    };
    observable.set(Flags::READS_M0, spec.flags.contains(Flags::INDEXED));
    spec.flags & observable
}

#[test]
fn implicit_register_flags_match_the_observed_reads_and_writes() {
    let mut random = Rng::with_seed(9);
    let (mut machine, mut errors) = (Machine::new(&mut random), Vec::new());
    // For each opcode that has executed, the flags that are yet to be observed.
    let mut unobserved = BTreeMap::new();
    for (op, dialect) in list_cases() {
        for trial in 0..MAX_TRIAL_COUNT {
            let expected = unobserved.get(&(op as usize)).map(|&(_, flags): &(Op, Flags)| flags);
            let pending = expected.unwrap_or_else(|| get_observable_flags(op));
            if trial > 0 && pending.is_empty() {
                break;
            }
            let generated =
                generate_instructions(op, dialect, &mut random).take(2000).flatten().next();
            let Some(mut instruction) = generated else { break };
            if op.spec().immediate.is_some() {
                let builder =
                    instruction.to_builder().immediate(IMMEDIATES[trial % IMMEDIATES.len()]);
                instruction = builder.build().unwrap_or(instruction);
            }
            machine.randomize_sgprs_without_indexing(&mut random);
            // Relative addressing needs an index that is in range.
            machine.sgprs[SgprIndex::M0] &= if random.bool() { 0x3_0003 } else { 3 };
            if let Some(observed) = observe_flags(&mut machine, &instruction, &mut errors) {
                unobserved.insert(op as usize, (op, pending - observed));
            }
        }
    }
    let spurious = unobserved.values().filter(|(_, flags)| !flags.is_empty());
    errors.extend(spurious.map(|(op, flags)| format!("{op:?} has {flags:?}, never observed")));
    assert!(errors.is_empty(), "{errors:#?}");
    assert!(unobserved.len() > 1000, "only {} opcodes executed", unobserved.len());
}

/// Whether the instruction may use registers that its operands do not name.
fn is_indirect(instruction: &Instruction) -> bool {
    matches!(instruction.op.spec().get_control(), Some(Control::Call | Control::Jump))
        || instruction.get_flags().intersects(Flags::INDEXED | Flags::ENABLES_INDEXING)
}

fn list_vector_indices(ranges: impl Iterator<Item = RegisterRange>) -> Vec<usize> {
    ranges.flat_map(|range| range.get_vector_indices(VGPR_COUNT)).collect()
}

/// The index of each vector register in which `wave` differs from `machine`, and a mask of the
/// lanes that differ.
fn find_written_lanes(machine: &Machine, wave: &Wave) -> impl Iterator<Item = (usize, u64)> {
    let pairs = machine.vgprs.iter().zip(wave.vgprs.registers()).enumerate();
    pairs
        .filter(|(_, (old, new))| old != new)
        .map(|(index, (old, new))| (index, compare_lanes(old, new)))
}

/// Returns the lanes in which `a` and `b` differ.
fn compare_lanes(a: &VectorRegister, b: &VectorRegister) -> u64 {
    (0..MAX_LANE_COUNT).map(|lane| u64::from(a.0[lane] != b.0[lane]) << lane).sum()
}

#[test]
fn instructions_access_only_the_declared_vgprs_and_lanes() {
    let mut random = Rng::with_seed(5);
    let (mut machine, mut other) = (Machine::new(&mut random), Machine::new(&mut random));
    let (mut compared_count, mut mismatches) = (0, Vec::new());
    for (op, dialect) in list_cases() {
        let exec = create_config(dialect, SimdLevel::default()).get_mask_sgprs(SgprIndex::EXEC);
        let read_exec = |sgprs: &ScalarRegisterFile| sgprs.read_pair(exec);
        let generated = generate_instructions(op, dialect, &mut random).take(2000).flatten().next();
        let Some(plain) = generated else { continue };
        for instruction in [add_random_modifiers(plain.clone(), &mut random), plain] {
            machine.randomize_sgprs_without_indexing(&mut random);
            other.sgprs = machine.sgprs.clone();
            let active_mask = read_exec(&machine.sgprs);
            let visible_mask = if instruction.is_lane_local() { active_mask } else { u64::MAX };

            // The two machines agree only in the visible lanes of the declared uses.
            let uses = list_vector_indices(instruction.iter_uses());
            let saved: Vec<_> = uses.iter().map(|&index| other.vgprs[index]).collect();
            for &index in &uses {
                other.vgprs[index].merge_lanes(&machine.vgprs[index], visible_mask);
            }
            let waves = [&machine, &other].map(|machine| interpret(machine, &instruction));
            uses.iter().zip(saved).for_each(|(&index, vgpr)| other.vgprs[index] = vgpr);

            let ([Some(first), Some(second)], false) = (waves, is_indirect(&instruction)) else {
                continue;
            };
            let defs = list_vector_indices(
                instruction.iter_defs().filter(|_| instruction.is_lane_local()),
            );
            let declared_defs = list_vector_indices(instruction.iter_defs());
            let collect_results = |wave: &Wave| -> Vec<u32> {
                let vgprs = defs.iter().map(|&index| wave.vgprs.registers()[index]);
                let lanes = vgprs
                    .flat_map(|vgpr| iter_active_lanes(active_mask).map(move |lane| vgpr.0[lane]));
                lanes.chain(get_scalar_state(wave).iter().copied()).collect()
            };
            let is_exec_declared =
                instruction.writes_exec() || read_exec(&first.sgprs) == active_mask;
            if !is_exec_declared || collect_results(&first) != collect_results(&second) {
                mismatches.push(instruction.to_string());
            }
            if find_written_lanes(&machine, &first).any(|(index, lane_mask)| {
                let ignores_exec = instruction.get_flags().contains(Flags::IGNORES_EXEC);
                !declared_defs.contains(&index) || !ignores_exec && lane_mask & !active_mask != 0
            }) {
                mismatches.push(format!("`{instruction}` writes an undeclared register or lane"));
            }
            compared_count += 1;
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
    assert!(compared_count > 6000, "only {compared_count} instructions were compared");
}

/// Whether inverting the VGPRs of some lanes changes another lane or an SGPR, or the instruction
/// writes an inactive lane.
fn observe_cross_lane(machine: &mut Machine, instruction: &Instruction, random: &mut Rng) -> bool {
    machine.randomize_sgprs_without_indexing(random);
    let (active_mask, perturbed_mask) =
        (machine.sgprs.read_pair(SgprIndex::EXEC.pair()), random.u64(..));
    let Some(baseline) = interpret(machine, instruction) else { return false };
    if find_written_lanes(machine, &baseline).any(|(_, lane_mask)| lane_mask & !active_mask != 0) {
        return true;
    }
    for vgpr in &mut machine.vgprs {
        iter_active_lanes(perturbed_mask).for_each(|lane| vgpr.0[lane] = !vgpr.0[lane]);
    }
    let Some(perturbed) = interpret(machine, instruction) else { return false };
    let mut pairs = baseline.vgprs.registers().iter().zip(perturbed.vgprs.registers());
    get_scalar_state(&baseline) != get_scalar_state(&perturbed)
        || pairs.any(|(a, b)| compare_lanes(a, b) & !perturbed_mask != 0)
}

#[test]
fn each_cross_lane_alu_opcode_accesses_another_lane() {
    let mut random = Rng::with_seed(10);
    let (mut machine, mut checked_count) = (Machine::new(&mut random), 0);
    for (op, dialect) in list_cases() {
        let is_cross_lane = op.spec().flags.contains(Flags::CROSS_LANE);
        // `v_permlane64_b32` is a no-op in wave32.
        if !is_cross_lane || op.spec().effect != Effect::Vector || dialect.wave == WaveSize::Wave32
        {
            continue;
        }
        let generated = generate_instructions(op, dialect, &mut random).take(100_000).flatten();
        let instructions: Vec<_> = generated.take(MAX_TRIAL_COUNT).collect();
        let is_observed = instructions
            .iter()
            .any(|instruction| observe_cross_lane(&mut machine, instruction, &mut random));
        assert!(is_observed, "{dialect:?}: {op:?} has CROSS_LANE, never observed");
        checked_count += 1;
    }
    assert!(checked_count > 15, "only {checked_count} opcodes were checked");
}
