//! Images and samplers, as the instructions of HSAIL's image extension.

use hsail::build::{self, Mnemonic, Operation};
use hsail::{
    Addressing, Coordinates, Data, Filter, Geometry, ImageModifiers, ImageQuery, Opcode, Sampler,
    Segment, Type, Variable,
};
use spirv::{ImageOperands, Op, SamplerAddressingMode};

use super::Importer;
use super::value::Value;
use crate::code::{Operand, Val};
use crate::error::Result;
use crate::reader::{CHANNEL_ORDERS, CHANNEL_TYPES, Id, Instruction, Scalar};

/// An image's handle, and what its type says.
struct Image<'c> {
    handle: Val<'c>,
    ty: Type,
    geometry: Geometry,
}

impl<'c> Image<'c> {
    fn mnemonic(&self, opcode: Opcode, ty: Type, modifiers: ImageModifiers) -> Mnemonic {
        let geometry = self.geometry;
        let mnemonic = Mnemonic::new(opcode, ty).source_type(self.ty);
        mnemonic.image(ImageModifiers {
            geometry,
            ..modifiers
        })
    }

    /// The mnemonic of an access, and its operand for the first of `coordinates` that the image has.
    fn access(
        &self,
        opcode: Opcode,
        component: Type,
        coordinates: &Value<'c>,
    ) -> Result<(Mnemonic, Operand)> {
        let place = coordinates.parts.get(..self.geometry.coordinates());
        let place = place.ok_or_else(|| invalid!("an image is given too few coordinates"))?;
        let coordinate_type = match (opcode, place[0].scalar) {
            (Opcode::RdImage, Scalar::Float(32)) => Type::F32,
            (Opcode::RdImage, Scalar::Integer(32)) => Type::S32,
            (_, Scalar::Integer(32)) => Type::U32,
            _ => return Err(invalid!("an image is given coordinates of a wrong type")),
        };
        let modifiers = ImageModifiers {
            coordinate_type,
            ..ImageModifiers::default()
        };
        let place = Operand::vector(place.iter().map(|it| it.val.into()));
        Ok((self.mnemonic(opcode, component, modifiers), place))
    }

    fn query(&self, image_query: ImageQuery) -> Val<'c> {
        let modifiers = ImageModifiers {
            image_query,
            ..ImageModifiers::default()
        };
        let mnemonic = self.mnemonic(Opcode::QueryImage, Type::U32, modifiers);
        let code = self.handle.code();
        code.compute(Type::U32, mnemonic, vec![self.handle.into()])
    }

    /// The place in `codes` of the answer to a query.
    fn query_among(&self, query: ImageQuery, codes: &[u16]) -> Val<'c> {
        let answer = self.query(query);
        let places = (0_u32..).zip(codes);
        places.fold(answer, |found, (place, &code)| {
            found.unless(answer.eq(u32::from(code)), place)
        })
    }

    /// Along each coordinate.
    fn size(&self) -> Vec<Val<'c>> {
        let sides = [ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth];
        let mut queries = sides[..self.geometry.dimensions()].to_vec();
        queries.resize(self.geometry.coordinates(), ImageQuery::Array);
        queries.into_iter().map(|it| self.query(it)).collect()
    }

    fn components(&self) -> usize {
        if self.geometry.is_depth() { 1 } else { 4 }
    }
}

/// The type of a colour's components. `operands` are the instruction's optional ones.
fn component_type(scalar: Scalar, operands: &[u32]) -> Result<Type> {
    let given = ImageOperands::from_bits_retain(operands.first().copied().unwrap_or(0));
    // An image has one level, so any level of detail leads to that.
    let known = ImageOperands::LOD | ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
    if !known.contains(given) {
        return Err(unsupported!("the image operands {:?}", given - known));
    }
    match scalar {
        Scalar::Float(16 | 32) => Ok(scalar.holder()),
        Scalar::Integer(32) if given.contains(ImageOperands::SIGN_EXTEND) => Ok(Type::S32),
        Scalar::Integer(32) => Ok(Type::U32),
        _ => Err(invalid!("a colour has components of a wrong type")),
    }
}

