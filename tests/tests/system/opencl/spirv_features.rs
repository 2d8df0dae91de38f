//! SPIR-V as other producers write it.

use std::fs;
use std::process::Command;

use hsa_runtime::{Executable, Runtime, args};

use crate::common::{dispatch, start};

/// The parts of a module with one kernel, which takes `global uint *out`.
#[derive(Default)]
struct Parts<'a> {
    capabilities: &'a str,
    /// Execution modes and decorations.
    annotations: &'a str,
    /// Types, constants and imported functions.
    declarations: &'a str,
    code: &'a str,
}

fn assemble(parts: Parts) -> Vec<u8> {
    let Parts {
        capabilities,
        annotations,
        declarations,
        code,
    } = parts;
    let numbers = String::from_iter((0..8).map(|it| format!("%n{it} = OpConstant %uint {it}\n")));
    let text = format!(
        "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpCapability Int64
        {capabilities}
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main \"k\"
        {annotations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %pointer = OpTypePointer CrossWorkgroup %uint
        %main_type = OpTypeFunction %void %pointer
        {numbers} {declarations}
        %main = OpFunction %void None %main_type
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        {code}
        OpReturn
        OpFunctionEnd"
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.spvasm"), text).unwrap();
    let mut assembler = Command::new("spirv-as");
    assembler.args(["--target-env", "spv1.4", "k.spvasm", "-o", "k.spv"]);
    assert!(assembler.current_dir(&folder).status().unwrap().success());
    fs::read(folder.path().join("k.spv")).unwrap()
}

fn load(runtime: &Runtime, parts: Parts) -> hsa_runtime::Result<Executable> {
    runtime.agent().compile("k.spv", assemble(parts))
}

fn results(parts: Parts) -> Vec<i32> {
    let runtime = start("default");
    let executable = load(&runtime, parts).unwrap();
    let out = runtime.buffer::<i32>(4).unwrap();
    dispatch(&runtime, &executable.kernels()[0], 4, &args![&out]);
    out.to_vec()
}

#[test]
#[ignore = "needs spirv-as"]
fn modes_and_capabilities_are_honoured_or_refused_by_name() {
    let runtime = start("default");
    for (capability, mode, name) in [
        (
            "OpCapability RoundingModeRTZ",
            "RoundingModeRTZ 32",
            "RoundingModeRTZ",
        ),
        ("", "RoundingModeRTZ 32", "RoundingModeRTZ"),
        ("", "DenormFlushToZero 32", "DenormFlushToZero"),
        ("", "SubgroupSize 8", "SubgroupSize"),
        ("", "Initializer", "Initializer"),
        ("OpCapability Pipes", "ContractionOff", "Pipes"),
    ] {
        let parts = Parts {
            capabilities: capability,
            annotations: &format!("OpExecutionMode %main {mode}"),
            ..Parts::default()
        };
        let message = load(&runtime, parts).unwrap_err().to_string();
        assert!(
            message.contains("not supported") && message.contains(name),
            "{message}"
        );
    }
    let parts = Parts {
        capabilities: "OpCapability DenormPreserve OpCapability RoundingModeRTE",
        annotations: "OpExecutionModeId %main LocalSizeId %side %n3 %n1
            OpExecutionMode %main DenormPreserve 32
            OpExecutionMode %main RoundingModeRTE 32
            OpExecutionMode %main LocalSizeHint 8 8 1",
        declarations: "%side = OpSpecConstantOp %uint IAdd %n1 %n1",
        code: "",
    };
    let executable = load(&runtime, parts).unwrap();
    assert_eq!(executable.kernels()[0].required_group(), Some([2, 3, 1]));
}

#[test]
#[ignore = "needs spirv-as"]
fn specialization_constants_take_other_values() {
    use opencl::unstable::{Refusal, specialize};

    let spirv = assemble(Parts {
        annotations: "OpDecorate %wide SpecId 7 OpDecorate %flag SpecId 8",
        declarations: "%none = OpConstant %ulong 0
            %wide = OpSpecConstant %ulong 1
            %flag = OpSpecConstantFalse %bool
            %chosen = OpSpecConstantOp %ulong Select %flag %wide %none
            %wide_pointer = OpTypePointer CrossWorkgroup %ulong",
        code: "%target = OpBitcast %wide_pointer %out OpStore %target %chosen",
        ..Parts::default()
    });
    assert_eq!(specialize(&spirv, 9, &[1]), Err(Refusal::UnknownId));
    assert_eq!(specialize(&spirv, 7, &[1; 4]), Err(Refusal::WrongSize));
    let value = 0x1234_5678_9abc_def0_u64;
    let spirv = specialize(&spirv, 7, &value.to_le_bytes()).unwrap();
    let spirv = specialize(&spirv, 8, &[1]).unwrap();
    let runtime = start("default");
    let executable = runtime.agent().compile("k.spv", spirv).unwrap();
    let out = runtime.buffer::<u64>(1).unwrap();
    dispatch(&runtime, &executable.kernels()[0], 1, &args![&out]);
    assert_eq!(out.to_vec(), [value]);
}

#[test]
#[ignore = "needs spirv-as"]
fn the_length_of_an_array_may_be_computed() {
    // The length is (-6 < 0 ? -6 / 2 : 1) + 7 = 4.
    let declarations = "%six = OpSpecConstant %uint 6
        %negative = OpSpecConstantOp %uint SNegate %six
        %half = OpSpecConstantOp %uint SDiv %negative %n2
        %is_less = OpSpecConstantOp %bool SLessThan %negative %n0
        %chosen = OpSpecConstantOp %uint Select %is_less %half %n1
        %length = OpSpecConstantOp %uint IAdd %chosen %n7
        %array = OpTypeArray %uint %length
        %array_pointer = OpTypePointer CrossWorkgroup %array
        %values = OpSpecConstantComposite %array %negative %half %length %six";
    let code = "%all = OpBitcast %array_pointer %out OpStore %all %values";
    let parts = Parts {
        declarations,
        code,
        ..Parts::default()
    };
    assert_eq!(results(parts), [-6, -3, 4, 6]);
}

#[test]
#[ignore = "needs spirv-as"]
fn built_in_functions_may_be_imported() {
    let functions = [
        ("get_global_id", "_Z13get_global_idj", "%ulong", "%uint"),
        ("get_local_size", "_Z14get_local_sizej", "%ulong", "%uint"),
        ("barrier", "_Z7barrierj", "%void", "%uint"),
        ("to_float", "_Z13convert_floatm", "%float", "%ulong"),
        ("sqrt", "_Z4sqrtf", "%float", "%float"),
        ("round_up", "_Z19convert_int_sat_rtpf", "%uint", "%float"),
        ("is_less", "_Z6islessff", "%uint", "%float %float"),
        ("narrow", "_Z11convert_intm", "%uint", "%ulong"),
        ("max", "_Z3maxii", "%uint", "%uint %uint"),
        ("add", "_Z10atomic_addPU3AS1Vii", "%uint", "%pointer %uint"),
        ("increment", "_Z8atom_incPU3AS1i", "%uint", "%pointer"),
    ];
    let mut annotations = String::new();
    let mut types = "%minus_one = OpConstant %uint 0xffffffff\n".to_owned();
    let mut imports = String::new();
    for (name, symbol, result, parameters) in functions {
        annotations += &format!("OpDecorate %{name} LinkageAttributes \"{symbol}\" Import\n");
        types += &format!("%{name}_type = OpTypeFunction {result} {parameters}\n");
        imports += &format!("%{name} = OpFunction {result} None %{name}_type\n");
        for (index, ty) in parameters.split(' ').enumerate() {
            imports += &format!("%{name}_{index} = OpFunctionParameter {ty}\n");
        }
        imports += "OpFunctionEnd\n";
    }
    // out[i] = ceil(sqrt(i)) + (sqrt(i) < i) + max(-1, local size) + 1
    let code = "%i = OpFunctionCall %ulong %get_global_id %n0
        %own = OpInBoundsPtrAccessChain %pointer %out %i
        %x = OpFunctionCall %float %to_float %i
        %root = OpFunctionCall %float %sqrt %x
        %a = OpFunctionCall %uint %round_up %root
        %b = OpFunctionCall %uint %is_less %root %x
        %size = OpFunctionCall %ulong %get_local_size %n0
        %word = OpFunctionCall %uint %narrow %size
        %c = OpFunctionCall %uint %max %minus_one %word
        %sum = OpIAdd %uint %a %b
        OpStore %own %sum
        %met = OpFunctionCall %void %barrier %n2
        %old = OpFunctionCall %uint %add %own %c
        %older = OpFunctionCall %uint %increment %own";
    let parts = Parts {
        capabilities: "",
        annotations: &annotations,
        declarations: &(types + &imports),
        code,
    };
    assert_eq!(results(parts), [5, 6, 8, 8]);
}
