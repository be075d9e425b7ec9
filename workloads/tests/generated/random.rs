//! Random programs match a reference interpreter at every VGPR budget.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use wavetank_workloads::{Array, FarSpills, Kernel, Machine, Shape, Value, Var};

use crate::{list_machines, run_kernel};

const VAR_COUNT: usize = 14;
/// Not a multiple of any wave size.
const ITEM_COUNT: u32 = 70;
const PRIVATE_LENGTH: u32 = 4;

#[derive(Clone, Debug)]
enum Expression {
    Var(usize),
    Constant(u32),
    Input(Box<Self>),
    Private(Box<Self>),
    Binary(u8, Box<[Self; 2]>),
    /// `if a < b { c } else { d }`
    Select(Box<[Self; 4]>),
    /// Makes a pair of the first two, and subtracts its halves after the third is evaluated.
    Pair(Box<[Self; 3]>),
}

#[derive(Clone, Debug)]
enum Statement {
    Set(usize, Expression),
    /// Reads a variable, runs the block, and only then adds what it read to another.
    DelayedAdd(usize, usize, Vec<Self>),
    Store([Expression; 2]),
    IfElse([Expression; 2], Vec<Self>, Vec<Self>),
    Repeat(u32, usize, Vec<Self>),
    /// Runs as many times as the low two bits of the expression say.
    While(Expression, Vec<Self>),
}

fn generate_expression() -> impl Strategy<Value = Expression> + Clone {
    let leaf = prop_oneof![
        4 => (0..VAR_COUNT).prop_map(Expression::Var),
        1 => prop_oneof![0..70u32, any::<u32>()].prop_map(Expression::Constant),
    ];
    leaf.prop_recursive(2, 6, 3, |inner| {
        let operand = || inner.clone();
        prop_oneof![
            1 => operand().prop_map(|index| Expression::Input(index.into())),
            1 => operand().prop_map(|index| Expression::Private(index.into())),
            5 => (0..8u8, [operand(), operand()]).prop_map(|(op, operands)| Expression::Binary(op, operands.into())),
            1 => [operand(), operand(), operand(), operand()].prop_map(|operands| Expression::Select(operands.into())),
            2 => [operand(), operand(), operand()].prop_map(|operands| Expression::Pair(operands.into())),
        ]
    })
}

fn generate_statement() -> impl Strategy<Value = Statement> {
    let leaf = prop_oneof![
        4 => (0..VAR_COUNT, generate_expression()).prop_map(|(var, value)| Statement::Set(var, value)),
        1 => [generate_expression(), generate_expression()].prop_map(Statement::Store),
    ];
    leaf.prop_recursive(3, 16, 3, |inner| {
        let block = || vec(inner.clone(), 0..4);
        prop_oneof![
            (0..VAR_COUNT, 0..VAR_COUNT, block())
                .prop_map(|(from, to, body)| Statement::DelayedAdd(from, to, body)),
            ([generate_expression(), generate_expression()], block(), block())
                .prop_map(|(test, then, other)| Statement::IfElse(test, then, other)),
            (0..3u32, 0..VAR_COUNT, block())
                .prop_map(|(trip_count, var, body)| Statement::Repeat(trip_count, var, body)),
            (generate_expression(), block())
                .prop_map(|(trip_count, body)| Statement::While(trip_count, body)),
        ]
    })
}

/// One work-item.
struct Interpreter<'a> {
    input: &'a [u32],
    vars: [u32; VAR_COUNT],
    private: [u32; PRIVATE_LENGTH as usize],
}

impl Interpreter<'_> {
    fn evaluate_all<const N: usize>(&self, operands: &[Expression; N]) -> [u32; N] {
        operands.each_ref().map(|operand| self.evaluate_expression(operand))
    }

    fn evaluate_expression(&self, expression: &Expression) -> u32 {
        match expression {
            Expression::Var(var) => self.vars[*var],
            Expression::Constant(bits) => *bits,
            Expression::Input(index) => self.input[self.evaluate_expression(index) as usize % 64],
            Expression::Private(index) => {
                self.private[(self.evaluate_expression(index) % PRIVATE_LENGTH) as usize]
            }
            Expression::Binary(op, operands) => {
                let [a, b] = self.evaluate_all(operands);
                [
                    a.wrapping_add(b),
                    a.wrapping_sub(b),
                    a.wrapping_mul(b),
                    a & b,
                    a | b,
                    a ^ b,
                    a.wrapping_shl(b),
                    a.wrapping_shr(b),
                ][usize::from(*op)]
            }
            Expression::Select(operands) => {
                let [a, b, c, d] = self.evaluate_all(operands);
                if a < b { c } else { d }
            }
            Expression::Pair(operands) => {
                let [low, high, other] = self.evaluate_all(operands);
                low.wrapping_sub(high) ^ other
            }
        }
    }

    fn execute_block(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
                Statement::Set(var, value) => self.vars[*var] = self.evaluate_expression(value),
                Statement::DelayedAdd(from, to, body) => {
                    let saved = self.vars[*from];
                    self.execute_block(body);
                    self.vars[*to] = self.vars[*to].wrapping_add(saved);
                }
                Statement::Store([index, value]) => {
                    self.private[(self.evaluate_expression(index) % PRIVATE_LENGTH) as usize] =
                        self.evaluate_expression(value);
                }
                Statement::IfElse([a, b], then, otherwise) => {
                    self.execute_block(
                        if self.evaluate_expression(a) < self.evaluate_expression(b) {
                            then
                        } else {
                            otherwise
                        },
                    );
                }
                Statement::Repeat(trip_count, var, body) => {
                    (0..*trip_count).for_each(|iteration| {
                        self.execute_block(body);
                        self.vars[*var] ^= iteration;
                    })
                }
                Statement::While(trip_count, body) => (0..self.evaluate_expression(trip_count) % 4)
                    .for_each(|_| self.execute_block(body)),
            }
        }
    }
}

