use super::*;

const DATA: Permissions = Permissions::READ_WRITE;

#[test]
fn host_and_device_see_the_same_bytes() {
    let smmu = Smmu::new();
    let memory = smmu.allocate(10_000, DATA).unwrap();
    let mut model = vec![0; 10_000];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..200 {
        let offset = random.usize(..model.len());
        let end = random.usize(offset..=model.len());
        random.fill(&mut model[offset..end]);
        let mut seen = vec![0; model.len()];
        let address = memory.device_address();
        if round % 2 == 0 {
            memory.write(offset, &model[offset..end]);
            smmu.view().read(address, &mut seen).unwrap();
        } else {
            let address = address + offset as u32;
            smmu.view().write(address, &model[offset..end]).unwrap();
            memory.read(0, &mut seen);
        }
        assert_eq!(seen, model);
    }
}

#[test]
fn null_guards_io_and_forbidden_accesses_fault() {
    let smmu = Smmu::new();
    let code = smmu.allocate(1, Permissions::READ_EXECUTE).unwrap();
    let _neighbour = smmu.allocate(1, DATA).unwrap();
    let (view, start) = (smmu.view(), code.device_address());
    for address in [0, start - 1, start + PAGE_BYTES, IO_BASE, u32::MAX] {
        assert_eq!(view.read(address, &mut [0]), Err(BusError { address }));
    }
    assert!(view.translate(start, Permissions::EXECUTE).is_some());
    assert!(view.write(start, &[1]).is_err());
    assert!(view.word(start).is_none());
    assert_eq!(smmu.lookup(code.host_address() + 4096), None);
    let found = smmu.lookup(code.host_address() + 5).unwrap();
    assert_eq!((found.device, found.window.bytes), (start + 5, PAGE_BYTES));
}

#[test]
fn freed_memory_outlives_the_views_that_could_reach_it() {
    let smmu = Smmu::new();
    let memory = smmu.allocate(4, DATA).unwrap();
    let address = memory.device_address();
    let view = smmu.view();
    let word = view.word(address).unwrap();
    drop(memory);
    let _later_view = smmu.view();
    word.store(7, Ordering::Relaxed);
    assert!(view.word(address).is_none());
    let other = smmu.allocate(4, DATA).unwrap();
    assert_ne!(other.device_address(), address);
    drop(view);
    assert_eq!(smmu.allocate(4, DATA).unwrap().device_address(), address);
}

#[test]
fn windows_never_overlap_and_their_ranges_merge_again() {
    let smmu = Smmu::new();
    let mut random = fastrand::Rng::with_seed(2);
    let mut live: Vec<Allocation> = Vec::new();
    for _ in 0..500 {
        if live.len() > 20 {
            live.swap_remove(random.usize(..live.len()));
        }
        live.push(smmu.allocate(random.usize(..1 << 20), DATA).unwrap());
        live.sort_by_key(Allocation::device_address);
        for pair in live.windows(2) {
            let end = pair[0].device_address() + pair[0].bytes() as u32;
            assert!(end + GUARD_BYTES <= pair[1].device_address());
        }
    }
    drop(live);
    let everything = smmu.state.lock().free.take(IO_BASE - FIRST_WINDOW);
    assert_eq!(everything, Some(FIRST_WINDOW));
    for bytes in [1, usize::MAX] {
        let result = smmu.allocate(bytes, DATA);
        assert!(matches!(result, Err(MapError::AddressSpace(_))));
    }
}

#[test]
fn only_unmapping_code_changes_the_generation() {
    let smmu = Smmu::new();
    drop(smmu.allocate(4, DATA));
    assert_eq!(smmu.code_generation(), 0);
    drop(smmu.allocate(4, Permissions::READ_EXECUTE));
    assert_eq!(smmu.code_generation(), 1);
}

#[test]
fn bare_metal_memory_begins_at_zero() {
    let memory = Smmu::bare_metal(1 << 24).unwrap();
    memory.smmu().view().write(0, &[9]).unwrap();
    let mut byte = [0];
    memory.read(0, &mut byte);
    assert_eq!(byte, [9]);
}

/// An address space that shares the process, for each way of reading the process's map.
#[allow(unsafe_code)]
fn sharing() -> [Arc<Smmu>; 2] {
    [true, false].map(|may_query| {
        let smmu = Smmu::new();
        // SAFETY: the tests touch only memory of their own, while it is mapped.
        unsafe { smmu.share_process() }.unwrap();
        smmu.state.lock().process.as_mut().unwrap().map.has_queries &= may_query;
        smmu
    })
}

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
        let new = smmu.lookup(host).unwrap();
        assert_eq!(smmu.view().load_word(new.device), Some(0));
        assert!(smmu.view().word(new.device).is_none());
        assert_ne!(new.device, old);
        assert!(smmu.view().word(old).is_none());
    }
}

#[test]
#[allow(unsafe_code)]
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
        let (memory, _running) = (smmu.allocate(4, DATA).unwrap(), smmu.begin_command());
        assert_eq!(smmu.lookup(memory.host_address() - 1), None);
        assert!(!smmu.could_borrow(memory.host_address() - 1));
        assert!(smmu.could_borrow(std::ptr::from_ref(&memory).addr() as u64));
    }
}
