//! Agents and their caches.

use hsa_runtime::Agent;
use hsa_runtime::aql::{MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, Producers};

use super::isa::exception_policies;
use super::{extension, image};
use crate::ffi::{Attribute, Handle, Out, UserData, Visitor, name_field, visit};
use crate::objects::fixed::Fixed;
use crate::objects::isa::{self, Isa};
use crate::objects::queue::MAX_QUEUES;
use crate::status::{Result, Status};
use crate::system::{VERSION, call};

const CACHE_LEVELS: usize = 2;

/// The bytes of data cache at each level.
fn cache_sizes(agent: &Agent) -> [u32; 4] {
    (agent.nyuzi()).map_or([0; 4], |it| [it.l1_kib << 10, it.l2_kib << 10, 0, 0])
}

const NAME: u32 = 0;
const VENDOR_NAME: u32 = 1;
const FEATURE: u32 = 2;
const MACHINE_MODEL: u32 = 3;
const PROFILE: u32 = 4;
const DEFAULT_ROUNDING: u32 = 5;
const WAVEFRONT_SIZE: u32 = 6;
const WORKGROUP_MAX_DIM: u32 = 7;
const WORKGROUP_MAX_SIZE: u32 = 8;
const GRID_MAX_DIM: u32 = 9;
const GRID_MAX_SIZE: u32 = 10;
const FBARRIER_MAX_SIZE: u32 = 11;
const QUEUES_MAX: u32 = 12;
const QUEUE_MIN_SIZE: u32 = 13;
const QUEUE_MAX_SIZE: u32 = 14;
const QUEUE_TYPE: u32 = 15;
const NODE: u32 = 16;
const DEVICE: u32 = 17;
const CACHE_SIZE: u32 = 18;
const ISA: u32 = 19;
const EXTENSIONS: u32 = 20;
const VERSION_MAJOR: u32 = 21;
const VERSION_MINOR: u32 = 22;
const BASE_PROFILE_ROUNDINGS: u32 = 23;
const FAST_F16: u32 = 24;

/// `hsa_device_type_t`.
const CPU: u32 = 0;
const GPU: u32 = 1;
const DSP: u32 = 2;

fn kernel_agent_attribute(agent: &Agent, attribute: u32, value: &Attribute) -> Result {
    const KERNEL_DISPATCH: u32 = 1;
    let limits = agent.limits();
    let has_images = agent.nyuzi().is_some();
    match attribute {
        NAME => value.set_bytes(&name_field(&agent.name())),
        VENDOR_NAME => value.set_bytes(&name_field("Nyuzi")),
        FEATURE => value.set(KERNEL_DISPATCH),
        WAVEFRONT_SIZE => value.set(limits.wavefront_items),
        WORKGROUP_MAX_DIM => value.set([limits.group_items as u16; 3]),
        WORKGROUP_MAX_SIZE => value.set(limits.group_items),
        GRID_MAX_DIM => value.set([u32::MAX; 3]),
        GRID_MAX_SIZE => value.set(u32::MAX),
        FBARRIER_MAX_SIZE => value.set(isa::FBARRIERS),
        QUEUES_MAX => value.set(MAX_QUEUES),
        QUEUE_MIN_SIZE => value.set(MIN_QUEUE_SIZE),
        QUEUE_MAX_SIZE => value.set(MAX_QUEUE_SIZE),
        DEVICE => value.set(agent.nyuzi().map_or(DSP, |_| GPU)),
        CACHE_SIZE => value.set(cache_sizes(agent)),
        ISA => value.set(Isa::of(agent).handle()),
        EXTENSIONS => value.set_bytes(&extension::mask(has_images)),
        _ => common_attribute(has_images, attribute, value),
    }
}

