//! Writes HSAIL bodies as Rust expressions: operators on [`Val`]s, and closures for control flow.

mod call;
mod val;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

pub(crate) use call::Signature;
use hsail::build::{Body, Head, Mnemonic, ModuleBuilder, Operation};
pub(crate) use hsail::build::{Label, Operand};
use hsail::{ExecutableId, Opcode, Type, Variable, VariableId};
use rustc_hash::FxHashMap;
pub(crate) use val::{Like, Val};

/// The module that all bodies go into, with the library routines and tables that they share.
pub(crate) struct Output {
    pub(crate) is_for_checks: bool,
    builder: RefCell<ModuleBuilder>,
    routines: RefCell<FxHashMap<String, (ExecutableId, Signature)>>,
    tables: RefCell<FxHashMap<String, VariableId>>,
}

impl Output {
    pub(crate) fn new(module_name: &str, is_for_checks: bool) -> Rc<Self> {
        Rc::new(Self {
            is_for_checks,
            builder: RefCell::new(ModuleBuilder::new(module_name)),
            routines: RefCell::default(),
            tables: RefCell::default(),
        })
    }

    pub(crate) fn builder(&self) -> RefMut<'_, ModuleBuilder> {
        self.builder.borrow_mut()
    }

    pub(crate) fn finish(&self) -> Result<hsail::Module, hsail::Error> {
        self.builder.replace(ModuleBuilder::new("")).finish()
    }

    /// A variable of the library, which `define` adds to the module at its first use.
    pub(crate) fn table(
        &self,
        name: &str,
        define: impl FnOnce(&mut ModuleBuilder) -> VariableId,
    ) -> VariableId {
        let mut tables = self.tables.borrow_mut();
        let entry = tables.entry(name.to_owned());
        *entry.or_insert_with(|| define(&mut self.builder()))
    }
}

/// The body of one kernel or function.
pub(crate) struct Code {
    output: Rc<Output>,
    body: RefCell<Body>,
}

impl Code {
    pub(crate) fn new(output: &Rc<Output>) -> Self {
        Self {
            output: Rc::clone(output),
            body: RefCell::default(),
        }
    }

    pub(crate) fn output(&self) -> &Output {
        &self.output
    }

    pub(crate) fn body(&self) -> RefMut<'_, Body> {
        self.body.borrow_mut()
    }

    /// Ends the body with a `ret`, and adds it to the module.
    pub(crate) fn finish(&self, head: Head) -> ExecutableId {
        self.perform(Mnemonic::bare(Opcode::Ret), Vec::new());
        self.output.builder().define(head, self.body.take())
    }

    /// Defines a variable in the body.
    pub(crate) fn add_variable(&self, variable: Variable) -> VariableId {
        let id = self.output.builder().add_variable(variable);
        self.body().add_variable(id);
        id
    }

    /// A new register, for [`Val::set`].
    pub(crate) fn variable(&self, ty: Type) -> Val<'_> {
        Val::in_register(self, ty, self.body().new_register(ty))
    }

    /// An instruction that only gives a value, of type `ty`.
    pub(crate) fn compute(&self, ty: Type, mnemonic: Mnemonic, sources: Vec<Operand>) -> Val<'_> {
        let result = self.body().new_register(ty);
        self.body().push(Operation::pure(mnemonic, result, sources));
        Val::in_register(self, ty, result)
    }

    /// An instruction that gives a value, and must run even if that is not used.
    pub(crate) fn compute_with_effect(
        &self,
        ty: Type,
        mnemonic: Mnemonic,
        sources: Vec<Operand>,
    ) -> Val<'_> {
        let result = self.body().new_register(ty);
        self.body()
            .push(Operation::effect(mnemonic, Some(result), sources));
        Val::in_register(self, ty, result)
    }

    /// An instruction with no result.
    pub(crate) fn perform(&self, mnemonic: Mnemonic, sources: Vec<Operand>) {
        self.body().push(Operation::effect(mnemonic, None, sources));
    }

    pub(crate) fn label(&self) -> Label {
        self.body().new_label()
    }

    pub(crate) fn place(&self, label: Label) {
        self.body().place(label);
    }

    pub(crate) fn jump(&self, label: Label) {
        self.perform(Mnemonic::bare(Opcode::Br), vec![Operand::Label(label)]);
    }

    pub(crate) fn jump_if(&self, condition: Val, label: Label) {
        let sources = vec![condition.into(), Operand::Label(label)];
        self.perform(Mnemonic::new(Opcode::Cbr, Type::B1), sources);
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

    /// Applies `function` to each row of `arguments`, in a loop, so that its code is there once.
    pub(crate) fn map_in_loop<'c>(
        &'c self,
        rows: &[Vec<Val<'c>>],
        function: impl FnOnce(&[Val<'c>]) -> Vec<Val<'c>>,
    ) -> Vec<Vec<Val<'c>>> {
        // Registers have no index, so the rows move up by one in each iteration.
        let advance = |rows: &[Vec<Val<'c>>]| {
            for pair in rows.windows(2) {
                for (to, &from) in pair[0].iter().zip(&pair[1]) {
                    to.set(from);
                }
            }
        };
        let copy = |row: &Vec<Val<'c>>| row.iter().map(|it| it.to_variable()).collect();
        let inputs: Vec<Vec<Val>> = rows.iter().map(copy).collect();
        let rows_left = self.constant(Type::U32, rows.len() as u64).to_variable();
        let start = self.label();
        self.place(start);
        let results = function(&inputs[0]);
        let new_row = |_| results.iter().map(|it| self.variable(it.ty())).collect();
        let mut outputs: Vec<Vec<Val>> = rows.iter().map(new_row).collect();
        outputs.push(results);
        advance(&outputs);
        advance(&inputs);
        rows_left.set(rows_left - 1);
        self.jump_if(rows_left.ne(0), start);
        outputs.pop();
        outputs
    }
}
