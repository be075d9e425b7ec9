//! The results that the lessons generate support what their text says about them.

use serde_json::Value;
use wavetank_lessons::{list_file_names, render_pages};

use super::LESSONS;

fn get_data(name: &str) -> &'static Value {
    LESSONS.iter().find(|lesson| lesson.name() == name).unwrap().data()
}

fn get_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("expected a number, got {value}"))
}

fn iter_items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

#[test]
fn pages_are_under_two_megabytes_and_name_no_other_host() {
    let pages = render_pages(&LESSONS);
    assert_eq!(pages.len(), 6);
    for (name, html) in list_file_names().iter().zip(pages) {
        assert!(html.len() < 2_000_000, "{name} has {} bytes", html.len());
        let html = html.replace("http://www.w3.org/2000/svg", "");
        assert!(!html.contains("://") && !html.contains(" src="), "{name}");
    }
}

#[test]
fn occupancy_falls_at_the_stated_steps() {
    for (target, vgprs, lds_kib, block, expected) in [
        ("gfx942", 96, 8, 256, 5),
        ("gfx942", 97, 8, 256, 4),
        ("gfx942", 128, 8, 256, 4),
        ("gfx942", 129, 8, 256, 3),
        ("gfx942", 24, 8, 256, 8),
        ("gfx942", 72, 8, 256, 7),
        ("gfx942", 72, 8, 1024, 4),
        ("gfx942", 32, 32, 256, 2),
        ("gfx942", 32, 22, 256, 2),
        ("gfx942", 32, 21, 256, 3),
        ("gfx908", 48, 8, 256, 5),
        ("gfx908", 49, 8, 256, 4),
        ("gfx908", 84, 0, 256, 3),
        ("gfx908", 85, 0, 256, 2),
    ] {
        let mut chips = iter_items(&get_data("1-granules")["chips"]);
        let chip = chips.find(|chip| chip["target"] == target).unwrap();
        let row = get_number(&chip["vgprAllocations"][vgprs - 1]["row"]) as usize;
        let index = get_number(&chip["outcomeIndices"][row][block / 64 - 1][lds_kib]) as usize;
        let actual = get_number(&chip["outcomes"][index]["wavesPerSimd"]);
        assert_eq!(actual, f64::from(expected), "{target}, {vgprs} VGPRs, {lds_kib} KiB, {block}");
    }
}

#[test]
fn register_files_have_the_stated_sizes() {
    let chips = &get_data("1-granules")["chips"];
    for (target, expected) in [("gfx908", [256, 4]), ("gfx942", [512, 8]), ("gfx1100", [1536, 24])]
    {
        let chip = iter_items(chips).find(|chip| chip["target"] == target).unwrap();
        assert_eq!(
            ["registerCount", "granule"].map(|key| get_number(&chip[key]) as u32),
            expected,
            "{target}"
        );
    }
}

#[test]
fn spilling_wins_for_cold_values_and_loses_for_hot_values() {
    let [hot, cold] = [0, 1].map(|index| &get_data("2-spills")["kernels"][index]);
    let get_point = |kernel: &'static Value, budget: u32| {
        iter_items(&kernel["points"]).find(|point| point["budget"] == budget).unwrap()
    };
    let get_percent = |kernel, budget| get_number(&get_point(kernel, budget)["timePercent"]);
    for kernel in [hot, cold] {
        assert_eq!(kernel["requiredVgprs"], 138);
        for (budget, wave_count) in [(138, 1.0), (130, 1.0), (128, 2.0), (120, 2.0)] {
            assert_eq!(get_point(kernel, budget)["wavesPerSimd"], wave_count);
        }
        for point in iter_items(&kernel["points"]) {
            let slot_count =
                iter_items(&point["locations"]).filter(|index| get_number(index) < 0.0);
            assert_eq!(point["spilledCount"], slot_count.count());
            let budget = get_number(&point["budget"]);
            assert!(iter_items(&point["locations"]).all(|index| get_number(index) < budget));
        }
    }
    assert!(get_percent(hot, 128) > 115.0, "{}", get_percent(hot, 128));
    assert!(get_percent(cold, 128) < 85.0, "{}", get_percent(cold, 128));
    assert!(get_percent(cold, 130) > 100.0);
    assert!(get_percent(cold, 120) > get_percent(cold, 128));

    assert_eq!(get_point(cold, 128)["listing"][1]["spillCount"], 0);
    let hot = get_point(hot, 128);
    let spilled_count = get_number(&hot["spilledCount"]);
    assert_eq!(get_number(&hot["listing"][1]["spillCount"]), 2.0 * spilled_count);
    assert_eq!(get_number(&hot["spillStoreBytes"]), 240.0 * 256.0 * spilled_count * 3.0 * 4.0);
    assert_eq!(hot["spillLoadBytes"], hot["spillStoreBytes"]);
}