impl<'c> Importer<'c> {
    pub(super) fn read_image(&self, instruction: Instruction) -> Result<Option<Vec<Val<'c>>>> {
        let image = || self.image(&self.value(instruction.take::<3>()?[2])?);
        Ok(Some(match instruction.op {
            Op::SampledImage => self.joined(instruction.from(2))?,
            Op::Image => vec![image()?.handle],
            Op::ImageRead => self.color(Opcode::LdImage, instruction)?,
            Op::ImageSampleExplicitLod => self.color(Opcode::RdImage, instruction)?,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let holder = self.element(instruction.take::<1>()?[0])?.holder();
                let size = image()?.size().into_iter();
                size.map(|side| side.resize(holder)).collect()
            }
            Op::ImageQueryOrder => {
                let codes = CHANNEL_ORDERS.map(|it| it.code());
                vec![image()?.query_among(ImageQuery::ChannelOrder, &codes)]
            }
            Op::ImageQueryFormat => {
                let codes = CHANNEL_TYPES.map(|it| it.code());
                vec![image()?.query_among(ImageQuery::ChannelType, &codes)]
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn write_image(&self, instruction: Instruction) -> Result {
        let [image, coordinates, color] = instruction.take()?;
        let image = self.image(&self.value(image)?)?;
        let color = self.value(color)?.parts;
        let color = color.get(..image.components());
        let color = color.ok_or_else(|| invalid!("a colour has too few components"))?;
        let component = component_type(color[0].scalar, instruction.from(3))?;
        let (mnemonic, place) =
            image.access(Opcode::StImage, component, &self.value(coordinates)?)?;
        let color = Operand::vector(color.iter().map(|it| it.val.into()));
        self.code
            .perform(mnemonic, vec![color, image.handle.into(), place]);
        Ok(())
    }

    fn color(&self, opcode: Opcode, instruction: Instruction) -> Result<Vec<Val<'c>>> {
        let [ty, _, source, coordinates] = instruction.take()?;
        let source = self.value(source)?;
        let image = self.image(&source)?;
        let component = component_type(self.element(ty)?, instruction.from(4))?;
        let (mnemonic, place) = image.access(opcode, component, &self.value(coordinates)?)?;
        // A sampled image has its sampler as a second part.
        let handles = source.vals().into_iter().map(|it| in_register(it).into());
        let sources = handles.chain([place]).collect();
        let mut color =
            Vec::from_iter((0..image.components()).map(|_| self.code.variable(component)));
        let registers = color.iter().filter_map(|it| it.register()).collect();
        let operation = Operation::pure_vector(mnemonic, registers, sources);
        self.code.body().push(operation);
        // A depth may be read as a vector too.
        color.resize(self.module.ty(ty)?.parts.min(4) as usize, color[0]);
        Ok(color)
    }

    /// The image that a value is, or that it samples.
    fn image(&self, value: &Value<'c>) -> Result<Image<'c>> {
        let ty = self.module.member(value.ty, 0).map_or(value.ty, |it| it.0);
        let handle = self.module.handle(ty);
        let known = handle.and_then(|it| Some((it.ty, it.geometry?, value.parts.first()?.val)));
        let (ty, geometry, handle) = known.ok_or_else(|| invalid!("%{ty} is no image type"))?;
        self.code.output().builder().use_images();
        Ok(Image {
            handle: in_register(handle),
            ty,
            geometry,
        })
    }

    /// Loads it from a constant variable, whose value the finalizer knows.
    pub(super) fn constant_sampler(&self, constant: Instruction) -> Result<Val<'c>> {
        let [_, id, addressing, is_normalized, is_linear]: [Id; 5] = constant.take()?;
        let addressing = match SamplerAddressingMode::from_u32(addressing) {
            Some(SamplerAddressingMode::ClampToEdge) => Addressing::ClampToEdge,
            Some(SamplerAddressingMode::Clamp) => Addressing::ClampToBorder,
            Some(SamplerAddressingMode::Repeat) if is_normalized != 0 => Addressing::Repeat,
            Some(SamplerAddressingMode::RepeatMirrored) if is_normalized != 0 => {
                Addressing::MirroredRepeat
            }
            // OpenCL leaves it undefined to repeat without normalized coordinates.
            Some(_) => Addressing::Undefined,
            None => return Err(invalid!("a sampler has no addressing mode")),
        };
        let sampler = Sampler {
            coordinates: Coordinates::ALL[usize::from(is_normalized != 0)],
            filter: Filter::ALL[usize::from(is_linear != 0)],
            addressing,
        };
        let name = format!("&__opencl_sampler.{id}");
        let variable = self.code.output().table(&name, |module| {
            module.use_images();
            module.add_variable(Variable {
                is_const: true,
                initializer: Some(Data::Sampler(sampler)),
                ..build::variable(&name, Segment::Readonly, Type::Samp)
            })
        });
        let load = Mnemonic::new(Opcode::Ld, Type::Samp).segment(Segment::Readonly);
        let sources = vec![Operand::variable(variable, 0)];
        Ok(self.code.compute(Type::U64, load, sources))
    }
}

/// A handle may be a constant where it is undefined, and HSAIL takes none.
fn in_register(handle: Val<'_>) -> Val<'_> {
    handle
        .register()
        .map_or_else(|| handle.to_variable(), |_| handle)
}
