//! Pictures and arrays as images.

use crate::Folder;

/// Each element of `to` is that of `from` at a quarter of an element further right.
const SHIFT: &str = r#"module &m:1:0:$full:$large:$default; extension "IMAGE";
kernel &shift(kernarg_woimg %to, kernarg_roimg %from, kernarg_samp %sampler) {
    ld_kernarg_woimg $d0, [%to]; ld_kernarg_roimg $d1, [%from]; ld_kernarg_samp $d2, [%sampler];
    workitemabsid_u32 $s0, 0; workitemabsid_u32 $s1, 1; cvt_f32_u32 $s2, $s0; cvt_f32_u32 $s3, $s1;
    add_f32 $s2, $s2, 0.75f; add_f32 $s3, $s3, 0.5f;
    rdimage_v4_2d_f32_roimg_f32 ($s4, $s5, $s6, $s7), $d1, $d2, ($s2, $s3);
    stimage_v4_2d_f32_woimg_u32 ($s4, $s5, $s6, $s7), $d0, ($s0, $s1);
    ret;
};"#;

const RUN: &str = "run shift.hsail --grid 2,1";

fn folder() -> Folder {
    let picture = b"P6 2 1 255\n\x00\x10\xff\x40\x20\xff";
    Folder::new()
        .with("shift.hsail", SHIFT)
        .with("in.ppm", picture)
}

#[test]
fn a_picture_goes_through_a_sampler_into_a_picture() {
    let folder = folder();
    let read = "--arg picture:in.ppm --arg sampler:linear";
    folder.run(&format!("{RUN} --arg zeros:u8 {read} --out to=out.png"));
    let printed = folder.run(&format!(
        "{RUN} --arg zeros:u8 --arg out.png --arg sampler: --print to"
    ));
    assert_eq!(printed, "16 20 255 255\n64 32 255 255\n");
}

#[test]
fn infinite_values_blend() {
    for (row, expected) in [("inf,inf", "inf inf\n"), ("inf,1", "inf 1.0\n")] {
        let folder = folder().with("in.csv", format!("{row}\n{row}\n"));
        let read = "--arg f32:text:in.csv --arg sampler:linear --print to";
        assert_eq!(
            folder.run(&format!("{RUN} --arg zeros:f32:1x2 {read}")),
            expected
        );
    }
}

#[test]
fn an_image_without_a_shape_has_one_row_on_a_grid_of_one_dimension() {
    let line =
        "run shift.hsail --grid 2 --arg zeros:u8 --arg picture:in.ppm --arg sampler: --print to";
    assert_eq!(folder().run(line), "0 16 255 255\n64 32 255 255\n");
}

#[test]
fn a_format_may_be_named() {
    let read = "--arg image:bgra:picture:in.ppm --arg sampler:nearest,clamp_to_border --print to";
    for (to, expected) in [
        ("image:rg:zeros:u8", "255 16\n255 32\n"),
        ("image:unorm_short_565:zeros:u16", "63616\n63752\n"),
        ("zeros:f32:1x2", "1.0 1.0\n"),
    ] {
        assert_eq!(folder().run(&format!("{RUN} --arg {to} {read}")), expected);
    }
}

#[test]
fn a_test_takes_images_and_samplers() {
    let case = r#"version = 1
        [[case]]
        name = "shifts"
        grid = [2, 1]
        args = { to = "image:r:zeros:u8", from = "image:2d:picture:in.ppm", sampler = "sampler:linear" }
        expect.to = [16, 64]"#;
    let folder = folder().with("shift.test.toml", case);
    folder.run(&format!("test {}", folder.path("").display()));
}

#[test]
fn what_makes_no_image_is_explained() {
    for (from, sampler, status, cause) in [
        (
            "zeros:u8:9",
            "sampler:",
            1,
            "needs an array of 2 dimensions",
        ),
        ("zeros:f64", "sampler:", 1, "no image holds f64"),
        ("zeros:u8:1x2x5", "sampler:", 1, "has 4 bytes"),
        (
            "image:float:zeros:u32",
            "sampler:",
            1,
            "cannot be made of u32",
        ),
        (
            "image:bgra:zeros:f32",
            "sampler:",
            1,
            "bgra float is not supported",
        ),
        (
            "image:3d:zeros:u8:1x1x1x4",
            "sampler:",
            1,
            "another geometry",
        ),
        (
            "image:rgab:zeros:u8",
            "sampler:",
            2,
            "`rgab` is no geometry",
        ),
        (
            "zeros:u8",
            "sampler:repeat",
            2,
            "needs normalized coordinates",
        ),
        (
            "zeros:u8",
            "sampler:linear,nearest",
            2,
            "exclude each other",
        ),
        ("zeros:u8", "image:r:zeros:u8", 1, "it takes no image"),
        ("sampler:", "sampler:", 1, "was given a sampler"),
    ] {
        let line = format!("{RUN} --arg zeros:u8 --arg {from} --arg {sampler}");
        let (_, errors) = folder().output(&line, status);
        assert!(errors.contains(cause), "{line}\n{errors}");
    }
}

#[test]
fn the_checks_find_accesses_outside_an_image() {
    let run = |to: &str, sampler: &str, status| {
        let line = format!("{RUN} --check --arg {to} --arg picture:in.ppm --arg sampler:{sampler}");
        folder().output(&line, status).1
    };
    assert_eq!(run("zeros:u8", "linear", 0), "");
    assert_eq!(run("zeros:u8", "nearest,undefined", 0), "");
    let read = run("zeros:u8", "linear,undefined", 1);
    assert!(
        read.contains("line 6") && read.contains("(1, 0, 0) reads an image at x = 2,"),
        "{read}"
    );
    let write = run("zeros:u8:1x1x4", "nearest", 1);
    assert!(
        write.contains("line 7") && write.contains("writes an image at x = 1, outside 0 to 0"),
        "{write}"
    );
}

#[test]
fn the_checks_find_a_race_for_an_element() {
    let folder = folder().with(
        "shift.hsail",
        SHIFT.replace("$d0, ($s0, $s1)", "$d0, (0, $s1)"),
    );
    let (_, errors) = folder.output(
        &format!("{RUN} --check --arg zeros:u16 --arg zeros:u8 --arg sampler:"),
        1,
    );
    assert!(
        errors.contains("data race") && errors.contains("writes 8 bytes at offset 0"),
        "{errors}"
    );
}