#[test]
fn spill_reaches_its_slot_only_if_scaling_matches_the_swizzle() {
    for (key, store) in get_data("3-swizzled-scratch")["stores"].as_object().unwrap() {
        let [offset, soffset, swizzle, scale] = key.split(',').collect::<Vec<_>>()[..] else {
            panic!("expected four fields in {key}");
        };
        let is_correct = swizzle == scale || soffset == "0";
        assert_eq!(store["misplacedCount"], if is_correct { 0 } else { 64 }, "{key}");
        let [offset, soffset] = [offset, soffset].map(|bytes| bytes.parse::<u64>().unwrap());
        let soffset = if scale == "true" { soffset * 64 } else { soffset };
        for (lane, fields) in (0u64..).zip(iter_items(&store["lanes"])) {
            let terms =
                if swizzle == "true" { offset * 64 + lane * 4 } else { offset + lane * 8192 };
            assert_eq!(fields[1], soffset + terms, "{key}, lane {lane}");
        }
    }
}

#[test]
fn waves_hide_latency_until_the_alu_is_the_limit() {
    let series = &get_data("4-wave-scheduling")["series"];
    let get_metric =
        |work: &str, wave_count: usize, key: &str| get_number(&series[work][wave_count - 1][key]);
    assert!(get_metric("24", 3, "cycles") < 1.5 * get_metric("24", 1, "cycles"));
    assert!(get_metric("24", 1, "busyPercent") < 30.0);
    let [one, four, eight] = [1, 4, 8].map(|count| get_metric("24", count, "busyPercent"));
    assert!(four - one > 2.0 * (eight - four), "{one}, {four}, {eight}");
    assert!(get_metric("4", 8, "busyPercent") < 60.0);

    for run in series.as_object().unwrap().values().flat_map(iter_items) {
        assert_eq!(run["waveCount"], iter_items(&run["waves"]).count());
        for spans in iter_items(&run["waves"]).map(|spans| spans.as_array().unwrap()) {
            assert!(spans.array_windows().all(|[previous, next]| previous[1] == next[0]));
            let causes = ["issue", "unit", "fetch", "data", "memory_queue"];
            assert!(spans.iter().all(|span| causes.contains(&span[2].as_str().unwrap())));
        }
    }
}

#[test]
fn one_lane_for_each_address_wins_in_each_round() {
    let experiments = &get_data("5-cas-loops")["experiments"];
    for (key, experiment) in experiments.as_object().unwrap() {
        let rounds: Vec<_> = iter_items(&experiment["successRounds"]).map(get_number).collect();
        assert_eq!(get_number(&experiment["attemptCount"]), rounds.iter().sum::<f64>(), "{key}");
        let counts: Vec<u32> = key.split(',').map(|count| count.parse().unwrap()).collect();
        if let [lane_count, 1, address_count] = counts[..] {
            let expected =
                (0..lane_count).map(|lane| f64::from(lane % (lane_count / address_count) + 1));
            assert_eq!(rounds, expected.collect::<Vec<_>>(), "{key}");
        }
    }
    let one_wave = &experiments["64,1,1"];
    assert_eq!(one_wave["attemptCount"], 64 * 65 / 2);
    assert_eq!(one_wave["rounds"][4]["execMasks"][0], "0xfffffffffffffff0");
    let four_waves = &experiments["64,4,1"];
    assert!(get_number(&four_waves["attemptCount"]) > 2.0 * 4.0 * 2080.0);
    assert!(get_number(&four_waves["cycles"]) > 10.0 * get_number(&four_waves["nativeCycles"]));
}
