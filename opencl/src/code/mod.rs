//! Writes the body of an HSAIL kernel or function, with any number of registers.

mod registers;
mod val;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use hsail::{RegisterKind, Type};
use rustc_hash::FxHashMap;
pub(crate) use val::{Like, Val};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Register {
    kind: RegisterKind,
    index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Label(usize);

/// The name of a variable, in a form that can be copied.
#[derive(Clone, Copy)]
pub(crate) struct Name(usize);

pub(crate) enum Operand {
    Register(Register),
    /// `[variable][register + offset]`
    Address(Option<String>, Option<Register>, u64),
    Label(Label),
    Text(String),
}

struct Instruction {
    mnemonic: String,
    result: Option<Register>,
    operands: Vec<Operand>,
    /// Whether it may be left out if nothing reads its result.
    is_pure: bool,
}

enum Statement {
    Instruction(Instruction),
    Label(Label),
    Loc(String),
    Text(String),
}

/// The functions and tables that a module's kernels share.
#[derive(Default)]
pub(crate) struct Library {
    text: RefCell<String>,
    /// By name, with the types of a function's results.
    defined: RefCell<FxHashMap<String, Vec<Type>>>,
}

impl Library {
    pub(crate) fn text(&self) -> String {
        self.text.take()
    }

    fn define(&self, name: &str, make: impl FnOnce() -> (String, Vec<Type>)) -> Vec<Type> {
        if let Some(results) = self.defined.borrow().get(name) {
            return results.clone();
        }
        let (text, results) = make();
        self.text.borrow_mut().push_str(&text);
        self.defined
            .borrow_mut()
            .insert(name.to_owned(), results.clone());
        results
    }
}

pub(crate) struct Code {
    library: Rc<Library>,
    statements: RefCell<Vec<Statement>>,
    register_count: Cell<usize>,
    label_count: Cell<usize>,
    names: RefCell<Vec<String>>,
}

impl Code {
    pub(crate) fn new(library: &Rc<Library>) -> Self {
        Self {
            library: Rc::clone(library),
            statements: RefCell::default(),
            register_count: Cell::new(0),
            label_count: Cell::new(0),
            names: RefCell::default(),
        }
    }

    /// The statements, with real registers.
    pub(crate) fn finish(&self) -> String {
        registers::print(
            self.statements.take(),
            self.register_count.get(),
            self.label_count.get(),
        )
    }

    pub(crate) fn length(&self) -> usize {
        self.statements.borrow().len()
    }

    fn push(&self, statement: Statement) {
        self.statements.borrow_mut().push(statement);
    }

    fn instruction(
        &self,
        mnemonic: String,
        result: Option<Val>,
        operands: Vec<Operand>,
        is_pure: bool,
    ) {
        let result = result.and_then(Val::register);
        self.push(Statement::Instruction(Instruction {
            mnemonic,
            result,
            operands,
            is_pure,
        }));
    }

    /// A new register, for [`Val::set`].
    pub(crate) fn variable(&self, ty: Type) -> Val<'_> {
        let index = self.register_count.replace(self.register_count.get() + 1);
        Val::in_register(
            self,
            ty,
            Register {
                kind: RegisterKind::holding(ty),
                index,
            },
        )
    }

    /// An instruction that only gives a value.
    pub(crate) fn compute(&self, ty: Type, mnemonic: String, operands: Vec<Operand>) -> Val<'_> {
        let result = self.variable(ty);
        self.instruction(mnemonic, Some(result), operands, true);
        result
    }

    /// An instruction that gives a value, and must run even if that is not used.
    pub(crate) fn obtain(&self, ty: Type, mnemonic: String, operands: Vec<Operand>) -> Val<'_> {
        let result = self.variable(ty);
        self.instruction(mnemonic, Some(result), operands, false);
        result
    }

    /// An instruction with no result.
    pub(crate) fn perform(&self, mnemonic: impl Into<String>, operands: Vec<Operand>) {
        self.instruction(mnemonic.into(), None, operands, false);
    }

    pub(crate) fn locate(&self, file: &str, line: u32, column: u32) {
        self.push(Statement::Loc(format!(
            "loc {line} {} {};",
            column.max(1),
            quoted(file)
        )));
    }

    pub(crate) fn pragma(&self, text: &str) {
        self.push(Statement::Text(format!("pragma {};", quoted(text))));
    }

    pub(crate) fn name(&self, name: &str) -> Name {
        let mut names = self.names.borrow_mut();
        names.push(name.to_owned());
        Name(names.len() - 1)
    }

    pub(crate) fn label(&self) -> Label {
        Label(self.label_count.replace(self.label_count.get() + 1))
    }

    pub(crate) fn place(&self, label: Label) {
        self.push(Statement::Label(label));
    }

    pub(crate) fn jump(&self, label: Label) {
        self.perform("br", vec![Operand::Label(label)]);
    }

    pub(crate) fn jump_if(&self, condition: Val, label: Label) {
        self.perform("cbr_b1", vec![condition.into(), Operand::Label(label)]);
    }

    pub(crate) fn when<T>(&self, condition: Val, body: impl FnOnce() -> T) -> T {
        let end = self.label();
        self.jump_if(!condition, end);
        let outcome = body();
        self.place(end);
        outcome
    }

    /// Computes only the value that is needed.
    pub(crate) fn choose<'c>(
        &'c self,
        condition: Val<'c>,
        yes: impl FnOnce() -> Val<'c>,
        no: impl FnOnce() -> Val<'c>,
    ) -> Val<'c> {
        let end = self.label();
        let result = self.when(condition, || {
            let result = yes().to_variable();
            self.jump(end);
            result
        });
        result.set(no());
        self.place(end);
        result
    }

    pub(crate) fn repeat_while<'c>(
        &'c self,
        condition: impl FnOnce() -> Val<'c>,
        body: impl FnOnce(),
    ) {
        let start = self.label();
        self.place(start);
        self.when(condition(), || {
            body();
            self.jump(start);
        });
    }

    /// The name of a variable of the library, which `declaration` defines if it is new.
    pub(crate) fn shared_variable(
        &self,
        name: &str,
        declaration: impl FnOnce() -> String,
    ) -> String {
        self.library
            .define(name, || (declaration() + "\n\n", Vec::new()));
        name.to_owned()
    }

    /// Calls a function of the library. `body` makes it at the first call with these types.
    pub(crate) fn call<'c>(
        &'c self,
        name: &str,
        arguments: &[Val<'c>],
        body: impl for<'f> FnOnce(&[Val<'f>]) -> Vec<Val<'f>>,
    ) -> Vec<Val<'c>> {
        let types: Vec<Type> = arguments.iter().map(|it| it.ty()).collect();
        let suffix: String = types.iter().map(|ty| format!("_{}", ty.name())).collect();
        let name = format!("&__opencl_{name}{suffix}");
        let results = self
            .library
            .define(&name, || self.function(&name, &types, body));

        let names = Vec::from_iter((0..types.len()).map(|index| format!("%call.in{index}")));
        let declare = |(name, ty): (&String, &Type)| format!("arg_{} {name};", ty.name());
        let (inputs, count) = (
            String::from_iter(names.iter().zip(&types).map(declare)),
            results.len(),
        );
        self.push(Statement::Text(format!(
            "{{ {inputs} arg_u64 %call.out[{count}];"
        )));
        for (name, &argument) in names.iter().zip(arguments) {
            self.perform(
                format!("st_arg_{}", argument.ty().name()),
                vec![argument.into(), slot(name, 0)],
            );
        }
        self.push(Statement::Text(format!(
            "call {name}(%call.out)({});",
            names.join(", ")
        )));
        let load = |(index, ty): (usize, Type)| {
            self.compute(
                ty,
                format!("ld_arg_{}", ty.name()),
                vec![slot("%call.out", index)],
            )
        };
        let results = results.into_iter().enumerate().map(load).collect();
        self.push(Statement::Text("}".into()));
        results
    }

    fn function(
        &self,
        name: &str,
        types: &[Type],
        body: impl for<'f> FnOnce(&[Val<'f>]) -> Vec<Val<'f>>,
    ) -> (String, Vec<Type>) {
        let code = Self::new(&self.library);
        let (mut formals, mut arguments) = (Vec::new(), Vec::new());
        for (index, &ty) in types.iter().enumerate() {
            let name = format!("%x{index}");
            arguments.push(code.compute(ty, format!("ld_arg_{}", ty.name()), vec![slot(&name, 0)]));
            formals.push(format!("arg_{} {name}", ty.name()));
        }
        let results = body(&arguments);
        for (index, &result) in results.iter().enumerate() {
            let mnemonic = format!("st_arg_{}", result.ty().name());
            code.perform(mnemonic, vec![result.into(), slot("%results", index)]);
        }
        code.perform("ret", Vec::new());
        let (count, formals, body) = (results.len(), formals.join(", "), code.finish());
        let text =
            format!("function {name}(arg_u64 %results[{count}])({formals})\n{{\n{body}}};\n\n");
        (text, results.iter().map(|it| it.ty()).collect())
    }

    /// Applies `function` to each row of `arguments`, in a loop, so that its code is there once.
    pub(crate) fn map_in_loop<'c>(
        &'c self,
        rows: &[Vec<Val<'c>>],
        function: impl FnOnce(&[Val<'c>]) -> Vec<Val<'c>>,
    ) -> Vec<Vec<Val<'c>>> {
        // Registers have no index, so the rows move up by one in each round.
        let advance = |rows: &[Vec<Val<'c>>]| {
            for pair in rows.windows(2) {
                pair[0]
                    .iter()
                    .zip(&pair[1])
                    .for_each(|(to, &from)| to.set(from));
            }
        };
        let copy = |row: &Vec<Val<'c>>| row.iter().map(|it| it.to_variable()).collect();
        let inputs: Vec<Vec<Val>> = rows.iter().map(copy).collect();
        let (left, start) = (
            self.constant(Type::U32, rows.len() as u64).to_variable(),
            self.label(),
        );
        self.place(start);
        let results = function(&inputs[0]);
        let new_row = |_| results.iter().map(|it| self.variable(it.ty())).collect();
        let mut outputs: Vec<Vec<Val>> = rows.iter().map(new_row).collect();
        outputs.push(results);
        advance(&outputs);
        advance(&inputs);
        left.set(left - 1);
        self.jump_if(left.ne(0), start);
        outputs.pop();
        outputs
    }
}

/// The `index`th doubleword of a variable.
fn slot(variable: &str, index: usize) -> Operand {
    Operand::Address(Some(variable.to_owned()), None, 8 * index as u64)
}

/// A string literal, of HSAIL or of C.
pub(crate) fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "@l{}", self.0)
    }
}
