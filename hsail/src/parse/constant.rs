//! Constants: literals, typed and packed values, arrays, aggregates, images and samplers.

use super::lexer::Kind;
use super::{Parser, Result, literal};
use crate::limits;
use crate::model::*;

/// A single value as written, before it is fitted to the type that its place wants.
enum Written {
    Integer(u64),
    Typed(Constant),
}

impl Written {
    /// Integers are truncated; anything else must have the right size and kind already.
    fn convert(self, to: Type) -> std::result::Result<Constant, String> {
        let ty = to.for_constant();
        match self {
            Self::Integer(value) if to == Type::B1 => Ok(Constant {
                bits: (value != 0).into(),
                ty,
            }),
            Self::Integer(value) if to.takes_integer() => Ok(Constant::truncated(ty, value.into())),
            Self::Integer(_) => Err(mismatch("an integer", to)),
            Self::Typed(Constant { bits, ty: from }) => {
                let reinterprets = to.is_bits() && !from.is_opaque() && from.bits() == to.bits();
                if from == to || reinterprets {
                    Ok(Constant { bits, ty })
                } else {
                    Err(mismatch(&format!("one of type {from}"), to))
                }
            }
        }
    }
}

fn mismatch(found: &str, wanted: Type) -> String {
    let example = match wanted {
        Type::F16 => " (such as 1.0h)",
        Type::F32 => " (such as 1.0f)",
        Type::F64 => " (such as 1.0)",
        _ => "",
    };
    format!("expected a constant of type {wanted}{example}, found {found}")
}

