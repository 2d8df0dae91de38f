//! Agents and their caches.

use hsa_runtime::Agent;
use hsa_runtime::aql::{MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, Producers};

use crate::ffi::{Attribute, Handle, Out, UserData, Visitor, visit};
use crate::handles::Fixed;
use crate::isa::{self, Isa};
use crate::status::{Result, Status};
use crate::system::{System, VERSION, call};
use crate::{extension, image, queue};

const CACHE_LEVELS: usize = 2;

impl System {
    pub(crate) fn agent_index(&self, handle: Handle) -> Result<usize> {
        let index = Fixed::Agent.index(handle, self.runtime.agents().len());
        index.ok_or(Status::INVALID_AGENT)
    }

    pub(crate) fn agent(&self, handle: Handle) -> Result<&Agent> {
        Ok(&self.runtime.agents()[self.agent_index(handle)?])
    }
}

/// The bytes of data cache at each level.
fn cache_sizes(agent: &Agent) -> [u32; 4] {
    (agent.nyuzi()).map_or([0; 4], |it| [it.l1_kib << 10, it.l2_kib << 10, 0, 0])
}

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visitor: Visitor, data: UserData) -> Status {
    call(|system| {
        let indices = 0..system.runtime.agents().len();
        visit(indices.map(|it| Fixed::Agent.handle(it)), visitor, data)
    })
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

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_info(agent: Handle, attribute: u32, value: Attribute) -> Status {
    const KERNEL_DISPATCH: u32 = 1;
    const GPU: u32 = 1;
    const DSP: u32 = 2;
    call(|system| {
        let agent = system.agent(agent)?;
        let limits = agent.limits();
        match attribute {
            NAME => value.set_name(&agent.name()),
            VENDOR_NAME => value.set_name("Nyuzi"),
            FEATURE => value.set(KERNEL_DISPATCH),
            MACHINE_MODEL => value.set(isa::LARGE_MODEL),
            PROFILE => value.set(isa::FULL_PROFILE),
            DEFAULT_ROUNDING => value.set(isa::ROUND_NEAR),
            WAVEFRONT_SIZE => value.set(limits.wavefront_items),
            WORKGROUP_MAX_DIM => value.set([limits.group_items as u16; 3]),
            WORKGROUP_MAX_SIZE => value.set(limits.group_items),
            GRID_MAX_DIM => value.set([u32::MAX; 3]),
            GRID_MAX_SIZE => value.set(u32::MAX),
            FBARRIER_MAX_SIZE => value.set(isa::FBARRIERS),
            QUEUES_MAX => value.set(queue::MAX_QUEUES),
            QUEUE_MIN_SIZE => value.set(MIN_QUEUE_SIZE),
            QUEUE_MAX_SIZE => value.set(MAX_QUEUE_SIZE),
            QUEUE_TYPE => value.set(Producers::Multiple as u32),
            NODE => value.set(0_u32),
            DEVICE => value.set(agent.nyuzi().map_or(DSP, |_| GPU)),
            CACHE_SIZE => value.set(cache_sizes(agent)),
            ISA => value.set(Isa::of(agent).handle()),
            EXTENSIONS => value.set_bytes(&extension::mask()),
            VERSION_MAJOR => value.set(VERSION[0]),
            VERSION_MINOR => value.set(VERSION[1]),
            BASE_PROFILE_ROUNDINGS => value.set(1_u32 << isa::ROUND_ZERO | 1 << isa::ROUND_NEAR),
            FAST_F16 => value.set(false),
            _ => image::agent_attribute(attribute, &value),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_exception_policies(
    agent: Handle,
    profile: u32,
    mask: Out<u16>,
) -> Status {
    call(|system| {
        system.agent(agent)?;
        mask.put(isa::exception_policies(profile)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_caches(agent: Handle, visitor: Visitor, data: UserData) -> Status {
    call(|system| {
        let first = system.agent_index(agent)? * CACHE_LEVELS;
        let indices = first..first + CACHE_LEVELS;
        visit(indices.map(|it| Fixed::Cache.handle(it)), visitor, data)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_cache_get_info(cache: Handle, attribute: u32, value: Attribute) -> Status {
    const NAME_LENGTH: u32 = 0;
    const NAME: u32 = 1;
    const LEVEL: u32 = 2;
    const SIZE: u32 = 3;
    call(|system| {
        let agents = system.runtime.agents();
        let index = Fixed::Cache.index(cache, agents.len() * CACHE_LEVELS);
        let index = index.ok_or(Status::INVALID_CACHE)?;
        let (agent, depth) = (&agents[index / CACHE_LEVELS], index % CACHE_LEVELS);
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

versioned! {
    hsa_iterate_agents hsa_agent_get_info hsa_agent_get_exception_policies hsa_agent_iterate_caches
    hsa_cache_get_info
}
