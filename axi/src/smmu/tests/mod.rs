mod model;
mod process;

use super::window::GUARD_BYTES;
use super::*;

const DATA: Permissions = Permissions::READ_WRITE;

#[test]
fn host_and_device_see_the_same_bytes() {
    let smmu = Smmu::new();
    let memory = smmu.allocate(10_000, DATA).unwrap();
    let mut model = vec![0; 10_000];
    let mut random = fastrand::Rng::with_seed(1);
    for iteration in 0..200 {
        let offset = random.usize(..model.len());
        let end = random.usize(offset..=model.len());
        random.fill(&mut model[offset..end]);
        let mut seen = vec![0; model.len()];
        let address = memory.device_address();
        if iteration % 2 == 0 {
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
    let view = smmu.view();
    let start = code.device_address();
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