impl Parser<'_> {
    /// An integer without a sign.
    pub(super) fn integer(&mut self) -> Result<u64> {
        let token = self.take(Kind::Number, "an integer")?;
        match literal::number(token.text) {
            Ok(Constant {
                bits,
                ty: Type::U64,
            }) => Ok(bits as u64),
            Ok(_) => token.span.fail("expected an integer, found a float"),
            Err(message) => token.span.fail(message),
        }
    }

    /// Takes any sign, and says whether it is a minus.
    pub(super) fn sign(&mut self) -> Result<bool> {
        Ok(!self.eat("+")? && self.eat("-")?)
    }

    pub(super) fn signed_integer(&mut self) -> Result<u64> {
        let negative = self.sign()?;
        let value = self.integer()?;
        Ok(if negative {
            value.wrapping_neg()
        } else {
            value
        })
    }

    /// An integer that fits in `T`.
    pub(super) fn small_integer<T: TryFrom<u64>>(&mut self) -> Result<T> {
        T::try_from(self.integer()?).map_err(|_| {
            self.previous
                .mistake(format!("this does not fit in {} bits", 8 * size_of::<T>()))
        })
    }

    /// The `(n)` after `align`.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        self.enclosed("()", |parser| {
            parser.power_of_two("an alignment", limits::ALIGNMENT)
        })
    }

    pub(super) fn power_of_two(&mut self, what: &str, most: u32) -> Result<u32> {
        match u32::try_from(self.integer()?) {
            Ok(value) if value.is_power_of_two() && value <= most => Ok(value),
            _ => self
                .previous
                .fail(format!("{what} is a power of two from 1 to {most}")),
        }
    }

    /// One string, or several that are joined.
    pub(super) fn string(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let token = self.take(Kind::String, "a string")?;
            literal::unescape(token.text, &mut bytes)
                .ok_or_else(|| token.span.mistake("this string has an invalid escape"))?;
            if self.token.kind != Kind::String {
                return Ok(bytes);
            }
        }
    }

    fn literal(&mut self) -> Result<Written> {
        let negative = self.sign()?;
        let token = self.take(Kind::Number, "a number")?;
        let Constant { bits, ty } =
            literal::number(token.text).map_err(|it| token.span.mistake(it))?;
        Ok(match ty {
            Type::U64 if negative => Written::Integer((bits as u64).wrapping_neg()),
            Type::U64 => Written::Integer(bits as u64),
            _ => Written::Typed(Constant {
                bits: bits ^ u128::from(negative) << (ty.bits() - 1),
                ty,
            }),
        })
    }

    fn converted(
        &mut self,
        ty: Type,
        written: impl FnOnce(&mut Self) -> Result<Written>,
    ) -> Result<Constant> {
        let start = self.token.span;
        written(self)?
            .convert(ty)
            .map_err(|message| self.since(start).mistake(message))
    }

    /// One value for a place of type `ty`.
    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        self.converted(ty, |parser| match parser.token.kind {
            Kind::Word => {
                let ty = parser.constant_type()?;
                parser.typed_constant(ty).map(Written::Typed)
            }
            _ => parser.literal(),
        })
    }

    fn constant_type(&mut self) -> Result<Type> {
        self.keyword("a constant", |word| {
            Type::from_name(word).filter(|ty| !ty.is_bits())
        })
    }

    /// The parentheses after a type. The elements of a packed value are written highest first.
    fn typed_constant(&mut self, ty: Type) -> Result<Constant> {
        let start = self.previous;
        if ty.needs_images() {
            return start.fail(format!("a constant of type {ty} cannot stand here"));
        }
        let element = if ty.is_signal() {
            Type::U64
        } else {
            ty.element()
        };
        let elements = self.list("()", |parser| parser.converted(element, Self::literal))?;
        if elements.len() != ty.element_count() as usize {
            let message = format!(
                "{ty} takes {} values, not {}",
                ty.element_count(),
                elements.len()
            );
            return self.since(start).fail(message);
        }
        let bits = elements
            .iter()
            .fold(0, |bits, it| bits << element.bits() | it.bits);
        Ok(Constant { bits, ty })
    }

    /// The value after the `=` of a variable.
    pub(super) fn initializer(&mut self, variable: &Variable) -> Result<Data> {
        if variable.dim.is_some() || variable.ty.needs_images() {
            return self.data();
        }
        Ok(scalar(self.constant(variable.ty)?))
    }

    /// A constant of any form, with the type that it is written in.
    pub(super) fn data(&mut self) -> Result<Data> {
        if self.at("{") {
            return self
                .list("{}", Self::aggregate_element)
                .map(Data::Aggregate);
        }
        if self.token.kind == Kind::Word {
            return self.typed_data();
        }
        Ok(scalar(match self.literal()? {
            Written::Integer(value) => Constant {
                bits: value.into(),
                ty: Type::U64,
            },
            Written::Typed(constant) => constant,
        }))
    }

    fn aggregate_element(&mut self) -> Result<Data> {
        if self.eat("align")? {
            self.alignment().map(Data::Align)
        } else if self.token.kind == Kind::Word {
            self.typed_data()
        } else {
            Err(self.unexpected("a typed constant, such as u32(1)"))
        }
    }

    fn typed_data(&mut self) -> Result<Data> {
        let ty = self.constant_type()?;
        if !self.eat("[")? {
            return if ty.needs_images() {
                self.handle(ty)
            } else {
                self.typed_constant(ty).map(scalar)
            };
        }
        self.expect("]")?;
        if ty.needs_images() {
            let handles = self.list("()", |parser| {
                parser.expect(ty.name())?;
                parser.handle(ty)
            });
            return Ok(Data::Handles(ty, handles?));
        }
        let mut bytes = Vec::new();
        self.list("()", |parser| {
            bytes
                .extend_from_slice(&parser.constant(ty)?.bits.to_le_bytes()[..ty.bytes() as usize]);
            Ok(())
        })?;
        Ok(Data::Array(ty, bytes))
    }

    fn handle(&mut self, ty: Type) -> Result<Data> {
        if ty == Type::Samp {
            self.sampler().map(Data::Sampler)
        } else {
            self.image(ty).map(Data::Image)
        }
    }

    /// `name = value`, where the name is the next token and may be given only once.
    fn property<T>(
        &mut self,
        slot: &mut Option<T>,
        value: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<()> {
        let name = self.advance()?;
        if slot.is_some() {
            return name.span.fail(format!("`{}` is given twice", name.text));
        }
        self.expect("=")?;
        *slot = Some(value(self)?);
        Ok(())
    }

    fn named_property<T>(
        &mut self,
        slot: &mut Option<T>,
        lookup: fn(&str) -> Option<T>,
    ) -> Result<()> {
        let what = format!("a value of `{}`", self.token.text);
        self.property(slot, |parser| parser.keyword(&what, lookup))
    }

    fn image(&mut self, ty: Type) -> Result<Image> {
        let start = self.previous;
        let mut geometry = None;
        let mut order = None;
        let mut encoding = None;
        let mut extents = [None; 4];
        self.list("()", |parser| match parser.token.text {
            "geometry" => parser.named_property(&mut geometry, Geometry::from_name),
            "channel_order" => parser.named_property(&mut order, ChannelOrder::from_name),
            "channel_type" => parser.named_property(&mut encoding, ChannelType::from_name),
            name => match EXTENT_NAMES.iter().position(|&it| it == name) {
                Some(index) => parser.property(&mut extents[index], Self::positive_integer),
                None => Err(parser.unexpected("a property of an image")),
            },
        })?;
        let (Some(geometry), Some(channel_order), Some(channel_type)) = (geometry, order, encoding)
        else {
            return start.fail("an image needs `geometry`, `channel_order` and `channel_type`");
        };
        let extents = extents.map(Option::unwrap_or_default);
        Ok(Image {
            ty,
            geometry,
            channel_order,
            channel_type,
            extents,
        })
    }

    pub(super) fn positive_integer(&mut self) -> Result<u64> {
        match self.integer()? {
            0 => self.previous.fail("a size cannot be zero"),
            value => Ok(value),
        }
    }

    fn sampler(&mut self) -> Result<Sampler> {
        let start = self.previous;
        let mut coordinates = None;
        let mut filter = None;
        let mut addressing = None;
        self.list("()", |parser| match parser.token.text {
            "coord" => parser.named_property(&mut coordinates, Coordinates::from_name),
            "filter" => parser.named_property(&mut filter, Filter::from_name),
            "addressing" => parser.named_property(&mut addressing, Addressing::from_name),
            _ => Err(parser.unexpected("a property of a sampler")),
        })?;
        match (coordinates, filter, addressing) {
            (Some(coordinates), Some(filter), Some(addressing)) => Ok(Sampler {
                coordinates,
                filter,
                addressing,
            }),
            _ => start.fail("a sampler needs `coord`, `filter` and `addressing`"),
        }
    }
}

fn scalar(constant: Constant) -> Data {
    Data::Scalar(constant.ty, constant.to_bytes())
}
