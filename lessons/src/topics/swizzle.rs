//! The addresses of one spill store, with and without the swizzle and the scaling of `soffset`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use wavetank_tools::{
    Error, Result,
    swizzle::{FrameLocation, Swizzle, SwizzleOptions},
};

use crate::figure::{Control, ControlKind, Figure, Panel, Topic};

pub const TOPIC: Topic = Topic {
    name: "3-swizzled-scratch",
    text: include_str!("../../text/3-swizzled-scratch.md"),
    script: include_str!("../../web/swizzle.js"),
    icon: &[
        (
            "empty",
            "M2 3h12v10H2zM17 3h12v10H17zM32 3h12v10H32zM47 3h12v10H47zM2 29h12v10H2zM17 29h12v10H17zM32 29h12v10H32zM47 29h12v10H47z",
        ),
        ("primary", "M2 16h12v10H2zM32 16h12v10H32zM47 16h12v10H47z"),
        ("accent", "M17 16h12v10H17z"),
    ],
    build_figure,
};

const TARGET: &str = "gfx90a";
const LANE_COUNT: u32 = 64;
const OFFSETS: &[u32] = &[0, 4, 8, 12, 16, 64, 256, 1024, 4092];
/// The bytes of one lane that `soffset` stands for.
const SOFFSETS: &[u32] = &[0, 4, 8, 16, 64, 128, 256, 1024, 4092, 4096];
/// The stride without the swizzle, which holds the largest sum of the two offsets.
const FRAME_BYTES: u32 = 8192;

const PANELS: &[Panel] = &[
    Panel { id: "terms", title: "The address of your lane", is_full_width: true, legend: &[] },
    Panel {
        id: "frames",
        title: "Whose data is written: one column for each lane’s frame",
        is_full_width: true,
        legend: &[
            ("primary", "written to its slot"),
            ("accent-hatched", "other data overwritten"),
            ("outlined", "slot that was missed"),
        ],
    },
    Panel {
        id: "cache-lines",
        title: "The cache lines touched, of 16 dwords each",
        is_full_width: true,
        legend: &[("selected", "your lane"), ("primary", "other lanes"), ("empty", "not written")],
    },
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Store {
    /// Lacks `--lane`.
    command: String,
    /// The column of the command's output that shows this store.
    column: &'static str,
    /// The offset in each lane's frame that the store is for.
    slot_offset: u32,
    soffset: u32,
    offset_term: u64,
    lane_stride: u64,
    /// For each lane: its lane term, its address, and the lane and offset that the address belongs to.
    lanes: Vec<[u64; 4]>,
    lines: Vec<u64>,
    misplaced_count: usize,
}

fn build_store(options: SwizzleOptions, lane_bytes: u32, is_scaled: bool) -> Result<Store> {
    // With a scaled `soffset`, the command shows the unscaled store beside it.
    let is_in_second_column = options.descriptor_words.is_none() && !is_scaled && lane_bytes > 0;
    let soffset =
        if is_scaled || is_in_second_column { lane_bytes * LANE_COUNT } else { lane_bytes };
    let swizzle = Swizzle::compute(&SwizzleOptions { soffset: Some(soffset), ..options })?;
    let (column, access) = swizzle.list_accesses()[usize::from(is_in_second_column)];

    let mut command = format!(
        "wavetank swizzle --target {TARGET} --offset {} --soffset {soffset:#x}",
        access.offset
    );
    if let Some(words) = options.descriptor_words {
        command += &format!(" --descriptor {}", words.map(|word| format!("{word:#x}")).join(","));
    }
    let get_lane_term = |lane| swizzle.buffer.address(lane, 0, 0, 0);
    let describe_lane = |(lane, addresses): (u32, &Vec<u64>)| {
        let FrameLocation { lane: owner, offset } =
            swizzle.locate_address(addresses[0]).expect("each lane has a frame");
        [get_lane_term(lane), addresses[0], owner, offset]
    };
    let lanes: Vec<_> = (0..).zip(&access.addresses).map(describe_lane).collect();
    let slot_offset = access.offset + lane_bytes;
    let is_misplaced = |&(lane, [.., owner, offset]): &(u64, &[u64; 4])| {
        (*owner, *offset) != (lane, slot_offset.into())
    };
    Ok(Store {
        command,
        column,
        slot_offset,
        soffset: access.soffset,
        offset_term: swizzle.buffer.address(0, 0, access.offset, 0),
        lane_stride: get_lane_term(1),
        misplaced_count: (0..).zip(&lanes).filter(is_misplaced).count(),
        lanes,
        lines: access.lines.iter().copied().collect(),
    })
}

fn build_figure() -> Result<Figure> {
    let defaults = SwizzleOptions {
        target: TARGET.parse().map_err(Error::usage)?,
        lane_count: None,
        lane: None,
        offset: None,
        soffset: None,
        dword_count: 1,
        descriptor_words: None,
        cache_line_bytes: None,
    };
    let scratch = Swizzle::compute(&defaults)?;
    // Word 1 has the swizzle bit and the stride.
    let mut linear_words = scratch.buffer.words;
    linear_words[1] = FRAME_BYTES << 16;

    let mut stores = BTreeMap::new();
    for &offset in OFFSETS {
        for &soffset in SOFFSETS {
            for (is_swizzled, is_scaled) in
                [(true, true), (true, false), (false, true), (false, false)]
            {
                let descriptor_words = (!is_swizzled).then_some(linear_words);
                let options = SwizzleOptions { offset: Some(offset), descriptor_words, ..defaults };
                let key = format!("{offset},{soffset},{is_swizzled},{is_scaled}");
                stores.insert(key, build_store(options, soffset, is_scaled)?);
            }
        }
    }
    let lanes = ControlKind::Range { min: 0, max: LANE_COUNT - 1, step: 1, initial: 5 };
    let [.., overwritten_offset] = stores["0,4096,true,false"].lanes[0];
    let [.., overwritten_lane, _] = stores["0,16,true,false"].lanes[5];
    Ok(Figure {
        hint: "Pick a lane and follow its store. Move the two offsets, then turn off the scaling, and then the swizzle.",
        controls: vec![
            Control::new("lane", "Lane", lanes),
            Control::new("offset", "offset", ControlKind::List { values: OFFSETS, initial: 0 }),
            Control::new(
                "soffset",
                "soffset",
                ControlKind::List { values: SOFFSETS, initial: 4096 },
            ),
            Control::new("swizzle", "Swizzle", ControlKind::Switch),
            Control::new("scale", "Scale soffset", ControlKind::Switch),
        ],
        panels: PANELS,
        text_values: vec![
            ("scaled_soffset", format!("{:#x}", scratch.access.soffset)),
            ("swizzled_line_count", stores["0,0,true,true"].lines.len().to_string()),
            ("linear_line_count", stores["0,0,false,true"].lines.len().to_string()),
            ("misaligned_line_count", stores["0,16,true,false"].lines.len().to_string()),
            ("overwritten_offset", overwritten_offset.to_string()),
            ("overwritten_lane", overwritten_lane.to_string()),
        ],
        data: json!({ "laneCount": LANE_COUNT, "lineBytes": scratch.line_bytes, "stores": stores }),
    })
}
