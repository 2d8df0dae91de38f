//! What a faulting kernel's error says, and what goes on afterwards.

use hsa_runtime::aql::Status;
use hsa_runtime::{Address, Error, FaultKind, Grid, Signal, args};

use crate::support::*;

#[test]
fn an_overrun_names_kernel_work_item_address_buffer_and_line() {
    for large in [false, true] {
        let (runtime, queue, fill) = set_up(large, FILL);
        let out = runtime.buffer::<u32>(1000).unwrap();
        let Err(Error::Fault(fault)) = queue.dispatch(&fill, 10, &args![&out, 1021, 1]) else {
            panic!("the store should fault");
        };
        let address = match large {
            true => Address::Host(out.host_address() + 4096),
            false => Address::Device(out.device_address() + 4096),
        };
        assert_eq!(
            (fault.kind, fault.address),
            (FaultKind::Memory, Some(address))
        );
        let message = fault.to_string();
        let start = "kernel &fill failed in work-item (3, 0, 0) at line 6: ";
        let end = format!(" at {address}, 96 bytes past the end of %out (4000 bytes)");
        assert!(
            message.starts_with(start) && message.ends_with(&end),
            "{message}"
        );

        queue.dispatch(&fill, 1000, &args![&out, 0, 5]).unwrap();
        assert_eq!(out.to_vec(), [5; 1000]);
    }
}

#[test]
fn a_null_pointer_is_near_nothing() {
    let (_runtime, queue, fill) = set_up(true, FILL);
    let Err(Error::Fault(fault)) = queue.dispatch(&fill, 1, &args![0_u64, 2, 1]) else {
        panic!("the store should fault");
    };
    assert_eq!((fault.address, fault.near), (Some(Address::Host(8)), None));
}

#[test]
fn a_far_overrun_is_blamed_on_a_buffer_only_if_nothing_else_is_near() {
    let (runtime, queue, fill) = set_up(true, FILL);
    let out = runtime.buffer::<u32>(1).unwrap();
    let result = queue.dispatch(&fill, 1, &args![&out, 1 << 28, 1]);
    let address = out.host_address() + (1 << 30);
    assert_refused(
        result,
        &format!("{address:#x}, 1073741820 bytes past the end of %out"),
    );

    let body = "prog kernel &k(kernarg_u64 %out, kernarg_u32 %offset) {
        ld_kernarg_u32 $s0, [%offset]; st_group_u32 $s0, [$s0]; ret;
    };";
    let kernel = compile(&runtime, true, body).kernel("k").unwrap();
    let grid = Grid::new([1]).with_dynamic_group_bytes(4);
    let Err(Error::Fault(fault)) = queue.dispatch(&kernel, grid, &args![&out, -4]) else {
        panic!("the store should fault");
    };
    assert_eq!(fault.near, None, "{fault}");
}

#[test]
fn a_wild_group_or_private_index_is_blamed_on_no_buffer() {
    for segment in ["group", "private"] {
        let body = format!(
            "prog kernel &k(kernarg_u64 %out, kernarg_u32 %offset) {{
                {segment}_u32 %array[4];
                ld_kernarg_u32 $s0, [%offset]; ld_{segment}_u32 $s1, [%array][$s0];
                ld_kernarg_u64 $d0, [%out]; st_global_u32 $s1, [$d0]; ret;
            }};"
        );
        let (runtime, queue, kernel) = set_up(true, &body);
        let out = runtime.buffer::<u32>(1).unwrap();
        for offset in [20_000, 60_000, 1_000_000, 100_000_000] {
            let Err(Error::Fault(fault)) = queue.dispatch(&kernel, 1, &args![&out, offset]) else {
                panic!("the load should fault");
            };
            assert_eq!(fault.near, None, "{fault}");
        }
    }
}

#[test]
fn a_raw_packets_fault_stops_its_queue_and_ends_what_waits_behind_it() {
    let (runtime, queue, fill) = set_up(true, FILL);
    let (gate, done) = (Signal::new(1), Signal::new(1));
    let out = runtime.buffer::<u32>(1).unwrap();
    let launch = fill.prepare(1, &args![0_u64, 0, 1]).unwrap();
    let mut packet = launch.packet();
    packet.completion_signal = done.handle();
    queue.barrier_and([&gate]).unwrap();
    queue.submit(packet).unwrap();
    let behind = queue.enqueue(&fill, 1, &args![&out, 0, 1]).unwrap();
    gate.store(0);

    assert_refused(queue.wait_for(&done), "the queue stopped at packet 1");
    assert_refused(behind.wait(), "the queue stopped at packet 1");
    assert_eq!(queue.error().unwrap().status(), Status::Exception);
    let fresh = runtime.agent().queue().unwrap();
    fresh.dispatch(&fill, 1, &args![&out, 0, 2]).unwrap();
    assert_eq!(out.to_vec(), [2]);
}

#[test]
fn freeing_memory_under_a_running_kernel_only_faults_the_kernel() {
    let (runtime, queue, kernel) = set_up(
        false,
        "prog kernel &k(kernarg_u32 %address) {
            ld_kernarg_u32 $s0, [%address];
            @again: ld_global_u32 $s1, [$s0]; add_u32 $s1, $s1, 1; st_global_u32 $s1, [$s0];
            cmp_ne_b1_u32 $c0, $s1, 0; cbr_b1 $c0, @again; ret;
        };",
    );
    let counter = runtime.buffer::<u32>(1).unwrap();
    let dispatch = queue
        .enqueue(&kernel, 1, &args![counter.device_address()])
        .unwrap();
    while counter.get(0) == Some(0) {
        std::thread::yield_now();
    }
    drop(counter);
    assert_refused(dispatch.wait(), "kernel &k failed in work-item (0, 0, 0)");
}
