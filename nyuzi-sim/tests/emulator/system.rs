//! Traps, interrupts, the MMU, counters and threads of the bare machine.

use nyuzi_isa::Fpu;
use nyuzi_sim::{Config, Machine};

use crate::{HALT, assemble, boot, emitted, finish};

fn run(statements: &str) -> Vec<u32> {
    emitted(&statements.replace(';', "\n"), Fpu::Ieee).unwrap()
}

/// Maps the code and the emitted values to themselves, in every address space.
const IDENTITY: &str =
    "move s0, 0; move s1, 0x15; itlbinsert s0, s1; or s1, s25, 0x13; dtlbinsert s25, s1";

/// Runs `statements` with `flags` up to their first trap, and gives its cause and address.
fn first_trap(setup: &str, flags: u32, statements: &str) -> Vec<u32> {
    run(&format!(
        "{IDENTITY}; {setup}; lea s0, 1f; setcr s0, 1; setcr s0, 7; move s0, {flags}; setcr s0, 4
         {statements}; break; 1: getcr s0, 3; emit s0; getcr s0, 5; emit s0"
    ))
}

#[test]
fn user_mode_cannot_use_privileged_instructions() {
    for instruction in [
        "getcr s0, 0",
        "setcr s0, 11",
        "eret",
        "tlbinvalall",
        "dinvalidate s0",
    ] {
        assert_eq!(first_trap("", 0, instruction)[0], 2, "{instruction}");
    }
    assert_eq!(
        first_trap("", 0, "dflush s0; iinvalidate s0; membar")[0],
        11
    );
}

#[test]
fn page_flags_trap_in_order_of_priority() {
    const USER: u32 = 2;
    for (entry, statements, cause, address) in [
        (0x0, "load_32 s0, 1(s9)", 0x26, 0x5001),
        (0x9, "store_32 s0, 1(s9)", 0x39, 0x5001),
        (0x1, "store_32 s0, 1(s9)", 0x35, 0x5001),
        (0x1, "store_32 s0, 4(s9)", 0x38, 0x5004),
        (0x3, "load_32 s0, 4097(s9)", 0x27, 0x6001),
        (0x3, "b s9", 0x0a, 0x5000),
        (0xd, "b s9", 0x09, 0x5000),
        (0x5, "add_i s0, s9, 2; b s0", 0x05, 0x5002),
    ] {
        let setup = format!(
            "li s9, 0x5000; li s1, 0x30000 + {entry}; dtlbinsert s9, s1; itlbinsert s9, s1"
        );
        assert_eq!(
            first_trap(&setup, USER, statements),
            [cause, address],
            "{statements}"
        );
    }
}

#[test]
fn entries_belong_to_an_address_space_until_they_are_invalidated() {
    let setup = "li s9, 0x5000; li s1, 0x30003; dtlbinsert s9, s1";
    let cause =
        |statements: &str| first_trap(setup, 6, &format!("{statements}; load_32 s0, (s9)"))[0];
    assert_eq!(cause("nop"), 11);
    assert_eq!(cause("move s0, 1; setcr s0, 9"), 0x27);
    assert_eq!(cause("tlbinval s9"), 0x27);
    assert_eq!(cause("tlbinvalall"), 0x07);
}

#[test]
fn a_gather_resumes_at_the_lane_that_missed() {
    let seen = run(&format!(
        "{IDENTITY}; lea s0, 1f; setcr s0, 7; li s9, 0x30000; add_i v0, v31, 100; store_v v0, (s9)
         shr v1, v31, 3; shl v1, v1, 12; shl v0, v31, 2; add_i v1, v1, v0; li s0, 0x41000; add_i v1, v1, s0
         move s0, 6; setcr s0, 4; load_gath v1, (v1)
         getlane s0, v1, 7; emit s0; getlane s0, v1, 8; emit s0; b 2f
         1: getcr s0, 13; emit s0; getcr s0, 4; emit s0; getcr s0, 5; or s1, s9, 1; dtlbinsert s0, s1; eret; 2:"
    ));
    assert_eq!(seen, [0, 4, 8, 4, 107, 108]);
}

