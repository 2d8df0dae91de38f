//! `export`, and what else a stock Nyuzi's user needs.

use serde_json::{Value, json};

use crate::Folder;

const VEC_ADD: &str = include_str!("../../../workloads/kernels/vec_add.hsail");

const CALL: &str =
    "k.hsail -p testbench-2 --grid 1000 --arg a.bin --arg random:u32 --arg zeros:u32";

fn with_kernel() -> Folder {
    Folder::new()
        .with("k.hsail", VEC_ADD)
        .with("a.bin", [7; 4000])
}

fn dump(name: &str, buffer: &Value) -> String {
    format!("--dump {name},{},{}", buffer["address"], buffer["bytes"])
}

#[test]
fn an_image_of_either_format_gives_the_results_of_run() {
    let folder = with_kernel();
    folder.run(&format!("run {CALL} --out sum=expected.bin"));
    folder.run("finalize k.hsail -p testbench-2 -o k.hsaco");
    for (source, image) in [("k.hsail", "k.hex"), ("k.hsaco", "k.elf")] {
        let report = folder.json(&format!(
            "export {} -o {image}",
            CALL.replace("k.hsail", source)
        ));
        let names = report["buffers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["name"]);
        assert!(names.eq(["%a", "%b", "%sum"]));
        let sum = dump("sum.bin", &report["buffers"][2]);
        let cycles = format!("--dump cycles.bin,{},4", report["cycles_address"]);
        let run = folder.json(&format!(
            "exec {image} -p testbench-2 --mode timed {sum} {cycles}"
        ));
        assert_eq!(folder.read("sum.bin"), folder.read("expected.bin"));
        let counted = u32::from_le_bytes(folder.read("cycles.bin").try_into().unwrap());
        assert!((1000..run["timing"]["cycles"].as_u64().unwrap()).contains(&counted.into()));
    }
    assert!(!folder.read("k.hex").contains(&b'@'));
    assert!(folder.run("disasm k.elf").contains("vec_add.aligned:"));
}

#[test]
fn no_input_is_replaced_and_a_refusal_leaves_no_file() {
    let folder = with_kernel();
    folder.refuses(&format!("export {CALL} -o a.bin"), 1, "a.bin");
    folder.refuses(&format!("export {CALL} -o k.hsail"), 1, "k.hsail");
    folder.refuses(
        &format!("export {CALL} --set fpu=ieee -o k.hex"),
        1,
        "fpu=ieee",
    );
    assert_eq!(folder.read("a.bin"), [7; 4000]);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn images_and_constants_go_along() {
    let source = "constant float weights[2] = {0.25f, 0.75f};
        kernel void k(read_only image2d_t unused, read_only image2d_t in, sampler_t how, global float4 *out) {
            int i = get_global_id(0);
            out[i] = weights[i & 1] * read_imagef(in, how, (float2)(i / 40.0f, 0.3f));
        }";
    let folder = Folder::new().with("k.cl", source);
    let call = "k.cl -p testbench-1 --grid 40 --arg zeros:u8:2x2x4 --arg random:u8:9x7x4 \
                --arg sampler:normalized,linear,repeat --arg zeros:f32:160";
    folder.run(&format!("run {call} --out out=expected.bin"));
    let out = dump(
        "out.bin",
        &folder.json(&format!("export {call} -o k.hex"))["buffers"][2],
    );
    folder.run(&format!("exec k.hex -p testbench-1 {out}"));
    assert_eq!(folder.read("out.bin"), folder.read("expected.bin"));
    assert_ne!(folder.read("out.bin"), [0; 640]);
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn few_groups_with_many_barriers_and_partial_groups_cost_little_more_than_under_the_controller() {
    let source = "kernel void sums(global uint *out) {
            local uint tile[256];
            int id = get_local_id(0);
            tile[id] = out[get_global_id(0)];
            for (int round = 0; round < 10; round++)
                for (int step = 128; step; step /= 2) {
                    barrier(CLK_LOCAL_MEM_FENCE);
                    if (id < step) tile[id] += tile[id + step];
                }
            out[get_global_id(0)] = tile[id];
        }
        kernel void count(global uint *out) {
            out[get_global_id(1) * get_global_size(0) + get_global_id(0)] += 1;
        }";
    let folder = Folder::new().with("k.cl", source);
    for call in [
        "-k sums -g 512 -p testbench-4",
        "-k count -g 250,64 -p testbench-1",
    ] {
        let (_, platform) = call.split_once("-p ").unwrap();
        let call = format!("k.cl {call} --arg random:u32");
        let run = folder.json(&format!("run {call} --mode timed"));
        let address = folder.json(&format!("export {call} -o k.hex"))["cycles_address"].take();
        folder.json(&format!(
            "exec k.hex -p {platform} --mode timed -d cycles,{address},4"
        ));
        let exported = u32::from_le_bytes(folder.read("cycles").try_into().unwrap());
        // This includes its fences.
        let controlled = run["timing"]["cycles"].as_f64().unwrap();
        assert!(
            f64::from(exported) < 1.15 * controlled,
            "{call}: {exported}, {run}"
        );
    }
}

#[test]
fn info_tells_what_upstream_can_build() {
    let folder = Folder::new();
    let upstream = folder.json("info -p testbench-2")["upstream"].take();
    assert_eq!(upstream["cannot_build"], json!([]));
    for (name, value) in [("NUM_CORES", 2), ("L1D_SETS", 16), ("L2_SETS", 32)] {
        assert_eq!(upstream["configuration"][name], value);
    }
    let text = folder.run("info --set units=fma --set outstanding=2");
    let (_, lacking) = text.split_once("Upstream cannot build").unwrap();
    for setting in ["fpu=ieee", "units=fma", "outstanding=2", "io_bus=pipelined"] {
        assert!(lacking.contains(setting), "{text}");
    }
}

#[test]
fn custom_instructions_exist_only_where_the_platform_has_them() {
    // 3 * 2 + 3 is 9, whose root over 2 is 1.5.
    let source = "li s1, 0x40400000; li s2, 0x40000000; move v1, s1; move v2, s1; move s3, 1
                  fma_mask v2, s3, v1, s2; getlane s4, v2, 0; sqrt s4, s4; div s4, s4, s2
                  store_32 s4, 4096(s0); store_v v2, 4160(s0); move s1, -1; setcr s1, 20";
    let folder = Folder::new().with("k.s", source);
    folder.refuses("asm k.s -o k.hex", 1, "unknown instruction `fma_mask`");
    let units = "--set units=fma+div+sqrt";
    folder.run(&format!("asm k.s -o k.hex {units}"));
    let results = |options: &str| {
        folder.json(&format!("exec k.hex --dump out.bin,4096,72 {options}"));
        let bytes = folder.read("out.bin");
        [0, 16, 17].map(|word| f32::from_le_bytes(bytes.as_chunks().0[word]))
    };
    assert_eq!(results(units), [1.5, 9.0, 3.0]);
    assert_eq!(results(&format!("{units} --mode timed")), [1.5, 9.0, 3.0]);
    // A stock core subtracts.
    assert_eq!(results("")[1], 1.0);
    assert!(
        folder
            .run(&format!("disasm k.hex {units}"))
            .contains("sqrt s4, s4  ")
    );
    assert!(!folder.run("disasm k.hex").contains("sqrt"));
}
