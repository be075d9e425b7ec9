//! A memory level that compute units share: its channels, and its tags if it is a cache.

use super::cache::{Cache, hash_to_range};
use crate::device::Parameters;
use crate::scheduler::timing::Cycle;
use crate::scheduler::timing::metrics::MemoryLevelId;
use crate::scheduler::timing::server::{
    Server, TICKS_PER_CYCLE, Ticks, compute_mean_busy_cycles, convert_to_ticks,
};
use crate::trace::{LINE_BYTES, Request, SECTOR_BYTES};

/// The number of consecutive lines that map to one channel.
const CHANNEL_INTERLEAVE_LINES: u64 = 2;

/// The lines in a 2 MiB page. A DRAM channel has full throughput while it stays in one page.
pub const PAGE_LINES: u64 = (2 << 20) / LINE_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Read,
    Write,
    /// A write of at most half of each sector.
    PartialWrite,
}

pub struct MemoryLevel {
    pub id: MemoryLevelId,
    /// One for each instance; none for DRAM.
    pub caches: Vec<Cache>,
    /// The instance that each compute unit uses.
    instances: Vec<u16>,
    /// Indexed by `instance * channels_per_instance + channel`.
    channels: Vec<Channel>,
    channels_per_instance: usize,
    pub latency: Cycle,
    /// The service time of one sector, by [`Transfer`].
    service_ticks: [Ticks; 3],
    switch_ticks: Ticks,
    contention: f64,
    turnaround: f64,
    /// The service time requested since the last utilization update. This and the arrays below
    /// hold `[read, write]`.
    requested_ticks: [Ticks; 2],
    /// The moving average of channel utilization, from 0 to 1.
    utilization: [f64; 2],
    /// The mean latency that this utilization adds.
    delay: [Cycle; 2],
}

#[derive(Clone, Copy, Default)]
struct Channel {
    server: Server,
    /// The page and the direction of its last request.
    stream: (u64, bool),
}

/// The parameters of one level.
#[derive(Clone, Copy)]
struct LevelConfig {
    level: MemoryLevelId,
    cus_per_instance: u32,
    /// The capacity of one instance; zero for DRAM.
    bytes: u64,
    is_index_hashed: bool,
    channels: u32,
    latency: u32,
    /// The `[read, write]` bandwidth of one channel.
    bytes_per_cycle: [f64; 2],
    partial_write_share: f64,
    switch_bytes: f64,
    contention: u32,
    turnaround: u32,
}

impl MemoryLevel {
    /// Builds the device's levels beyond L1, nearest first.
    pub fn build_levels(device: &Parameters) -> Vec<Self> {
        let channels = device.l2_channels * device.dies;
        let get_channel_bytes_per_cycle =
            |gb_s: f64| gb_s * 1000.0 / f64::from(device.clock_mhz * channels);
        let efficiencies = [device.dram_read_share, device.dram_write_share];
        let dram = LevelConfig {
            level: MemoryLevelId::Dram,
            cus_per_instance: device.compute_units,
            bytes: 0,
            is_index_hashed: false,
            channels,
            latency: device.dram_latency,
            bytes_per_cycle: efficiencies
                .map(|efficiency| get_channel_bytes_per_cycle(device.dram_gb_s * efficiency)),
            partial_write_share: 1.0,
            switch_bytes: device.dram_switch_bytes,
            contention: device.dram_contention,
            turnaround: device.dram_turnaround,
        };
        let l3 = LevelConfig {
            level: MemoryLevelId::L3,
            bytes: u64::from(device.l3_mib) << 20,
            latency: device.l3_latency,
            bytes_per_cycle: [device.l3_read_gb_s, device.l3_write_gb_s]
                .map(get_channel_bytes_per_cycle),
            switch_bytes: 0.0,
            contention: device.l3_contention,
            turnaround: 0,
            ..dram
        };
        let l2 = LevelConfig {
            level: MemoryLevelId::L2,
            cus_per_instance: device.compute_units / device.dies,
            bytes: u64::from(device.l2_kib) << 10,
            is_index_hashed: device.l2_scatters != 0,
            channels: device.l2_channels,
            latency: device.l2_latency,
            bytes_per_cycle: [device.l2_read_bytes, device.l2_write_bytes],
            partial_write_share: device.l2_partial_write_share,
            contention: device.l2_contention,
            ..l3
        };
        let array = LevelConfig {
            level: MemoryLevelId::Array,
            cus_per_instance: device.array_sharers,
            bytes: u64::from(device.array_kib) << 10,
            channels: 1,
            latency: device.array_latency,
            bytes_per_cycle: [device.array_bytes; 2],
            contention: 0,
            ..l3
        };
        let present = [array, l2, l3].into_iter().filter(|config| config.bytes > 0).chain([dram]);
        present.map(|config| Self::new(config, device.compute_units)).collect()
    }