struct Translator<'k> {
    k: &'k Kernel,
    input: Array<'k, u32>,
    private: Array<'k, u32>,
    vars: [Var<'k, u32>; VAR_COUNT],
}

impl<'k> Translator<'k> {
    fn evaluate_all<const N: usize>(&self, operands: &[Expression; N]) -> [Value<'k, u32>; N] {
        operands.each_ref().map(|operand| self.evaluate_expression(operand))
    }

    fn evaluate_expression(&self, expression: &Expression) -> Value<'k, u32> {
        use std::ops::*;
        match expression {
            Expression::Var(var) => self.vars[*var].get(),
            Expression::Constant(bits) => self.k.constant(*bits),
            Expression::Input(index) => self.input.at(self.evaluate_expression(index) & 63).load(),
            Expression::Private(index) => {
                self.private.at(self.evaluate_expression(index) & (PRIVATE_LENGTH - 1)).load()
            }
            Expression::Binary(op, operands) => {
                let [a, b] = self.evaluate_all(operands);
                [
                    Add::add,
                    Sub::sub,
                    Mul::mul,
                    BitAnd::bitand,
                    BitOr::bitor,
                    BitXor::bitxor,
                    Shl::shl,
                    Shr::shr,
                ][usize::from(*op)](a, b)
            }
            Expression::Select(operands) => {
                let [a, b, c, d] = self.evaluate_all(operands);
                a.less_than(b).select(c, d)
            }
            Expression::Pair(operands) => {
                let [low, high] = self
                    .evaluate_expression(&operands[0])
                    .with_high(self.evaluate_expression(&operands[1]))
                    .halves();
                let other = self.evaluate_expression(&operands[2]);
                (low - high) ^ other
            }
        }
    }

    fn execute_block(&self, block: &[Statement]) {
        let Self { k, vars, .. } = self;
        for statement in block {
            match statement {
                Statement::Set(var, value) => vars[*var].set(self.evaluate_expression(value)),
                Statement::DelayedAdd(from, to, body) => {
                    let saved = vars[*from].get();
                    self.execute_block(body);
                    vars[*to].set(vars[*to].get() + saved);
                }
                Statement::Store([index, value]) => {
                    self.private
                        .at(self.evaluate_expression(index) & (PRIVATE_LENGTH - 1))
                        .store(self.evaluate_expression(value));
                }
                Statement::IfElse([a, b], then, otherwise) => {
                    k.either(
                        self.evaluate_expression(a).less_than(self.evaluate_expression(b)),
                        || self.execute_block(then),
                        || self.execute_block(otherwise),
                    );
                }
                Statement::Repeat(trip_count, var, body) => k.repeat(*trip_count, |iteration| {
                    self.execute_block(body);
                    vars[*var].set(vars[*var].get() ^ iteration);
                }),
                Statement::While(trip_count, body) => {
                    let (trip_count, iteration) =
                        (self.evaluate_expression(trip_count) & 3, k.var(0));
                    k.repeat_while(
                        || iteration.get().less_than(trip_count),
                        || {
                            self.execute_block(body);
                            iteration.set(iteration.get() + 1);
                        },
                    );
                }
            }
        }
    }
}

fn build_kernel(machine: Machine, program: &[Statement], padding: u32) -> Kernel {
    let k = Kernel::new("random", machine);
    let (input, output, id) = (k.buffer::<u32>("input"), k.buffer::<u32>("output"), k.local_id());
    let private = k.private(PRIVATE_LENGTH + padding);
    (0..PRIVATE_LENGTH).for_each(|i| private.at(i).store(i));
    let vars = std::array::from_fn(|i| k.var(input.at(id).plus(i as u32).load()));
    Translator { k: &k, input, private, vars }.execute_block(program);
    for (i, var) in (0..).zip(vars) {
        output.at(id * VAR_COUNT as u32).plus(i).store(var.get());
    }
    k
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn results_match_the_interpreter_at_every_budget(
        program in vec(generate_statement(), 1..6),
        input in vec(any::<u32>(), ITEM_COUNT as usize + VAR_COUNT),
        machine in proptest::sample::select(list_machines()),
        // The second range puts the spill slots on both sides of offset 4096.
        padding in prop_oneof![Just(0), 1010..1022u32],
        free_sgpr: bool,
    ) {
        let interpret = |vars: &[u32]| {
            let mut item = Interpreter { input: &input, vars: vars.try_into().unwrap(), private: [0, 1, 2, 3] };
            item.execute_block(&program);
            item.vars
        };
        let expected: Vec<_> = input.windows(VAR_COUNT).take(ITEM_COUNT as usize).flat_map(interpret).collect();
        for budget in 8.. {
            let k = build_kernel(machine, &program, padding);
            k.limit_vgprs(budget);
            k.lower_far_spills(FarSpills { scaled: true, free_sgpr });
            let compiled = k.compile().unwrap();
            let output = run_kernel(&compiled, Shape { grid: 1, block: ITEM_COUNT }, &[&input, &vec![0; expected.len()]]);
            prop_assert!(output == expected, "output differs with a budget of {budget}");
            prop_assert!(compiled.registers.vgprs <= budget);
            prop_assert_eq!(compiled.registers.spilled_dwords == 0, compiled.registers.wanted_vgprs <= budget);
            if compiled.registers.spilled_dwords == 0 {
                break;
            }
        }
    }
}