/// The host's CPU takes no packets, but from the soft queues that the program serves itself.
fn cpu_attribute(attribute: u32, value: &Attribute) -> Result {
    match attribute {
        NAME => value.set_bytes(&name_field(&format!("host ({})", std::env::consts::ARCH))),
        VENDOR_NAME => value.set_bytes(&name_field("CPU")),
        FEATURE | WAVEFRONT_SIZE | WORKGROUP_MAX_SIZE | GRID_MAX_SIZE | FBARRIER_MAX_SIZE => {
            value.set(0_u32)
        }
        WORKGROUP_MAX_DIM => value.set([0_u16; 3]),
        GRID_MAX_DIM => value.set([0_u32; 3]),
        QUEUES_MAX | QUEUE_MIN_SIZE | QUEUE_MAX_SIZE => value.set(0_u32),
        DEVICE => value.set(CPU),
        CACHE_SIZE => value.set([0_u32; 4]),
        ISA => value.set(0_u64),
        EXTENSIONS => value.set_bytes(&extension::mask(false).map(|_| 0)),
        _ => common_attribute(false, attribute, value),
    }
}

fn common_attribute(has_images: bool, attribute: u32, value: &Attribute) -> Result {
    match attribute {
        MACHINE_MODEL => value.set(isa::LARGE_MODEL),
        PROFILE => value.set(isa::FULL_PROFILE),
        DEFAULT_ROUNDING => value.set(isa::ROUND_NEAR),
        QUEUE_TYPE => value.set(Producers::Multiple as u32),
        NODE => value.set(0_u32),
        VERSION_MAJOR => value.set(VERSION[0]),
        VERSION_MINOR => value.set(VERSION[1]),
        BASE_PROFILE_ROUNDINGS => value.set(1_u32 << isa::ROUND_ZERO | 1 << isa::ROUND_NEAR),
        FAST_F16 => value.set(false),
        _ => image::agent_attribute(has_images, attribute, value),
    }
}

export!(
    fn hsa_iterate_agents(visitor: Visitor, data: UserData) -> Status {
        call(|system| {
            let indices = 0..system.agent_count();
            visit(indices.map(|it| Fixed::Agent.handle(it)), visitor, data)
        })
    }

    fn hsa_agent_get_info(agent: Handle, attribute: u32, value: Attribute) -> Status {
        call(|system| match system.kernel_agent(agent)? {
            Some(agent) => kernel_agent_attribute(agent, attribute, &value),
            None => cpu_attribute(attribute, &value),
        })
    }

    fn hsa_agent_get_exception_policies(agent: Handle, profile: u32, mask: Out<u16>) -> Status {
        call(|system| {
            system.agent_index(agent)?;
            mask.put(exception_policies(profile)?)
        })
    }

    fn hsa_agent_iterate_caches(agent: Handle, visitor: Visitor, data: UserData) -> Status {
        call(|system| {
            let first = system.agent_index(agent)? * CACHE_LEVELS;
            let levels = system.kernel_agent(agent)?.map_or(0, |_| CACHE_LEVELS);
            let indices = first..first + levels;
            visit(indices.map(|it| Fixed::Cache.handle(it)), visitor, data)
        })
    }

    fn hsa_cache_get_info(cache: Handle, attribute: u32, value: Attribute) -> Status {
        const NAME_LENGTH: u32 = 0;
        const NAME: u32 = 1;
        const LEVEL: u32 = 2;
        const SIZE: u32 = 3;
        call(|system| {
            let agents = system.runtime.agents();
            let index = Fixed::Cache.index(cache, agents.len() * CACHE_LEVELS);
            let index = index.ok_or(Status::INVALID_CACHE)?;
            let agent = &agents[index / CACHE_LEVELS];
            let depth = index % CACHE_LEVELS;
            let name = format!("{} L{}\0", agent.name(), depth + 1);
            match attribute {
                NAME_LENGTH => value.set(name.len() as u32),
                NAME => value.set_bytes(name.as_bytes()),
                LEVEL => value.set(depth as u8 + 1),
                SIZE => value.set(cache_sizes(agent)[depth]),
                _ => Err(Status::INVALID_ARGUMENT),
            }
        })
    }
);
