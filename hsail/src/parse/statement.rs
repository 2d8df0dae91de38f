//! Bodies and the directives in them.

use super::declaration::Scope;
use super::lexer::Kind;
use super::{Parser, Result, Symbol};
use crate::model::*;
use crate::table::control_operands;

impl Parser<'_> {
    pub(super) fn body(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let mut body = Vec::new();
        let mut scope = Scope::Body;
        loop {
            for comment in self.comments() {
                self.map.statements.push((self.token.span, 0));
                body.push(Statement::Annotation(comment));
            }
            if scope == Scope::Body && self.eat("}")? {
                return Ok(body);
            }
            self.map
                .statements
                .push((self.token.span, self.map.operands.len() as u32));
            body.push(self.statement(&mut scope)?);
        }
    }

    fn statement(&mut self, scope: &mut Scope) -> Result<Statement> {
        if self.token.kind == Kind::Word {
            let statement = self.worded_statement(*scope)?;
            self.expect(";")?;
            Ok(statement)
        } else if self.token.kind == Kind::Label {
            let label = self.label()?;
            self.expect(":")?;
            Ok(Statement::Label(label))
        } else if self.eat("}")? {
            *scope = Scope::Body;
            std::mem::take(&mut self.scopes.block);
            Ok(Statement::ArgBlockEnd)
        } else if !self.eat("{")? {
            Err(self.unexpected("an instruction, label, directive or `}`"))
        } else if std::mem::replace(scope, Scope::Block) == Scope::Block {
            self.previous.fail("argument blocks do not nest")
        } else {
            Ok(Statement::ArgBlockStart)
        }
    }

    fn worded_statement(&mut self, scope: Scope) -> Result<Statement> {
        if let Some(annotation) = self.annotation()? {
            Ok(Statement::Annotation(annotation))
        } else if let Some(kind) = ControlKind::from_name(self.token.text) {
            self.control(kind).map(Statement::Control)
        } else if self.at_variable() {
            let prefix = self.prefix(scope)?;
            self.variable(scope, prefix).map(Statement::Variable)
        } else {
            self.instruction().map(Statement::Instruction)
        }
    }

    fn control(&mut self, kind: ControlKind) -> Result<Control> {
        self.advance()?;
        let ty = control_operands(kind).ty;
        let operand = |parser: &mut Self| {
            if parser.eat("WAVESIZE")? {
                return Ok(Operand::WaveSize);
            }
            let bits = match ty {
                Type::U32 => parser.small_integer::<u32>()?.into(),
                _ => parser.integer()?.into(),
            };
            Ok(Operand::Constant(Constant { bits, ty }))
        };
        let operands = if self.at(";") {
            Vec::new()
        } else {
            self.separated(operand)?
        };
        Ok(Control { kind, operands })
    }

    /// The comments passed since the last call.
    pub(super) fn comments(&mut self) -> Vec<Annotation> {
        self.lexer
            .comments
            .drain(..)
            .map(|text| Annotation::Comment(["//", text].concat()))
            .collect()
    }

    pub(super) fn annotation(&mut self) -> Result<Option<Annotation>> {
        Ok(if self.eat("loc")? {
            Some(Annotation::Loc(self.loc()?))
        } else if self.eat("pragma")? {
            Some(Annotation::Pragma(self.separated(Self::pragma_operand)?))
        } else {
            None
        })
    }

    fn loc(&mut self) -> Result<Loc> {
        let line = self.small_integer()?;
        let column = if self.token.kind == Kind::Number {
            self.small_integer()?
        } else {
            1
        };
        if self.token.kind == Kind::String {
            self.loc_file = self.string()?.into();
        }
        Ok(Loc {
            file: self.loc_file.clone(),
            line,
            column,
        })
    }

    fn pragma_operand(&mut self) -> Result<PragmaOperand> {
        let kind = self.token.kind;
        let operand = match kind {
            Kind::String => return self.string().map(PragmaOperand::String),
            Kind::Dollar => Operand::Register(self.register()?),
            Kind::Label => Operand::Label(self.label()?),
            Kind::Global | Kind::Local => match self.symbol("a name")? {
                Symbol::Module => return Ok(PragmaOperand::Module),
                Symbol::Variable(id) => Operand::Variable(id),
                Symbol::Executable(id) => Operand::Executable(id),
            },
            _ if self.eat("WAVESIZE")? => Operand::WaveSize,
            _ => return self.data().map(PragmaOperand::Data),
        };
        Ok(PragmaOperand::Operand(operand))
    }
}
