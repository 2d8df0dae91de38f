//! Instruction set architectures and their wavefronts.

use nyuzi_isa::LANES;
use nyuzi_isa::convention::MAX_GROUP_ITEMS;

use crate::ffi::{Attribute, Handle, Out, Text, UserData, Visitor, visit};
use crate::objects::fixed::Fixed;
use crate::objects::isa::{FBARRIERS, FULL_PROFILE, Isa};
use crate::status::{Result, Status};
use crate::system::call;

/// The `hsa_exception_policy_t` bits that the finalizer implements: BREAK and DETECT.
const EXCEPTION_POLICIES: u16 = 1 | 2;

fn isa_attribute(isa: Isa, attribute: u32, value: &Attribute) -> Result {
    // Programs read the name into as many bytes as its length, and expect a terminator.
    let name = format!("{}\0", isa.name());
    match attribute {
        NAME_LENGTH => value.set(name.len() as u32),
        NAME => value.set_bytes(name.as_bytes()),
        CALL_CONVENTION_COUNT => value.set(1_u32),
        WAVEFRONT_SIZE => value.set(LANES as u32),
        WAVEFRONTS_PER_COMPUTE_UNIT => value.set(MAX_GROUP_ITEMS / LANES as u32),
        MACHINE_MODELS | PROFILES => value.set_bytes(&[true; 2].map(u8::from)),
        ROUNDINGS | BASE_PROFILE_ROUNDINGS => value.set_bytes(&[false, true, true].map(u8::from)),
        FAST_F16 => value.set(false),
        WORKGROUP_MAX_DIM => value.set([MAX_GROUP_ITEMS as u16; 3]),
        WORKGROUP_MAX_SIZE => value.set(MAX_GROUP_ITEMS),
        GRID_MAX_DIM => value.set([u32::MAX; 3]),
        GRID_MAX_SIZE => value.set(u64::MAX),
        FBARRIER_MAX_SIZE => value.set(FBARRIERS),
        _ => Err(Status::INVALID_ARGUMENT),
    }
}

const NAME_LENGTH: u32 = 0;
const NAME: u32 = 1;
const CALL_CONVENTION_COUNT: u32 = 2;
const WAVEFRONT_SIZE: u32 = 3;
const WAVEFRONTS_PER_COMPUTE_UNIT: u32 = 4;
const MACHINE_MODELS: u32 = 5;
const PROFILES: u32 = 6;
const ROUNDINGS: u32 = 7;
const BASE_PROFILE_ROUNDINGS: u32 = 8;
const FAST_F16: u32 = 9;
const WORKGROUP_MAX_DIM: u32 = 12;
const WORKGROUP_MAX_SIZE: u32 = 13;
const GRID_MAX_DIM: u32 = 14;
const GRID_MAX_SIZE: u32 = 16;
const FBARRIER_MAX_SIZE: u32 = 17;

pub(crate) fn exception_policies(profile: u32) -> Result<u16> {
    Status::INVALID_ARGUMENT.unless(profile <= FULL_PROFILE)?;
    Ok(EXCEPTION_POLICIES)
}

export!(
    fn hsa_isa_from_name(name: Text, isa: Out<Handle>) -> Status {
        call(|_| {
            isa.check()?;
            let found = Isa::named(&name.get()?).ok_or(Status::INVALID_ISA_NAME)?;
            isa.put(found.handle())
        })
    }

    fn hsa_agent_iterate_isas(agent: Handle, visitor: Visitor, data: UserData) -> Status {
        call(|system| {
            let isa = system.kernel_agent(agent)?.map(|it| Isa::of(it).handle());
            visit(isa, visitor, data)
        })
    }

    fn hsa_isa_get_info(
        isa: Handle,
        attribute: u32,
        call_convention: u32,
        value: Attribute,
    ) -> Status {
        call(|_| {
            let isa = Isa::from_handle(isa)?;
            Status::INVALID_INDEX.unless(call_convention == 0)?;
            isa_attribute(isa, attribute, &value)
        })
    }

    fn hsa_isa_get_info_alt(isa: Handle, attribute: u32, value: Attribute) -> Status {
        call(|_| isa_attribute(Isa::from_handle(isa)?, attribute, &value))
    }

    fn hsa_isa_get_exception_policies(isa: Handle, profile: u32, mask: Out<u16>) -> Status {
        call(|_| {
            Isa::from_handle(isa)?;
            mask.put(exception_policies(profile)?)
        })
    }

    fn hsa_isa_get_round_method(
        isa: Handle,
        float_type: u32,
        flush_mode: u32,
        method: Out<u32>,
    ) -> Status {
        const SINGLE_ROUNDING: u32 = 1;
        call(|_| {
            Isa::from_handle(isa)?;
            Status::INVALID_ARGUMENT
                .unless(matches!((float_type, flush_mode), (1 | 2 | 4, 1 | 2)))?;
            method.put(SINGLE_ROUNDING)
        })
    }

    fn hsa_isa_compatible(code: Handle, agent: Handle, result: Out<bool>) -> Status {
        call(|_| result.put(Isa::from_handle(code)?.runs_on(Isa::from_handle(agent)?)))
    }

    fn hsa_isa_iterate_wavefronts(isa: Handle, visitor: Visitor, data: UserData) -> Status {
        call(|_| {
            Isa::from_handle(isa)?;
            visit([Fixed::Wavefront.handle(0)], visitor, data)
        })
    }

    fn hsa_wavefront_get_info(wavefront: Handle, attribute: u32, value: Attribute) -> Status {
        const SIZE: u32 = 0;
        call(|_| {
            Status::INVALID_WAVEFRONT.unless(wavefront == Fixed::Wavefront.handle(0))?;
            Status::INVALID_ARGUMENT.unless(attribute == SIZE)?;
            value.set(LANES as u32)
        })
    }
);
