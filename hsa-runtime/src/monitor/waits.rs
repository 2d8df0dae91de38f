//! Says what each queue, packet and wavefront is waiting for.

use std::collections::BTreeMap;
use std::fmt::Write;

use axi::WavefrontState;
use packet_processor::{Obstacle, QueueStanding, RunningPacket};

use super::Monitor;

/// Of the wavefronts that do the same at one line, so many are named.
const NAMED_WAVEFRONTS: usize = 4;

impl Monitor {
    /// `earlier` is how things stood a moment before, which shows who spins.
    pub(crate) fn describe(&self, queues: &[QueueStanding], earlier: &[QueueStanding]) -> String {
        if queues.is_empty() {
            return "no queue has a packet\n".into();
        }
        let mut text = String::new();
        for queue in queues {
            _ = writeln!(
                text,
                "queue {} of {}:",
                queue.id,
                self.agent_name(queue.accelerator)
            );
            for packet in &queue.running {
                self.describe_packet(&mut text, packet, find(earlier, queue.id, packet));
            }
            if let Some((id, obstacle)) = &queue.next {
                _ = writeln!(text, "  packet {id} {}", describe_obstacle(obstacle));
            }
            if queue.backlog > 0 {
                _ = writeln!(text, "  {} more behind it", queue.backlog);
            }
        }
        text
    }

    fn describe_packet(
        &self,
        text: &mut String,
        packet: &RunningPacket,
        earlier: Option<&RunningPacket>,
    ) {
        let RunningPacket {
            command, survey, ..
        } = packet;
        let id = command.packet_id;
        if command.is_empty() {
            _ = writeln!(text, "  packet {id} waits for its fences");
            return;
        }
        let listing = self.listings.around(command.kernel);
        let kernel = listing.as_ref().and_then(|it| it.kernel(command.kernel));
        let name = kernel.map_or("a built-in kernel".into(), |it| {
            format!("kernel {}", it.symbol.name)
        });
        let items: u128 = command.grid_size.iter().map(|&it| u128::from(it)).product();
        let finished = survey.finished_items;
        let instructions = survey.instructions;
        _ = writeln!(
            text,
            "  packet {id} runs {name}: {finished} of {items} work-items have finished, in {instructions} instructions"
        );
        let mut alike: BTreeMap<_, Vec<[u32; 3]>> = BTreeMap::new();
        for state in &survey.wavefronts {
            let doing = match earlier {
                _ if state.is_at_barrier => "waiting at a barrier for the rest of the work-group",
                Some(earlier) if has_spun(state, earlier) => {
                    "spinning until memory or a signal changes"
                }
                _ => "running",
            };
            let code = listing.as_ref().zip(kernel);
            let line = code.map(|(listing, kernel)| listing.line_near(kernel, state.address));
            alike
                .entry((line, doing))
                .or_default()
                .push(state.wavefront.work_item(0));
        }
        for ((line, doing), mut firsts) in alike {
            firsts.sort_unstable_by_key(|&[x, y, z]| [z, y, x]);
            let named = firsts.iter().take(NAMED_WAVEFRONTS);
            let mut named: Vec<_> = named.map(|[x, y, z]| format!("({x}, {y}, {z})")).collect();
            if firsts.len() > NAMED_WAVEFRONTS {
                named.push(format!("and {} more", firsts.len() - NAMED_WAVEFRONTS));
            }
            let location = match line.unwrap_or_default() {
                (Some(line), None) => format!("line {line}, "),
                (Some(line), Some(routine)) => format!("line {line} in {routine}, "),
                (None, Some(routine)) => format!("in {routine}, "),
                (None, None) => String::new(),
            };
            let subject = if firsts.len() == 1 {
                "the wavefront of"
            } else {
                "the wavefronts of"
            };
            _ = writeln!(
                text,
                "    {location}{doing}: {subject} {}",
                named.join(", ")
            );
        }
    }
}

/// The same packet at another time.
pub(super) fn find<'a>(
    queues: &'a [QueueStanding],
    queue: u64,
    packet: &RunningPacket,
) -> Option<&'a RunningPacket> {
    let mut running = queues
        .iter()
        .filter(|it| it.id == queue)
        .flat_map(|it| &it.running);
    running.find(|it| it.command.packet_id == packet.command.packet_id)
}

/// Whether a wavefront has run another iteration of a loop that only waits.
pub(super) fn has_spun(state: &WavefrontState, earlier: &RunningPacket) -> bool {
    let mut states = earlier.survey.wavefronts.iter();
    states.any(|it| it.wavefront == state.wavefront && it.waiting_rounds < state.waiting_rounds)
}

fn describe_obstacle(obstacle: &Obstacle) -> String {
    let list = |signals: &[(u64, i64)]| {
        let each = signals
            .iter()
            .map(|(handle, value)| format!("signal {handle:#x} is {value}"));
        each.collect::<Vec<_>>().join(", ")
    };
    match obstacle {
        Obstacle::Unwritten => "has been reserved, but its header is not written".into(),
        Obstacle::EarlierPackets => "waits for the packets before it".into(),
        Obstacle::AllSignals(signals) => {
            format!("waits for all its signals to be 0: {}", list(signals))
        }
        Obstacle::AnySignal(signals) if signals.is_empty() => {
            "waits for one of its signals, but has none".into()
        }
        Obstacle::AnySignal(signals) => {
            format!("waits for one of its signals to be 0: {}", list(signals))
        }
        _ => "waits for room on the accelerator".into(),
    }
}
