//! Windows onto the program's own memory.
#![allow(unsafe_code)]

use super::*;

#[test]
fn a_miss_opens_a_window_that_closes_when_unused() {
    static WORD: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(5);
    let host = WORD.as_ptr().expose_provenance() as u64;
    assert_eq!(Smmu::new().lookup(host), None);
    for smmu in sharing() {
        let lease = smmu.begin_command().unwrap();
        assert_eq!((smmu.lookup(8), smmu.lookup(u64::MAX)), (None, None));
        let device = smmu.lookup(host).unwrap().device;
        assert_eq!(u64::from(device) % 4096, host % 4096);
        let run_others = || (0..8).for_each(|_| smmu.end_command(smmu.begin_command().unwrap()));
        run_others();
        assert_eq!(smmu.view().load_word(device), Some(5));
        smmu.end_command(lease);
        run_others();
        assert_eq!(smmu.view().load_word(device), None);
    }
}

#[test]
fn a_held_window_loses_the_pages_that_the_program_protects() {
    for smmu in sharing() {
        let memory = memmap2::MmapMut::map_anon(4096).unwrap();
        let host = memory.as_ptr().expose_provenance() as u64;
        let _running = smmu.begin_command();
        let old = smmu.lookup(host).unwrap().device;
        assert!(smmu.view().word(old).is_some());
        let _memory = memory.make_read_only().unwrap();
        let _next = smmu.begin_command();
        assert_eq!(smmu.lookup(host).unwrap().device, old);
        assert_eq!(smmu.view().load_word(old), Some(0));
        assert!(smmu.view().word(old).is_none());
    }
}

#[test]
fn a_window_spans_pages_of_different_permissions() {
    for smmu in sharing() {
        let memory = memmap2::MmapMut::map_anon(3 * 4096).unwrap();
        let middle = memory[4096..].as_ptr();
        // SAFETY: the page is this test's own, and nothing writes to it.
        let status = unsafe { libc::mprotect(middle.cast_mut().cast(), 4096, libc::PROT_READ) };
        assert_eq!(status, 0);
        let _running = smmu.begin_command();
        let host = middle.expose_provenance() as u64;
        let device = smmu.lookup(host).unwrap().device;
        assert_eq!(smmu.lookup(host - 4).unwrap().device, device - 4);
        let is_writable =
            [device - 4, device, device + 4096].map(|at| smmu.view().word(at).is_some());
        assert_eq!(is_writable, [true, false, true]);
    }
}

#[test]
fn no_other_object_ends_where_an_allocation_begins() {
    for smmu in sharing() {
        let memory = smmu.allocate(4, DATA).unwrap();
        let _running = smmu.begin_command();
        assert_eq!(smmu.lookup(memory.host_address() - 1), None);
        assert!(!smmu.could_borrow(memory.host_address() - 1));
        assert!(smmu.could_borrow(std::ptr::from_ref(&memory).addr() as u64));
    }
}

#[test]
fn a_freed_allocation_is_not_taken_for_the_programs_memory() {
    for smmu in sharing() {
        let memory = smmu.allocate(4, DATA).unwrap();
        let host = memory.host_address();
        let _running = smmu.begin_command();
        let _view = smmu.view();
        drop(memory);
        assert_eq!(smmu.lookup(host), None);
    }
}

#[test]
fn a_command_may_claim_the_address_space_only_while_it_runs_alone() {
    let [smmu, _] = sharing();
    let first = smmu.begin_command().unwrap();
    let second = smmu.begin_command().unwrap();
    let pins = Pins::new(&smmu);
    assert!(!pins.claim(&[], 0) && !smmu.is_claimed());
    smmu.end_command(second);
    assert!(!pins.claim(&[], 1 << 32) && !smmu.is_claimed());
    assert!(pins.claim(&[], 0) && smmu.is_claimed());
    smmu.end_command(first);
    assert!(!smmu.is_claimed());
}
