//! The control directives that a program passes to the finalizer.
//!
//! They must make sense, and agree with a kernel's own. Those that enable exceptions are added to
//! each kernel; the others are promises that the finalizer does not need.

use std::borrow::Cow;

use hsail::{Constant, Control, ControlKind, ExecutableKind, Module, Operand, Statement, Type};
use nyuzi_isa::LANES;

/// `hsa_ext_control_directives_t`.
#[repr(C)]
pub(crate) struct Directives {
    /// Has the bit of each directive's number in BRIG. The other fields count only with their bit.
    mask: u64,
    break_exceptions: u16,
    detect_exceptions: u16,
    max_dynamic_group_size: u32,
    max_flat_grid_size: u64,
    max_flat_workgroup_size: u32,
    reserved1: u32,
    required_grid_size: [u64; 3],
    required_workgroup_size: [u32; 3],
    required_dimensions: u8,
    reserved2: [u8; 75],
}

const _: () = assert!(size_of::<Directives>() == 144);

impl Directives {
    /// The operands of a directive, if it is given.
    fn get(&self, kind: ControlKind) -> Option<Vec<u64>> {
        (self.mask >> kind as u32 & 1 != 0).then(|| match kind {
            ControlKind::EnableBreakExceptions => vec![self.break_exceptions.into()],
            ControlKind::EnableDetectExceptions => vec![self.detect_exceptions.into()],
            ControlKind::MaxDynamicGroupSize => vec![self.max_dynamic_group_size.into()],
            ControlKind::MaxFlatGridSize => vec![self.max_flat_grid_size],
            ControlKind::MaxFlatWorkGroupSize => vec![self.max_flat_workgroup_size.into()],
            ControlKind::RequiredDim => vec![self.required_dimensions.into()],
            ControlKind::RequiredGridSize => self.required_grid_size.to_vec(),
            ControlKind::RequiredWorkGroupSize => {
                self.required_workgroup_size.map(u64::from).to_vec()
            }
            ControlKind::RequireNoPartialWorkGroups => Vec::new(),
        })
    }

    /// The modules, with the exceptions that are given enabled in every kernel.
    pub(crate) fn apply<'m>(&self, modules: &'m [Module]) -> Cow<'m, [Module]> {
        let mut modules = Cow::Borrowed(modules);
        for kind in [
            ControlKind::EnableBreakExceptions,
            ControlKind::EnableDetectExceptions,
        ] {
            let Some(&[mask]) = self.get(kind).as_deref() else {
                continue;
            };
            let bits = mask.into();
            let ty = Type::U32;
            let operands = vec![Operand::Constant(Constant { bits, ty })];
            let directive = Statement::Control(Control { kind, operands });
            (modules.to_mut().iter_mut())
                .flat_map(|module| &mut module.executables)
                .filter(|it| it.kind == ExecutableKind::Kernel && it.has_body())
                .for_each(|kernel| kernel.body.insert(0, directive.clone()));
        }
        modules
    }

    /// Says what is wrong with them, if anything is.
    pub(crate) fn check(&self, modules: &[Module]) -> Result<(), String> {
        if self
            .get(ControlKind::RequiredDim)
            .is_some_and(|it| !(1..=3).contains(&it[0]))
        {
            return Err(format!(
                "a grid has 1 to 3 dimensions, not {}",
                self.required_dimensions
            ));
        }
        for executable in modules.iter().flat_map(|module| &module.executables) {
            for statement in &executable.body {
                if let Statement::Control(control) = statement {
                    let name = &executable.name;
                    self.check_against(control)
                        .map_err(|problem| format!("{name} {problem}"))?;
                }
            }
        }
        Ok(())
    }

    fn check_against(&self, control: &Control) -> Result<(), String> {
        let Some(given) = self.get(control.kind) else {
            return Ok(());
        };
        let value = |operand: &Operand| match operand {
            Operand::Constant(constant) => constant.bits as u64,
            _ => LANES as u64,
        };
        let own: Vec<_> = control.operands.iter().map(value).collect();
        let agree = match control.kind {
            ControlKind::EnableBreakExceptions | ControlKind::EnableDetectExceptions => {
                own[0] & !given[0] == 0
            }
            ControlKind::MaxFlatGridSize | ControlKind::MaxFlatWorkGroupSize => given <= own,
            _ => given == own,
        };
        let name = control.kind.name();
        if !agree {
            return Err(format!(
                "has {name} {own:?}, but the finalizer was given {given:?}"
            ));
        }
        Ok(())
    }
}
