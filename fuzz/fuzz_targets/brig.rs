//! BRIG is refused, or else is a module that prints and survives being written again.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match hsail::read_brig(bytes) {
    Ok(module) => {
        let again = hsail::read_brig(&module.to_brig()).expect("what is written can be read");
        assert_eq!(again.to_string(), module.to_string());
    }
    Err(error) => assert!(!error.to_string().is_empty()),
});