    fn new(config: LevelConfig, compute_unit_count: u32) -> Self {
        let instance_count = compute_unit_count.div_ceil(config.cus_per_instance);
        let caches = (0..instance_count).filter(|_| config.bytes > 0);
        let [read_cycles, write_cycles] =
            config.bytes_per_cycle.map(|bytes| SECTOR_BYTES as f64 / bytes);
        Self {
            id: config.level,
            caches: caches
                .map(|_| Cache::new(config.bytes / LINE_BYTES, config.is_index_hashed))
                .collect(),
            instances: (0..compute_unit_count)
                .map(|unit| (unit / config.cus_per_instance) as u16)
                .collect(),
            channels: vec![Channel::default(); (instance_count * config.channels) as usize],
            channels_per_instance: config.channels as usize,
            latency: config.latency.into(),
            service_ticks: [read_cycles, write_cycles, write_cycles * config.partial_write_share]
                .map(convert_to_ticks),
            switch_ticks: convert_to_ticks(config.switch_bytes / config.bytes_per_cycle[0]),
            contention: config.contention.into(),
            turnaround: config.turnaround.into(),
            requested_ticks: [0; 2],
            utilization: [0.0; 2],
            delay: [0; 2],
        }
    }

    #[inline(always)]
    pub fn get_instance(&self, unit: usize) -> usize {
        self.instances[unit].into()
    }

    /// Returns the channel of `line` within an instance.
    #[inline(always)]
    pub fn get_channel_index(&self, line: u64) -> usize {
        hash_to_range(line / CHANNEL_INTERLEAVE_LINES, self.channels_per_instance)
    }

    /// Empties the channels' queues and clears the utilization.
    pub fn reset_channels(&mut self) {
        self.channels.fill(Channel::default());
        (self.requested_ticks, self.utilization, self.delay) = Default::default();
    }

    pub fn compute_capacity_bytes(&self) -> u64 {
        self.caches.iter().map(Cache::count_lines).sum::<u64>() * LINE_BYTES
    }

    /// Reserves the channel of `request` at `now`, and returns the time at which its service
    /// starts.
    #[inline(always)]
    pub fn reserve_channel(
        &mut self,
        instance: usize,
        request: Request,
        transfer: Transfer,
        now: Cycle,
        arrival: Cycle,
    ) -> Cycle {
        let (channel_index, is_write) =
            (self.get_channel_index(request.line()), transfer != Transfer::Read);
        let channel = &mut self.channels[instance * self.channels_per_instance + channel_index];
        let stream = (request.line() / PAGE_LINES, is_write);
        let switch_ticks = if std::mem::replace(&mut channel.stream, stream) == stream {
            0
        } else {
            self.switch_ticks
        };
        let service_ticks =
            self.service_ticks[transfer as usize] * request.sector_count() + switch_ticks;
        self.requested_ticks[usize::from(is_write)] += service_ticks;
        // The delay is uniform from 0 to twice its mean, so a wave with more requests waits longer.
        let delay = 2 * self.delay[usize::from(is_write)] as usize + 1;
        let jitter = (request.line() / CHANNEL_INTERLEAVE_LINES)
            .wrapping_add(now)
            .wrapping_mul(0x2545_f491_4f6c_dd1d)
            >> 24;
        channel.server.reserve_at_issue(now, arrival, service_ticks)
            + hash_to_range(jitter, delay) as Cycle
    }

    pub fn busy_cycles(&self) -> f64 {
        compute_mean_busy_cycles(self.channels.iter().map(|channel| &channel.server))
    }

    /// Updates the contention delay. Bank conflicts, refresh and the interconnect slow requests
    /// long before a channel saturates. They are modelled together: the delay grows with the square
    /// of the recent utilization, and reads wait longer when they share the channels with writes.
    pub fn update_utilization(&mut self, elapsed: Cycle) {
        let capacity_ticks = (elapsed * TICKS_PER_CYCLE) as f64 * self.channels.len() as f64;
        for (utilization, requested_ticks) in
            self.utilization.iter_mut().zip(std::mem::take(&mut self.requested_ticks))
        {
            *utilization += (requested_ticks as f64 / capacity_ticks - *utilization) / 4.0;
        }
        let total = self.utilization[0] + self.utilization[1];
        let [read_utilization, write_utilization] =
            self.utilization.map(|utilization| utilization / total.max(1.0));
        let contention_delay = self.contention
            * (read_utilization + write_utilization)
            * (read_utilization + write_utilization);
        self.delay = [
            contention_delay + self.turnaround * (read_utilization * write_utilization).sqrt(),
            contention_delay,
        ]
        .map(|delay| delay as Cycle);
    }
}
