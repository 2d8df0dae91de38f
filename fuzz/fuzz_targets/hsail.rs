//! Text is refused with the file's name, or else is a module that survives printing and writing.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| match hsail::parse("fuzzed", text) {
    Ok(module) => {
        let printed = module.to_string();
        let read = hsail::read_brig(&module.to_brig()).expect("what is written can be read");
        assert_eq!(read.to_string(), printed);
        hsail::parse("printed", printed.as_bytes()).expect("what is printed can be parsed");
    }
    Err(error) => assert!(error.to_string().contains("fuzzed")),
});
