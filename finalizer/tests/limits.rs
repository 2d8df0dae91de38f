//! Kernels beyond a limit are refused with its size, and those just within it are not.

use finalizer::{Options, finalize};

fn finalize_body(body: &str) -> Result<(), String> {
    let text = format!(
        "module &m:1:0:$full:$small:$default;
        prog kernel &k() {{ {body} ret; }};"
    );
    let module = hsail::parse("k.hsail", text.as_bytes()).unwrap();
    let result = finalize(&[module], &Options::default());
    result.map(drop).map_err(|error| error.to_string())
}

/// `open` for each level on the way in, and `close` on the way out. `#` stands for the level.
fn nest(depth: usize, open: &str, close: &str) -> String {
    let fill = |text: &str, level: usize| text.replace('#', &level.to_string());
    let opening = (0..depth).map(|level| fill(open, level));
    opening
        .chain((0..depth).rev().map(|level| fill(close, level)))
        .collect()
}

#[track_caller]
fn assert_limit(body: impl Fn(usize) -> String, limit: usize) {
    assert_eq!(finalize_body(&body(limit)), Ok(()));
    let message = finalize_body(&body(limit + 1)).unwrap_err();
    assert!(
        message.contains("&k") && message.contains(&limit.to_string()),
        "{message}"
    );
}

#[test]
fn loops_nest_200_deep() {
    let close = "ld_global_align(4)_u32 $s1, [#00]; cvt_b1_u32 $c0, $s1; cbr_b1 $c0, @l#;";
    assert_limit(|depth| nest(depth, "@l#: st_global_u8 0, [#];", close), 200);
}

#[test]
fn divergent_branches_nest_1000_deep() {
    let open = "workitemabsid_u32 $s0, 0; cmp_eq_b1_u32 $c0, $s0, #; cbr_b1 $c0, @l#; st_global_u8 0, [0];";
    assert_limit(|depth| nest(depth, open, "@l#: st_global_u8 0, [#];"), 1000);
}

#[test]
fn segments_have_a_greatest_size() {
    assert_limit(|bytes| format!("group_u8 %x[{bytes}];"), 1 << 20);
    assert_limit(|bytes| format!("private_u8 %x[{bytes}];"), 1 << 18);
}
