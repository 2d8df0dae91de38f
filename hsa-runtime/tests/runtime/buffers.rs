//! Buffers by themselves.

use crate::support::*;

#[test]
fn elements_are_copied_in_and_out() {
    let mut buffer = start(&[]).buffer::<u16>(5000).unwrap();
    assert_eq!(buffer.to_vec(), [0; 5000]);
    buffer.fill(0x0102);
    buffer.write(4998, &[7]);
    assert_eq!(
        [4997, 4998, 4999].map(|index| buffer.get(index).unwrap()),
        [0x0102, 7, 0x0102]
    );
    assert_eq!(buffer.get(5000), None);
    assert_eq!(buffer.cast::<[u8; 3]>().get(0), Some([2, 1, 2]));
}

#[test]
fn a_buffer_may_be_empty_but_not_huge() {
    let runtime = start(&[]);
    let mut empty = runtime.buffer::<u32>(0).unwrap();
    empty.fill(1);
    assert!(empty.to_vec().is_empty());
    for length in [1 << 30, usize::MAX] {
        assert_refused(runtime.buffer::<u32>(length), "4 GiB address space");
    }
}

#[test]
#[should_panic(expected = "2 elements at index 3 do not fit a buffer of 4")]
fn writing_past_the_end_panics() {
    start(&[]).buffer::<u8>(4).unwrap().write(3, &[1, 2]);
}
