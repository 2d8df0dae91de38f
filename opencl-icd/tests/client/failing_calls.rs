//! What the checks say of the calls in `failing_calls.c`.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::{compiled, on_driver, succeeding};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| compiled("failing_calls"));

const REPORTS: &str = r"check: failing call of clGetDeviceIDs
  it gives CL_DEVICE_NOT_FOUND
  `device_type` is 0x2, but all devices are GPUs
check: failing call of clBuildProgram
  it gives CL_BUILD_PROGRAM_FAILURE
  see CL_PROGRAM_BUILD_LOG of clGetProgramBuildInfo, which has: program.cl:1:19: error: use of undeclared identifier 'missing'
check: failing call of clCreateKernel
  it gives CL_INVALID_KERNEL_NAME
  the program has no kernel `sc\u{1b}[2J\nale`, only `scale`
check: failing call of clSetKernelArg
  it gives CL_INVALID_ARG_SIZE
  argument 1 (`n`) of kernel `scale` has 4 bytes, but the size given is 8
check: failing call of clSetKernelArg
  it gives CL_INVALID_ARG_SIZE
  argument 1 (`n`) of kernel `scale` has 4 bytes, but the size given is 2
check: failing call of clSetKernelArg
  it gives CL_INVALID_ARG_INDEX
  kernel `scale` has no argument 2, as it takes 2
check: failing call of clSetKernelArg
  it gives CL_INVALID_MEM_OBJECT
  argument 0 (`a`) of kernel `scale`: `*arg_value` must be a memory object, but is a command queue
check: failing call of clEnqueueNDRangeKernel
  it gives CL_INVALID_KERNEL_ARGS
  argument 1 (`n`) of kernel `scale` has not been set
check: failing call of clEnqueueNDRangeKernel
  it gives CL_INVALID_WORK_GROUP_SIZE
  in dimension 0, the local size 4 does not divide the global size 10
check: failing call of clCreateBuffer
  it gives CL_INVALID_VALUE
  `flags` has CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY, which exclude one another
check: failing call of clEnqueueReadBuffer
  it gives CL_INVALID_VALUE
  8 bytes at offset 60 do not fit the 64 bytes of `buffer`
check: failing call of clEnqueueCopyBuffer
  it gives CL_INVALID_MEM_OBJECT
  `dst_buffer` must be a memory object, but is null
check: failing call of clEnqueueReadBufferRect
  it gives CL_INVALID_VALUE
  `host_row_pitch` is 4, but a row has 8 bytes
check: failing call of clGetMemObjectInfo
  it gives CL_INVALID_VALUE
  the answer has 8 bytes, but `param_value_size` is 4
check: failing call of clReleaseMemObject
  it gives CL_INVALID_MEM_OBJECT
  `memobj` must be a memory object, but is a released or unknown handle
check: failing call of clCreatePipe
  it gives CL_INVALID_OPERATION
  the devices do not support pipes
check: failing call of clEnqueueMarkerWithWaitList
  it gives CL_INVALID_EVENT_WAIT_LIST
  `event_wait_list[1]` must be an event, but is null
check: failing call of clWaitForEvents
  it gives CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
  `event_list[0]`: the user event was set to -100
";

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn each_is_reported_once_and_the_program_still_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let output = succeeding(on_driver(&PROGRAM, folder.path()).env("NYUZI_HSA_CHECK", "1"));
    assert_eq!(String::from_utf8(output.stderr).unwrap(), REPORTS);
}

#[test]
#[ignore = "needs clang, llvm-spirv and ocl-icd-opencl-dev"]
fn none_is_reported_without_checks() {
    let folder = tempfile::tempdir().unwrap();
    let output = succeeding(on_driver(&PROGRAM, folder.path()).env_remove("NYUZI_HSA_CHECK"));
    assert!(output.stderr.is_empty(), "{output:?}");
}