#[test]
fn a_nested_trap_keeps_the_outer_one() {
    let seen = run("lea s0, 1f; setcr s0, 1; syscall 5; b 2f
        1: move s0, 9; setcr s0, 11; lea s0, 3f; setcr s0, 1; break
           getcr s0, 11; emit s0; getcr s0, 3; emit s0; getcr s0, 19; emit s0
           getcr s0, 2; add_i s0, s0, 4; setcr s0, 2; eret
        3: setcr s0, 11; getcr s0, 2; add_i s0, s0, 4; setcr s0, 2; eret
        2:");
    assert_eq!(seen, [9, 4, 5]);
}

#[test]
fn the_timer_interrupts_when_it_has_run_down() {
    for level_triggered in [0, 2] {
        let seen = run(&format!(
            "lea s0, 1f; setcr s0, 1; move s0, {level_triggered}; setcr s0, 17
             li s1, 0xffff0240; move s0, 5000; store_32 s0, (s1); getcr s9, 6
             move s2, 2; setcr s2, 15; setcr s2, 14; move s0, 5; setcr s0, 4; 2: b 2b
             1: getcr s0, 6; sub_i s0, s0, s9; emit s0; getcr s0, 3; emit s0
             getcr s0, 16; emit s0; setcr s2, 15; getcr s0, 16; emit s0"
        ));
        assert_eq!(seen, [5000, 3, 2, level_triggered]);
    }
}

#[test]
fn counters_count_instructions_and_branches() {
    let counted = |event| {
        run(&format!(
            "move s0, {event}; move s1, 10; setcr s0, 23; getcr s2, 26
             1: load_gath v1, (v0); sub_i s1, s1, 1; bnz s1, 1b
             getcr s0, 26; sub_i s0, s0, s2; emit s0"
        ))[0]
    };
    assert_eq!([3, 4, 11, 12, 13].map(counted), [181, 181, 0, 9, 1]);
}

#[test]
fn rewritten_code_runs_after_iinvalidate() {
    let seen = run(
        "call 1f; emit s0; lea s1, 1f; load_32 s2, 8(s1); store_32 s2, (s1)
        iinvalidate s1; call 1f; emit s0; b 2f; 1: move s0, 1; ret; move s0, 2; 2:",
    );
    assert_eq!(seen, [1, 2]);
}

#[test]
fn rewritten_hot_code_runs_after_iinvalidate() {
    let words = run(
        "call 1f; emit s0; lea s1, 4f; load_32 s2, 5f - 4f(s1); store_32 s2, (s1); membar
        iinvalidate s1; call 1f; emit s0; b 2f
        1: li s3, 100000; move s0, 0; 3: sub_i s3, s3, 1; b 4f; 4: add_i s0, s0, 1; bnz s3, 3b; ret
        5: add_i s0, s0, 2; 2:",
    );
    assert_eq!(words[..2], [100_000, 200_000]);
}

#[test]
fn a_spinning_thread_lets_those_of_other_cores_run() {
    let source = format!(
        "li s9, 0x8000; getcr s0, 0; bnz s0, 2f; li s1, 0x80000001; setcr s1, 21
         1: load_32 s0, (s9); bz s0, 1b; li s1, 0xffff0048; store_32 s0, (s1); {HALT}
         2: store_32 s0, (s9); 3: b 3b"
    );
    let mut machine = boot(&assemble(&source.replace(';', "\n")), &Config::default());
    assert_eq!(finish(&mut machine).unwrap(), [31]);
}

#[test]
fn threads_that_start_together_keep_up_with_each_other() {
    // A thread that got far ahead would be woken again after it had stopped.
    let source = "move s0, -1; setcr s0, 21; move s0, 20; 1: sub_i s0, s0, 1; bnz s0, 1b
        getcr s0, 0; move s1, 1; shl s1, s1, s0; setcr s1, 20; 2: b 2b";
    let mut machine = boot(&assemble(&source.replace(';', "\n")), &Config::default());
    assert!(machine.run(&mut Vec::new(), 100_000).unwrap().halted);
}

/// Runs a program on both engines, with 4 and with 32 threads.
fn on_every_machine(source: &str) -> Vec<Result<Vec<u8>, String>> {
    let image = assemble(source);
    let mut outcomes = Vec::new();
    for cores in [1, 8] {
        let mut config = Config::default();
        config.cores = cores;
        let timed = Machine::timed(&config, || Box::<axi::TestbenchMemory>::default());
        for mut machine in [Machine::new(&config).unwrap(), timed.unwrap()] {
            machine.load(&image).unwrap();
            outcomes.push(finish(&mut machine).map_err(|error| error.to_string()));
        }
    }
    outcomes
}

const PRINT_K: &str = "li s1, 0xffff0048; move s2, 'k'; store_32 s2, (s1)";

#[test]
fn threads_that_all_wake_each_other_can_all_suspend() {
    // A loop has short blocks and straight code long ones, yet both must advance at one rate.
    for length in [0, 3, 40, 700, 5000] {
        let source = format!(
            "   li s0, {length} + 1
             1: sub_i s0, s0, 1; bnz s0, 1b
                move s5, -1; setcr s5, 21
                getcr s6, 0; bnz s6, 2f
                {PRINT_K}
             2: move s0, 0
                .rept 4 * {length}; add_i s0, s0, 1; .endr
                move s7, 1; shl s7, s7, s6; setcr s7, 20; b ."
        );
        for outcome in on_every_machine(&source) {
            assert_eq!(outcome, Ok(b"k".into()), "{length}");
        }
    }
}

#[test]
fn what_follows_a_suspend_cannot_fault() {
    for after in [
        "store_32 s0, (s3)",
        "load_32 s0, (s4)",
        "break",
        "nop; break",
        ".long -1",
    ] {
        let source = format!("{PRINT_K}; move s3, 0x401; li s4, 1 << 30; {HALT} {after}; b .");
        for outcome in on_every_machine(&source) {
            assert_eq!(outcome, Ok(b"k".into()), "{after}");
        }
    }
}

#[test]
fn a_thread_that_is_resumed_meets_the_fault_after_its_suspend() {
    let source = "getcr s0, 0; move s1, 2; bz s0, 1f
            setcr s1, 20; break
         1: setcr s1, 21; move s0, 200
         2: sub_i s0, s0, 1; bnz s0, 2b
            setcr s1, 21; b .";
    for outcome in on_every_machine(source) {
        let error = outcome.unwrap_err();
        assert_eq!(error, "thread 1 stopped at pc 0x00000010: breakpoint");
    }
}

#[test]
fn endless_programs_return_at_the_limit() {
    for source in ["1: b 1b", "lea s0, 1f\n setcr s0, 1\n 1: break"] {
        let mut machine = boot(&assemble(source), &Config::default());
        assert!(!machine.run(&mut Vec::new(), 10_000).unwrap().halted);
    }
}

#[test]
fn errors_name_their_cause() {
    let mut machine = boot(&assemble("nop\n store_16 s0, 1(s0)"), &Config::default());
    assert_eq!(
        finish(&mut machine).unwrap_err().to_string(),
        "thread 0 stopped at pc 0x00000004: store to a misaligned address (0x00000001)"
    );
    assert!(machine.read_memory(Machine::MEMORY_BYTES - 1, 2).is_err());
    assert!(machine.write_memory(u32::MAX, &[0; 2]).is_err());
    let mut config = Config::default();
    config.threads = 0;
    let error = Machine::new(&config).unwrap_err();
    assert_eq!(
        error.to_string(),
        "a Nyuzi has from 1 to 16 threads per core, not 0"
    );
}
