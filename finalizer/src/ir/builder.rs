//! Builds a function from code with mutable variables and nested control flow.

use std::cell::RefCell;

use nyuzi_isa::LANES;

use super::variables::Variables;
use super::{
    Block, Editor, Function, Heat, Kind, Location, Math, Op, Query, Routine, Terminator, Type, Val,
    Value, Values, Var,
};

/// Is shared by the [`Val`]s that it makes, so that expressions can nest.
pub(crate) struct Builder(RefCell<State>);

struct State {
    editor: Editor,
    variables: Variables,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self::editing(Function::new())
    }

    pub(crate) fn of_kind(kind: Kind) -> Self {
        Self::editing(Function {
            kind,
            ..Function::new()
        })
    }

    pub(crate) fn editing(function: Function) -> Self {
        Self(RefCell::new(State {
            editor: Editor::new(function),
            variables: Variables::default(),
        }))
    }

    pub(crate) fn finish(self) -> Function {
        let State {
            mut editor,
            variables,
            ..
        } = self.0.into_inner();
        variables.resolve(&mut editor.function);
        editor.function
    }

    pub(crate) fn with_function<T>(&self, access: impl FnOnce(&mut Function) -> T) -> T {
        access(&mut self.0.borrow_mut().editor.function)
    }

    pub(crate) fn location(&self) -> Location {
        self.0.borrow().editor.location
    }

    pub(crate) fn set_location(&self, location: Location) {
        self.0.borrow_mut().editor.location = location;
    }

    pub(crate) fn op(&self, op: Op, ty: Type, args: &[Val<'_>]) -> Val<'_> {
        let args: Values = args.iter().map(|arg| arg.value()).collect();
        let value = self.0.borrow_mut().editor.op(op, ty, &args);
        self.val(value)
    }

    /// An instruction that gives no value.
    pub(crate) fn effect(&self, op: Op, args: &[Val<'_>]) {
        self.op(op, Type::Void, args);
    }

    pub(crate) fn math(&self, math: Math, args: &[Val<'_>]) -> Val<'_> {
        self.op(Op::Math(math), math.result_type(), args)
    }

    pub(crate) fn query(&self, query: Query) -> Val<'_> {
        self.op(Op::Query(query), query.ty(), &[])
    }

    pub(crate) fn active(&self) -> Val<'_> {
        self.op(Op::Active, Type::Bool, &[])
    }

    /// Gives the words of the results. The caller must know how many there are.
    pub(crate) fn call<'b>(
        &'b self,
        routine: Routine,
        words: &[Val<'_>],
    ) -> impl Iterator<Item = Val<'b>> + use<'b> {
        let call = self.op(Op::Call(routine), Type::Results, words);
        (0..).map(move |index| call.unary(Op::Result(index), Type::Word))
    }

    /// In a routine, the words of its arguments. It must know how many there are.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = Val<'_>> {
        (0..).map(|index| self.op(Op::Input(index), Type::Word, &[]))
    }

    pub(crate) fn set_outputs<'b>(&self, words: impl IntoIterator<Item = Val<'b>>) {
        for (index, word) in (0..).zip(words) {
            self.effect(Op::Output(index), &[word]);
        }
    }

    pub(crate) fn val(&self, value: Value) -> Val<'_> {
        Val::new(self, value)
    }

    pub(crate) fn constant(&self, ty: Type, bits: u64) -> Val<'_> {
        self.val(self.with_function(|function| function.constant(ty, bits)))
    }

    pub(crate) fn word(&self, bits: u32) -> Val<'_> {
        self.constant(Type::Word, bits.into())
    }

    pub(crate) fn truth(&self, holds: bool) -> Val<'_> {
        self.constant(Type::Bool, if holds { u64::MAX } else { 0 })
    }

    pub(crate) fn undefined(&self, ty: Type) -> Val<'_> {
        self.val(self.with_function(|function| function.undefined(ty)))
    }

    pub(crate) fn lanes(&self) -> u32 {
        match self.with_function(|function| function.kind) {
            Kind::ScalarKernel => 1,
            Kind::Kernel | Kind::Routine => LANES as u32,
        }
    }

    pub(crate) fn lane_id(&self) -> Val<'_> {
        match self.lanes() {
            1 => self.word(0),
            _ => self.op(Op::LaneId, Type::Word, &[]),
        }
    }

    pub(crate) fn var(&self, ty: Type) -> Var {
        self.0.borrow_mut().variables.types.push(ty)
    }

    /// A new variable that holds `value`.
    pub(crate) fn var_of(&self, value: Val<'_>) -> Var {
        let var = self.var(value.ty());
        self.set(var, value);
        var
    }

    pub(crate) fn get(&self, var: Var) -> Val<'_> {
        let State {
            editor, variables, ..
        } = &mut *self.0.borrow_mut();
        self.val(variables.get(&mut editor.function, editor.block, var))
    }

    pub(crate) fn set(&self, var: Var, value: Val<'_>) {
        let state = &mut *self.0.borrow_mut();
        state.variables.set(state.editor.block, var, value.value());
    }

    /// Leaves `var` undefined, so that its old value need not be kept.
    pub(crate) fn forget(&self, var: Var) {
        self.set(var, self.undefined(self.type_of(var)));
    }

    pub(crate) fn type_of(&self, var: Var) -> Type {
        self.0.borrow().variables.types[var]
    }

    pub(crate) fn current_block(&self) -> Block {
        self.0.borrow().editor.block
    }

    /// A new block that is no hotter than the current one.
    pub(crate) fn block(&self, heat: Heat) -> Block {
        let current = self.current_block();
        self.with_function(|function| function.add_block(heat.max(function[current].heat)))
    }

    pub(crate) fn switch_to(&self, block: Block) {
        self.0.borrow_mut().editor.block = block;
    }

    pub(crate) fn terminate(&self, terminator: Terminator) {
        let editor = &mut self.0.borrow_mut().editor;
        editor.function[editor.block].terminator = terminator;
    }

    pub(crate) fn jump(&self, target: Block) {
        self.terminate(Terminator::Jump(target.into()));
    }

    pub(crate) fn branch(&self, condition: Val<'_>, if_true: Block, if_false: Block) {
        let edges = [if_true.into(), if_false.into()];
        self.terminate(Terminator::Branch(condition.value(), edges));
    }

    /// `if condition { then() } else { otherwise() }`, where the first arm has the given heat.
    pub(crate) fn if_else(
        &self,
        condition: Val<'_>,
        heat: Heat,
        then: impl FnOnce(),
        otherwise: impl FnOnce(),
    ) {
        match condition.as_constant() {
            Some(0) => return otherwise(),
            Some(_) => return then(),
            None => {}
        }
        let [first, second, join] = [heat, Heat::Hot, Heat::Hot].map(|heat| self.block(heat));
        self.branch(condition, first, second);
        self.switch_to(first);
        then();
        self.jump(join);
        self.switch_to(second);
        otherwise();
        self.jump(join);
        self.switch_to(join);
    }

    pub(crate) fn if_then(&self, condition: Val<'_>, heat: Heat, then: impl FnOnce()) {
        self.if_else(condition, heat, then, || ());
    }

    /// As [`Self::if_else`], for arms that give a value.
    pub(crate) fn choose<'b>(
        &'b self,
        condition: Val<'b>,
        heat: Heat,
        then: impl FnOnce() -> Val<'b>,
        otherwise: impl FnOnce() -> Val<'b>,
    ) -> Val<'b> {
        let result = std::cell::OnceCell::new();
        let give = |value: Val<'b>| self.set(*result.get_or_init(|| self.var(value.ty())), value);
        self.if_else(condition, heat, || give(then()), || give(otherwise()));
        self.get(*result.get().expect("one arm at least was built"))
    }

    /// Runs `body` for each lane of `mask` in turn. It gets the lane, and the lanes not yet served.
    pub(crate) fn for_each_lane<'b>(&'b self, mask: Val<'b>, body: impl FnOnce(Val<'b>, Val<'b>)) {
        let remaining = self.var_of(mask.ballot());
        self.repeat(|| {
            let lanes = self.get(remaining);
            body(lanes.trailing_zeros(), lanes);
            self.set(remaining, lanes & (lanes - 1));
            self.get(remaining).ne(0)
        });
    }

    /// Runs `body` once, and again for as long as it gives true.
    pub(crate) fn repeat<'b>(&'b self, body: impl FnOnce() -> Val<'b>) {
        let [start, end] = [Heat::Hot; 2].map(|heat| self.block(heat));
        self.jump(start);
        self.switch_to(start);
        self.branch(body(), start, end);
        self.switch_to(end);
    }
}
