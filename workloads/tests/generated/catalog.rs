//! Every workload, on every target, at the bounds of every parameter.

use wavetank_isa::{object::CodeObject, target::Target};
use wavetank_workloads::{Choices, Error, Instance, Machine, Setting, Shape, WORKLOADS, Workload};

use crate::{list_machines, run_kernel};

fn assert_matches_host(instance: &Instance, shape: Shape) {
    let plans = instance.plan_buffers(shape).unwrap();
    let buffers: Vec<Vec<u32>> = (1u32..)
        .zip(plans)
        .map(|(seed, plan)| {
            let bits = (0..plan.element_count as u32)
                .map(|index| (index + seed).wrapping_mul(0x9e37_79b9));
            bits.map(|bits| if plan.is_float { (bits as f32 / 1e9).to_bits() } else { bits })
                .collect()
        })
        .collect();
    let buffers: Vec<_> = buffers.iter().map(Vec::as_slice).collect();
    let Instance { workload, machine, settings, compiled } = instance;
    let matches = Some(run_kernel(compiled, shape, &buffers))
        == instance.compute_expected_output(shape, &buffers);
    assert!(matches, "{} on {machine:?} with {settings:?} and {shape:?}", workload.name);
}

/// A small launch, with a last wave that is partly empty where the kernel allows it.
fn get_small_shape(instance: &Instance, grid: u32) -> Shape {
    let object = CodeObject::parse(&instance.compiled.code_object).unwrap();
    let required = object.kernels()[0].metadata.get_required_block();
    Shape { grid, block: required.map_or(100, |[block, ..]| block) }
}

#[test]
fn every_workload_matches_its_host_computation_with_and_without_spills() {
    for workload in &WORKLOADS {
        for machine in list_machines() {
            let wave = machine.lane_count().to_string();
            for budget in ["8", "256"] {
                let mut overrides = vec![("wave", wave.as_str()), ("budget", budget)];
                overrides.extend((workload.name == "matmul").then_some(("depth", "32")));
                let instance = workload.build(machine.target(), &overrides).unwrap();
                assert_matches_host(&instance, get_small_shape(&instance, 2));
            }
        }
    }
}

#[test]
fn spill_matches_host_on_every_supported_target() {
    for target in Machine::iter_targets() {
        let instance = Workload::find_by_name("spill").unwrap().build(target, &[]).unwrap();
        assert_matches_host(&instance, get_small_shape(&instance, 2));
    }
}

#[test]
fn workloads_match_host_at_parameter_bounds() {
    for workload in &WORKLOADS {
        for parameter in
            workload.own_parameters.iter().filter(|parameter| parameter.name != "scale")
        {
            let bounds = match parameter.choices {
                Choices::Range { min, max } => [min, max].map(Setting::Number),
                Choices::List { choices } => [choices[0], choices[choices.len() - 1]],
            };
            for value in bounds {
                let instance = workload
                    .build(Workload::default_target(), &[(parameter.name, &value.to_string())])
                    .unwrap();
                assert_matches_host(&instance, get_small_shape(&instance, 1));
            }
        }
    }
}

#[test]
fn granule_uses_exactly_the_requested_vgprs() {
    let granule = Workload::find_by_name("granule").unwrap();
    for vgprs in (4..=256).step_by(7) {
        let instance =
            granule.build(Workload::default_target(), &[("vgprs", &vgprs.to_string())]).unwrap();
        assert_eq!(instance.compiled.registers.vgprs, vgprs);
    }
}

#[test]
fn empty_launch_keeps_the_output_unchanged() {
    let shape = Shape { grid: 1, block: 0 };
    for workload in &WORKLOADS {
        let instance = workload.build(Workload::default_target(), &[]).unwrap();
        let plans = instance.plan_buffers(shape).unwrap();
        let buffers: Vec<_> = plans.iter().map(|plan| vec![7; plan.element_count]).collect();
        let slices: Vec<_> = buffers.iter().map(Vec::as_slice).collect();
        assert!(
            instance.compute_expected_output(shape, &slices).as_ref() == buffers.last(),
            "{}",
            workload.name
        );
    }
}

#[test]
fn unsupported_target_error_names_the_target() {
    for name in ["gfx700", "gfx803", "gfx1010", "gfx1250"] {
        let error = WORKLOADS[0].build(Target::from_name(name).unwrap(), &[]).unwrap_err();
        assert!(
            matches!(&error, Error::Unsupported(message) if message.contains(name) && message.contains("gfx90a"))
        );
    }
}
