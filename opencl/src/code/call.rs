//! The calling convention.
//!
//! Each scalar of the arguments is an `arg` variable of its own. HSAIL allows only one result, so
//! several are an array with a doubleword for each. A condition travels as a `u32`.

use hsail::build::{self, Head, Mnemonic};
use hsail::source_info::{Fact, LIBRARY_PREFIX};
use hsail::{ExecutableId, ExecutableKind, Linkage, Opcode, Segment, Type, Variable, VariableId};

use super::{Code, Operand, Output, Val};

/// The types of the registers that a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    pub(crate) inputs: Vec<Type>,
    pub(crate) results: Vec<Type>,
}

/// The type in which a register's value lies in an `arg` variable.
fn stored_type(ty: Type) -> Type {
    if ty == Type::B1 { Type::U32 } else { ty }
}

impl Output {
    /// The head of a function that takes `inputs`, and has no result yet.
    pub(crate) fn function_head(&self, name: &str, linkage: Linkage, inputs: &[Type]) -> Head {
        let mut head = Head::new(ExecutableKind::Function, name, linkage);
        head.inputs = self.input_variables(inputs, Linkage::Function, "%in");
        head
    }

    /// Declares a function that another module defines.
    pub(crate) fn declare_function(&self, name: &str, signature: &Signature) -> ExecutableId {
        let mut head = self.function_head(name, Linkage::Program, &signature.inputs);
        head.outputs = self.output_variables(&signature.results, Linkage::Function, "%out");
        self.builder().declare(head)
    }

    fn input_variables(&self, types: &[Type], linkage: Linkage, prefix: &str) -> Vec<VariableId> {
        let add = |(index, &ty): (usize, &Type)| {
            self.builder().add_variable(Variable {
                linkage,
                ..build::variable(format!("{prefix}{index}"), Segment::Arg, stored_type(ty))
            })
        };
        types.iter().enumerate().map(add).collect()
    }

    /// One variable for all results, or none if there is none.
    fn output_variables(&self, types: &[Type], linkage: Linkage, name: &str) -> Vec<VariableId> {
        let (ty, dim) = match *types {
            [] => return Vec::new(),
            [ty] => (stored_type(ty), None),
            _ => (Type::U64, Some(types.len() as u64)),
        };
        vec![self.builder().add_variable(Variable {
            linkage,
            dim,
            ..build::variable(name, Segment::Arg, ty)
        })]
    }
}

impl Code {
    /// The values that the function with this head has been given.
    pub(crate) fn load_inputs(&self, head: &Head, types: &[Type]) -> Vec<Val<'_>> {
        let inputs = head.inputs.iter().zip(types);
        inputs.map(|(&id, &ty)| self.load_arg(id, 0, ty)).collect()
    }

    /// Ends the function with this head by returning `results`, and adds it to the module.
    pub(crate) fn finish_function(&self, mut head: Head, results: &[Val]) -> ExecutableId {
        let types = Vec::from_iter(results.iter().map(|it| it.ty()));
        head.outputs = self
            .output
            .output_variables(&types, Linkage::Function, "%out");
        for (index, &result) in (0..).zip(results) {
            self.store_arg(head.outputs[0], index, result);
        }
        self.finish(head)
    }

    /// Calls a function. `arguments` must have the registers that its signature names.
    pub(crate) fn call_function<'c>(
        &'c self,
        function: ExecutableId,
        signature: &Signature,
        arguments: &[Val<'c>],
    ) -> Vec<Val<'c>> {
        let output = &self.output;
        let inputs = output.input_variables(&signature.inputs, Linkage::Arg, "%call.in");
        let outputs = output.output_variables(&signature.results, Linkage::Arg, "%call.out");
        self.body()
            .start_arg_block([&inputs[..], &outputs].concat());
        for (&input, &argument) in inputs.iter().zip(arguments) {
            self.store_arg(input, 0, argument);
        }
        let sources = vec![
            Operand::Arguments(outputs.clone()),
            Operand::Function(function),
            Operand::Arguments(inputs),
        ];
        self.perform(Mnemonic::bare(Opcode::Call), sources);
        let load = |(index, &ty)| self.load_arg(outputs[0], index, ty);
        let results = (0..).zip(&signature.results).map(load).collect();
        self.body().end_arg_block();
        results
    }

    /// Calls a routine of the library. `body` makes it at the first call with these types, and
    /// `math` says which arithmetic it is written for.
    pub(crate) fn call<'c>(
        &'c self,
        name: &str,
        math: Fact,
        arguments: &[Val<'c>],
        body: impl for<'f> FnOnce(&[Val<'f>]) -> Vec<Val<'f>>,
    ) -> Vec<Val<'c>> {
        let inputs = Vec::from_iter(arguments.iter().map(|it| it.ty()));
        let suffix = String::from_iter(inputs.iter().map(|ty| format!("_{ty}")));
        let name = format!("{LIBRARY_PREFIX}{name}{suffix}");
        let known = self.output.routines.borrow().get(&name).cloned();
        let (function, signature) = known.unwrap_or_else(|| {
            let code = Self::new(&self.output);
            code.body().add_fact(&math);
            let head = self.output.function_head(&name, Linkage::Module, &inputs);
            let values = body(&code.load_inputs(&head, &inputs));
            let results = values.iter().map(|it| it.ty()).collect();
            let routine = (
                code.finish_function(head, &values),
                Signature { inputs, results },
            );
            self.output
                .routines
                .borrow_mut()
                .insert(name, routine.clone());
            routine
        });
        self.call_function(function, &signature, arguments)
    }

    /// Loads from the `index`th doubleword of an `arg` variable.
    fn load_arg(&self, variable: VariableId, index: u64, ty: Type) -> Val<'_> {
        let stored = stored_type(ty);
        let mnemonic = Mnemonic::new(Opcode::Ld, stored).segment(Segment::Arg);
        let value = self.compute(
            stored,
            mnemonic,
            vec![Operand::variable(variable, 8 * index)],
        );
        if ty == Type::B1 { value.ne(0) } else { value }
    }

    fn store_arg(&self, variable: VariableId, index: u64, mut value: Val) {
        if value.ty() == Type::B1 {
            value = value.convert(Type::U32);
        }
        let mnemonic = Mnemonic::new(Opcode::St, value.ty()).segment(Segment::Arg);
        self.perform(
            mnemonic,
            vec![value.into(), Operand::variable(variable, 8 * index)],
        );
    }
}
