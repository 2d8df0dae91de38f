//! The module line, variables and the heads of executables.

use std::mem::take;

use super::lexer::Kind;
use super::{Parser, Result, Span, Symbol};
use crate::model::*;

/// Where a declaration stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Module,
    Body,
    Block,
    /// Among formal arguments, which have this linkage.
    Formals(Linkage),
}

/// What `decl` and `prog` say.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    is_definition: bool,
    linkage: Linkage,
}

/// The segment and type of a word such as `global_u32`.
fn segment_and_type(word: &str) -> Option<(Segment, Type)> {
    let (segment, ty) = word.split_once('_')?;
    let segment = Segment::from_name(segment).filter(|&it| it != Segment::Flat)?;
    Some((segment, Type::from_name(ty)?))
}

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Result<()> {
        loop {
            for comment in self.comments() {
                self.push_item(Item::Annotation(comment), self.token.span);
            }
            if self.token.kind == Kind::End {
                return Ok(());
            }
            let span = self.token.span;
            let item = self.item()?;
            self.expect(";")?;
            self.push_item(item, span);
        }
    }

    fn push_item(&mut self, item: Item, span: Span) {
        self.module.items.push(item);
        self.map.items.push(span);
    }

    fn item(&mut self) -> Result<Item> {
        if let Some(annotation) = self.annotation()? {
            return Ok(Item::Annotation(annotation));
        }
        if self.at("version") {
            let message = "this is HSAIL from before 1.0, which opens with `version`; only HSAIL 1.0, which opens with `module`, is supported";
            return self.token.span.fail(message);
        }
        if self.eat("module")? {
            self.header()?;
            return Ok(Item::Header);
        }
        if self.module.name.is_empty() {
            return Err(self.unexpected("a line such as `module &name:1:0:$full:$large:$default;`"));
        }
        if self.eat("extension")? {
            return self.string().map(Item::Extension);
        }
        let prefix = self.prefix(Scope::Module)?;
        match self.executable_kind()? {
            Some(kind) => self.executable(kind, prefix).map(Item::Executable),
            None if self.at_variable() => self.variable(Scope::Module, prefix).map(Item::Variable),
            None => Err(self.unexpected("a kernel, function, variable or directive")),
        }
    }

    fn header(&mut self) -> Result<()> {
        let name = self
            .take(Kind::Global, "the name of the module, such as `&name`")?
            .text;
        self.module.name = name.to_owned();
        self.scopes.module.insert(name, Symbol::Module);
        self.expect(":")?;
        let start = self.token.span;
        let major = self.integer()?;
        self.expect(":")?;
        let minor = self.integer()?;
        if (major, minor) != (1, 0) {
            return self.since(start).fail(format!(
                "this is HSAIL {major}.{minor}; only 1.0 is supported"
            ));
        }
        self.module.profile = self.setting("`$base` or `$full`", Profile::from_name)?;
        self.module.machine_model =
            self.setting("`$small` or `$large`", MachineModel::from_name)?;
        self.module.default_rounding =
            self.setting("`$default`, `$near` or `$zero`", Rounding::from_name)?;
        Ok(())
    }

    fn setting<T>(&mut self, what: &str, lookup: fn(&str) -> Option<T>) -> Result<T> {
        self.expect(":")?;
        self.keyword(what, |word| lookup(word.strip_prefix('$')?))
    }

    pub(super) fn prefix(&mut self, scope: Scope) -> Result<Prefix> {
        let is_definition = !self.eat("decl")?;
        let linkage = match scope {
            _ if self.eat("prog")? => Linkage::Program,
            Scope::Module => Linkage::Module,
            Scope::Body => Linkage::Function,
            Scope::Block => Linkage::Arg,
            Scope::Formals(linkage) => linkage,
        };
        Ok(Prefix {
            is_definition,
            linkage,
        })
    }

    pub(super) fn at_variable(&self) -> bool {
        match self.token.text.split_once('_') {
            Some((first, _)) => Segment::from_name(first).is_some(),
            None => matches!(
                self.token.text,
                "decl" | "prog" | "alloc" | "align" | "const" | "fbarrier"
            ),
        }
    }

    /// A variable or fbarrier, after its prefix.
    pub(super) fn variable(&mut self, scope: Scope, prefix: Prefix) -> Result<VariableId> {
        let mut variable = if self.eat("fbarrier")? {
            Variable::fbarrier(String::new(), prefix.linkage, prefix.is_definition)
        } else {
            self.unnamed_variable(prefix)?
        };
        let id = VariableId(self.module.variables.len() as u32);
        if matches!(self.token.kind, Kind::Global | Kind::Local) {
            let name = self.advance()?.text;
            variable.name = name.to_owned();
            let names = match scope {
                Scope::Module => &mut self.scopes.module,
                Scope::Body | Scope::Formals(_) => &mut self.scopes.body,
                Scope::Block => &mut self.scopes.block,
            };
            names.insert(name, Symbol::Variable(id));
        } else if !matches!(scope, Scope::Formals(_)) {
            return Err(self.unexpected(if scope == Scope::Module {
                "a name such as `&x`"
            } else {
                "a name such as `%x`"
            }));
        }
        self.map.variables.push(self.previous);
        if !variable.is_fbarrier {
            self.dimension_and_initializer(&mut variable)?;
        }
        self.module.variables.push(variable);
        Ok(id)
    }

    fn unnamed_variable(&mut self, prefix: Prefix) -> Result<Variable> {
        let alloc = self.token.span;
        let on_agent = self.eat("alloc")?;
        if on_agent {
            self.enclosed("()", |parser| parser.expect("agent"))?;
        }
        let alignment = if self.eat("align")? {
            Some(self.alignment()?)
        } else {
            None
        };
        let is_const = self.eat("const")?;
        let (segment, ty) =
            self.keyword("a segment and type, such as `global_u32`", segment_and_type)?;
        let allocation = match (segment, on_agent) {
            (Segment::Global, false) => Allocation::Program,
            (Segment::Global, true) | (Segment::Readonly, false) => Allocation::Agent,
            (_, false) => Allocation::Automatic,
            (_, true) => return alloc.fail("only global variables can choose their allocation"),
        };
        Ok(Variable {
            segment,
            ty,
            alignment: alignment.unwrap_or(ty.bytes()),
            linkage: prefix.linkage,
            allocation,
            is_const,
            is_definition: prefix.is_definition,
            ..Variable::default()
        })
    }

    fn dimension_and_initializer(&mut self, variable: &mut Variable) -> Result<()> {
        if self.eat("[")? {
            variable.dim = Some(if self.at("]") {
                0
            } else {
                self.positive_integer()?
            });
            self.expect("]")?;
        }
        if self.eat("=")? {
            let data = self.initializer(variable)?;
            if variable.dim == Some(0) {
                variable.dim = Some(data.end(0).div_ceil(variable.ty.bytes().into()));
            }
            variable.initializer = Some(data);
        }
        Ok(())
    }

    fn executable_kind(&mut self) -> Result<Option<ExecutableKind>> {
        let kind = match self.token.text {
            "kernel" => ExecutableKind::Kernel,
            "function" => ExecutableKind::Function,
            "signature" => ExecutableKind::Signature,
            "indirect" => ExecutableKind::IndirectFunction,
            _ => return Ok(None),
        };
        self.advance()?;
        if kind == ExecutableKind::IndirectFunction {
            self.expect("function")?;
        }
        Ok(Some(kind))
    }

    fn executable(&mut self, kind: ExecutableKind, prefix: Prefix) -> Result<ExecutableId> {
        let name = self.take(Kind::Global, "a name such as `&f`")?;
        let id = ExecutableId(self.module.executables.len() as u32);
        self.scopes.module.insert(name.text, Symbol::Executable(id));
        self.map
            .executables
            .push((name.span, self.map.statements.len()));
        let mut executable = Executable {
            kind,
            name: name.text.to_owned(),
            linkage: match (kind, prefix.linkage) {
                (ExecutableKind::Signature, Linkage::Module) => Linkage::None,
                (_, linkage) => linkage,
            },
            is_definition: prefix.is_definition,
            outputs: Vec::new(),
            inputs: Vec::new(),
            body: Vec::new(),
            labels: Vec::new(),
        };
        let formals = Scope::Formals(if executable.has_body() {
            Linkage::Function
        } else {
            Linkage::None
        });
        if kind != ExecutableKind::Kernel {
            executable.outputs = self.formals(formals)?;
        }
        executable.inputs = self.formals(formals)?;
        if executable.has_body() {
            executable.body = self.body()?;
        }
        executable.labels = self.take_labels();
        take(&mut self.scopes.body);
        self.module.executables.push(executable);
        Ok(id)
    }

    fn formals(&mut self, scope: Scope) -> Result<Vec<VariableId>> {
        self.arguments(|parser| {
            let prefix = parser.prefix(scope)?;
            parser.variable(scope, prefix)
        })
    }

    fn take_labels(&mut self) -> Vec<String> {
        let mut names = vec![String::new(); self.scopes.labels.len()];
        for (name, id) in take(&mut self.scopes.labels) {
            names[id.index()] = name.to_owned();
        }
        names
    }
}
