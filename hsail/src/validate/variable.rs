//! Variables and constant data.

use super::{Validator, Verdict, check_name};
use crate::model::*;

/// Where a variable is declared.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    Module,
    Body,
    Block,
    Formal {
        executable: &'a Executable,
        is_last: bool,
    },
}

impl Scope<'_> {
    fn segments(self) -> &'static [Segment] {
        use Segment::*;
        match self {
            Self::Module => &[Global, Readonly, Group, Private],
            Self::Body => &[Global, Readonly, Group, Private, Spill],
            Self::Formal { executable, .. } if executable.kind == ExecutableKind::Kernel => {
                &[Kernarg]
            }
            Self::Block | Self::Formal { .. } => &[Arg],
        }
    }

    fn allows(self, linkage: Linkage) -> bool {
        match self {
            Self::Module => matches!(linkage, Linkage::Program | Linkage::Module),
            Self::Block => linkage == Linkage::Arg,
            Self::Formal { executable, .. } if !executable.has_body() => linkage == Linkage::None,
            Self::Body | Self::Formal { .. } => linkage == Linkage::Function,
        }
    }
}

impl Validator<'_> {
    pub(super) fn variable(&self, variable: &Variable, scope: Scope) -> Verdict {
        check_placement(variable, scope)?;
        check_storage(variable)?;
        self.available(variable.ty)?;
        match &variable.initializer {
            Some(data) => {
                self.data(data)?;
                check_initializer(variable, data)
            }
            None => {
                ensure!(
                    !(variable.is_const && variable.is_definition),
                    "a `const` variable needs an initializer"
                );
                Ok(())
            }
        }
    }

    pub(super) fn data(&self, data: &Data) -> Verdict {
        match data {
            Data::Scalar(ty, bytes) | Data::Array(ty, bytes) => {
                ensure!(
                    !ty.is_signal() || bytes.iter().all(|&byte| byte == 0),
                    "the only signal constant is 0"
                );
                self.available(*ty)
            }
            Data::Image(image) => {
                check_image(image)?;
                self.available(image.ty)
            }
            Data::Sampler(sampler) => {
                let repeats = matches!(
                    sampler.addressing,
                    Addressing::Repeat | Addressing::MirroredRepeat
                );
                ensure!(
                    !repeats || sampler.coordinates == Coordinates::Normalized,
                    "`{}` needs normalized coordinates",
                    sampler.addressing
                );
                self.available(Type::Samp)
            }
            Data::Handles(_, parts) | Data::Aggregate(parts) => {
                ensure!(data.end(0) > 0, "this constant holds no value");
                parts.iter().try_for_each(|part| self.data(part))
            }
            Data::Align(_) => Ok(()),
        }
    }
}

fn check_placement(variable: &Variable, scope: Scope) -> Verdict {
    let (is_module, may_be_unnamed, may_be_open) = match scope {
        Scope::Module => (true, false, !variable.is_definition),
        Scope::Formal {
            executable: Executable { kind, .. },
            is_last,
        } => (
            false,
            *kind == ExecutableKind::Signature,
            is_last && *kind != ExecutableKind::Kernel,
        ),
        Scope::Body | Scope::Block => (false, false, false),
    };
    if !(may_be_unnamed && variable.name.is_empty()) {
        check_name(&variable.name, if is_module { '&' } else { '%' })?;
    }
    if !scope.segments().contains(&variable.segment) {
        ensure!(!variable.is_fbarrier, "an fbarrier cannot be an argument");
        return Err(format!(
            "a variable here is in the {} segment, not {}",
            crate::error::alternatives(scope.segments()),
            variable.segment
        ));
    }
    ensure!(
        is_module || variable.is_definition,
        "`decl` is allowed only at module scope"
    );
    ensure!(
        scope.allows(variable.linkage),
        "a variable here cannot have {} linkage",
        or_no(variable.linkage.name())
    );
    ensure!(
        variable.dim != Some(0) || may_be_open,
        "this array needs a length; only a `decl` and the last input of a function may omit it"
    );
    Ok(())
}

fn or_no(name: &str) -> &str {
    if name.is_empty() { "no" } else { name }
}

fn check_storage(variable: &Variable) -> Verdict {
    use Segment::{Arg, Global, Kernarg, Readonly};
    let Variable {
        ty,
        segment,
        allocation,
        ..
    } = *variable;
    ensure!(
        !matches!(ty, Type::None | Type::B1),
        "a variable cannot have {} type",
        or_no(ty.name())
    );
    ensure!(
        variable.alignment >= ty.bytes(),
        "{ty} needs an alignment of at least {}",
        ty.bytes()
    );
    ensure!(
        variable
            .dim
            .unwrap_or(1)
            .checked_mul(ty.bytes().into())
            .is_some(),
        "this array has 2^64 bytes or more"
    );
    ensure!(
        !ty.needs_images() || matches!(segment, Global | Readonly | Kernarg | Arg),
        "images and samplers cannot be in the {segment} segment"
    );
    ensure!(
        matches!(segment, Global | Readonly)
            || !variable.is_const && variable.initializer.is_none(),
        "only global and readonly variables can be `const` or have an initializer"
    );
    let fits = match segment {
        Global => matches!(allocation, Allocation::Program | Allocation::Agent),
        Readonly => allocation == Allocation::Agent,
        _ => allocation == Allocation::Automatic,
    };
    ensure!(
        fits,
        "a {segment} variable cannot have {} allocation",
        or_no(allocation.name())
    );
    Ok(())
}

fn check_initializer(variable: &Variable, data: &Data) -> Verdict {
    let ty = variable.ty;
    ensure!(
        variable.is_definition,
        "a `decl` cannot have an initializer"
    );
    ensure!(
        !ty.needs_images() || variable.allocation == Allocation::Agent,
        "an initialized image or sampler needs `alloc(agent)`"
    );
    if variable.dim.is_none() {
        let fits = match data {
            Data::Scalar(found, _) => *found == ty.for_constant(),
            Data::Image(image) => image.ty == ty,
            Data::Sampler(_) => ty == Type::Samp,
            _ => false,
        };
        ensure!(fits, "expected an initializer of type {ty}");
    } else if ty.is_bits() {
        ensure!(
            matches!(data, Data::Aggregate(_)),
            "an array of {ty} is initialized by an aggregate, such as {{u8(1), f32(2.0f)}}"
        );
    } else {
        let fits = matches!(data, Data::Array(found, _) | Data::Handles(found, _) if *found == ty);
        ensure!(fits, "expected an initializer of the form {ty}[](...)");
    }
    let found = data.end(0);
    let wanted = variable.byte_size();
    ensure!(
        found == wanted,
        "the initializer has {found} bytes, but the variable has {wanted}"
    );
    Ok(())
}

fn check_image(image: &Image) -> Verdict {
    let geometry = image.geometry;
    for ((name, wanted), extent) in EXTENT_NAMES
        .iter()
        .zip(geometry.extents())
        .zip(image.extents)
    {
        ensure!(
            wanted == (extent > 0),
            "a {geometry} image {} `{name}`",
            if wanted { "needs" } else { "has no" }
        );
    }
    let holds_depth = matches!(
        image.channel_order,
        ChannelOrder::Depth | ChannelOrder::DepthStencil
    );
    ensure!(
        holds_depth == geometry.is_depth(),
        "a {geometry} image cannot have the channel order `{}`",
        image.channel_order
    );
    Ok(())
}
