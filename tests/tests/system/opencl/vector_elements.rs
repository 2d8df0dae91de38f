//! Work-items that set different elements of one vector lose nothing, and do not race.

use hsa_runtime::{Grid, args};

use super::{compile, start_with_checks};
use crate::common::{dispatch, start};

const TYPES: [&str; 7] = ["uchar", "short", "half", "int", "float", "ulong", "double"];
const WIDTHS: [usize; 5] = [2, 3, 4, 8, 16];
const SPACES: [&str; 4] = ["global", "local", "volatile global", "private"];

/// The ways in which work-item `i` makes element `i` of `*v`, which is 0, into `i + 1`.
fn assignments(vector: &str, width: usize, is_shared: bool) -> [String; 6] {
    let each = |statement: fn(usize) -> String| {
        String::from_iter(
            (0..width).map(|at| format!("if (i == {at}) {{ {} }} else ", statement(at))),
        ) + ";"
    };
    let all = Vec::from_iter((1..=width).map(|it| it.to_string())).join(", ");
    // Of a private vector, only the work-item's own element is 0.
    let operator = if is_shared { "+=" } else { "=" };
    [
        each(|at| format!("v->s{at:x} = i + 1;")),
        each(|at| format!("v->s{at:x} += i; v->s{at:x}++;")),
        each(|at| format!("(*v)[{at}] -= -i; ++(*v)[{at}];")),
        "(*v)[i] = i + 1;".into(),
        "(*v)[(uchar)i] += i + 2; (*v)[i]--;".into(),
        format!(
            "{vector} all = ({vector})({all});
            if (i < 2 || !{is_shared}) {{ if (i & 1) v->odd = all.odd; else v->even {operator} all.even; }}"
        ),
    ]
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn each_work_item_sets_its_own_element() {
    // The numbers of types and widths have no common factor, so every pair comes up.
    let mut kernels = Vec::new();
    for number in 0..48 {
        let width = WIDTHS[number % WIDTHS.len()];
        let vector = format!("{}{width}", TYPES[number % TYPES.len()]);
        let space = SPACES[number / 6 % SPACES.len()];
        let assignment = &assignments(&vector, width, space != "private")[number % 6];
        let variable = match space {
            "local" | "private" => format!("{space} {vector} own; {space} {vector} *v = &own;"),
            _ => format!("{space} {vector} *v = shared;"),
        };
        let source = format!(
            "kernel void k{number}(global int *out, global {vector} *shared) {{
                int i = get_local_id(0);
                {variable}
                (*v)[i] = 0;
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                {assignment}
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                out[i] = (*v)[i];
            }}\n"
        );
        kernels.push((width as u32, source));
    }
    let mut file = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n".to_owned();
    file.extend(kernels.iter().map(|(_, source)| source.as_str()));

    for runtime in [start("default"), start_with_checks()] {
        let executable = compile(&runtime, &file);
        for (kernel, (width, source)) in executable.kernels().iter().zip(&kernels) {
            let out = runtime.buffer::<u32>(*width as usize).unwrap();
            let shared = runtime.buffer::<u64>(16).unwrap();
            let grid = Grid::new([*width]).with_group([*width]);
            dispatch(&runtime, kernel, grid, &args![&out, &shared]);
            assert_eq!(out.to_vec(), Vec::from_iter(1..=*width), "{source}");
            assert!(runtime.findings().is_empty(), "{source}");
        }
    }
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn narrow_elements_that_fill_a_word_are_stored_together() {
    let source = "kernel void k(global uchar8 *p, int n) {
        int i = get_global_id(0);
        p[i].s3 = n; p[i].s01 = (uchar2)(i, i + n); p[i].s2 = 7; p[i].s56 = (uchar2)(n, 9);
    }";
    let module = opencl::Compiler::new()
        .compile("k.cl", source.as_bytes())
        .unwrap();
    let text = module.to_string();
    assert_eq!(text.matches("st_global").count(), 3, "{text}");

    let runtime = start("default");
    let executable = runtime.agent().compile("k.brig", module.to_brig()).unwrap();
    let bytes = runtime.buffer_from(&[255_u8; 16]).unwrap();
    dispatch(&runtime, &executable.kernels()[0], 2, &args![&bytes, 4]);
    let expected = [[0, 4, 7, 4, 255, 4, 9, 255], [1, 5, 7, 4, 255, 4, 9, 255]];
    assert_eq!(bytes.to_vec(), expected.concat());
}
