//! Scripts for the debugger.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::Folder;

const HSAIL: &str = "module &m:1:0:$full:$large:$default;
function &double(arg_u32 %result)(arg_u32 %x) {
    ld_arg_u32 $s0, [%x];
    add_u32 $s0, $s0, $s0;
    st_arg_u32 $s0, [%result];
    ret;
};
prog kernel &k(kernarg_u64 %out) {
    group_u32 %tile[32];
    workitemabsid_u32 $s0, 0;
    cvt_f32_u32 $s3, $s0;
    cmp_lt_b1_u32 $c0, $s0, 2;
    cbr_b1 $c0, @meet;
    { arg_u32 %r; arg_u32 %a; st_arg_u32 $s0, [%a]; call &double(%r)(%a); ld_arg_u32 $s1, [%r]; }
@meet: shl_u32 $s2, $s0, 2;
    st_group_u32 $s0, [%tile][$s2];
    barrier;
    ld_kernarg_u64 $d0, [%out];
    cvt_u64_u32 $d1, $s2;
    add_u64 $d0, $d0, $d1;
    st_global_u32 $s0, [$d0];
    ret;
};";

const OPENCL: &str = "typedef struct { int items[3]; float weight; } Bag;
constant int table[2] = {7, 9};
int twice(int v) {
    int r = 2 * v;
    return r;
}
kernel void k(global int *out) {
    local float4 tile[32];
    int i = get_global_id(0);
    Bag bag = {{1, 2, i}, 0.5f}, *p = &bag;
    tile[i] = (float4)(i, 1.5f, 2, 3);
    int x;
    if (i & 1)
        x = twice(i);
    else
        x = table[1];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 2; j++) {
        int i = 100;
        x += i;
    }
    out[i] = x + tile[31 - i].x;
}";

impl Folder {
    /// Runs a command under the debugger. A line of `session` that begins with `> ` is typed, and the
    /// others must come in the answers, in their order.
    #[track_caller]
    pub(crate) fn debug(&self, line: &str, session: &str, status: i32) {
        let lines = session
            .lines()
            .map(str::trim_start)
            .filter(|it| !it.is_empty());
        let script = Vec::from_iter(lines.clone().filter_map(|it| it.strip_prefix("> ")));
        std::fs::write(self.path("script"), script.join("\r\n")).unwrap();
        let mut command = self.command(&format!("{line} --debug"));
        let output = command
            .stdin(File::open(self.path("script")).unwrap())
            .output()
            .unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        let mut rest = printed.as_str();
        for expected in lines.filter(|it| !it.starts_with("> ")) {
            let found = rest.split_once(expected);
            rest = found
                .unwrap_or_else(|| panic!("`{expected}` is missing in:\n{printed}"))
                .1;
        }
        assert_eq!(
            output.status.code(),
            Some(status),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

fn debug_hsail(buffer: u32, options: &str, session: &str, status: i32) {
    let line = format!("run k.hsail --grid 32 --group 32 --arg zeros:u32:{buffer} {options}");
    Folder::new()
        .with("k.hsail", HSAIL)
        .debug(&line, session, status);
}

fn debug_opencl(session: &str) {
    let line = "run k.cl --grid 32 --group 32 --arg zeros:s32:32 --print out";
    Folder::new().with("k.cl", OPENCL).debug(line, session, 0);
}

#[test]
fn hsail_has_registers_calls_and_divergent_lanes() {
    let session = "
        Work-item (0, 0, 0), in k at line 10
        > print $s0
        Nothing has written `$s0` yet.
        > break 14 if item 3
        > continue
        Breakpoint 1
        Work-item (3, 0, 0), in k at line 14
        > print $s0 + 1
        $s0 + 1 = 4
        > lanes $s3 / 2
        (1, 0, 0)  $s3 / 2 = 0.5  (inactive)
        (2, 0, 0)  $s3 / 2 = 1
        > step
        in double at line 3
        > next
        > next
        > print $s0
        $s0 = 6
        > backtrace
        #0  double at line 5
        #1  k at line 14
        > finish
        in k at line 14
        > print $s0
        $s0 = 3
        > watch $s2
        > continue
        Watchpoint 2: $s2 = 12, and was <uninitialized>
        > list
        15\t@meet: shl_u32 $s2, $s0, 2;
        > continue
        0 1 2 3 4";
    debug_hsail(32, "--print out", session, 0);
}

#[test]
fn a_work_item_steps_across_a_barrier() {
    let session = "
        > break 17
        > continue
        > next
        Work-item (0, 0, 0), in k at line 18
        > print %tile[31]
        %tile[31] = 31
        > info wavefronts
        * wavefront of (0, 0, 0): in k at line 18, 16 of 16 lanes active
        wavefront of (16, 0, 0): in k at line
        > item 20
        Work-item (20, 0, 0)
        > print/x $s2
        $s2 = 0x50
        > watch ((global uint *)%out)[21]
        > continue
        [21] = 21, and was 0
        Work-item (21, 0, 0), in k at line 21
        > quit";
    debug_hsail(32, "", session, 0);
}

#[test]
fn a_mistyped_command_gets_a_message_and_the_debugger_goes_on() {
    let session = "
        > jump
        `jump` is no command
        > print nothing
        There is no variable `nothing` here
        > print 1 +
        The expression is not complete.
        > print 1 / 0
        That divides by zero.
        > print *(global int *)8
        There is no memory at 0x8.
        > item 32
        There is no work-item (32, 0, 0) in a grid of 32 x 1 x 1.
        > item 1,2,3,4
        A work-item is X, X,Y or X,Y,Z.
        > break 3 if x > 1
        A condition is `if item X[,Y,Z]`.
        > break 99
        this program has no such code
        > finish
        The kernel is the outermost frame
        > print (1 << 4) - -2 * 1.5f
        = 19
        > print 0xffffffff + 1
        = 0
        > watch $
        Nothing has written `$` yet.";
    debug_hsail(32, "", session, 0);
    let folder = Folder::new().with("k.hsail", HSAIL);
    folder.refuses(
        "run k.hsail --grid 1 --arg zeros:u32 --debug --mode timed",
        1,
        "needs fast mode",
    );
}

#[test]
fn a_finding_and_a_fault_stop_in_their_work_item() {
    let session = "
        > continue
        Stopped at this finding
        Work-item (19, 0, 0), in k at line 21
        > print $s0
        $s0 = 19
        > quit";
    debug_hsail(19, "--check", session, 1);
    let session = "
        > continue
        Fault: access to unmapped memory
        Work-item (1024, 0, 0), in k at line 21
        > print $s0
        $s0 = 1024";
    let folder = Folder::new().with(
        "k.hsail",
        HSAIL.replace("st_group_u32 $s0, [%tile][$s2];", ""),
    );
    folder.debug(
        "run k.hsail --grid 1056 --group 32 --arg zeros:u32:1024",
        session,
        1,
    );
}

#[test]
fn ctrl_c_stops_an_endless_kernel() {
    let endless =
        "module &m:1:0:$full:$large:$default;\nprog kernel &k() {\n@again: br @again;\n};";
    let folder = Folder::new().with("k.hsail", endless);
    let mut command = folder.command("run k.hsail --grid 1 --debug");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(answers.next().unwrap().ends_with("in k at line 3"));
    input.write_all(b"continue\nquit\n").unwrap();
    // One that comes while the prompt is still there is dropped.
    while child.try_wait().unwrap().is_none() {
        Command::new("kill")
            .args(["-INT", &child.id().to_string()])
            .output()
            .unwrap();
    }
    assert!(answers.any(|it| it == "Interrupted"));
    assert!(child.wait().unwrap().success());
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn opencl_c_has_variables_members_elements_and_pointers() {
    debug_opencl(
        "
        Work-item (0, 0, 0), in k at k.cl:9
        > break k.cl:12 if item 3
        Breakpoint 1 at k.cl:13
        > continue
        > info locals
        i = 3
        bag = {items = {1, 2, 3}, weight = 0.5}
        p = (private) 0x
        x = <uninitialized>
        > print p->items[2] * bag.weight
        p->items[2] * bag.weight = 1.5
        > print tile[i].yx
        tile[i].yx = {1.5, 3}
        > print *(int *)&bag + ((float4 *)tile)[i].x
        = 4
        > print table
        table = {7, 9}
        > print out[0]@2
        out[0]@2 = {0, 0}
        > print &out[i] - out == get_global_id(0)
        = 1
        > print bag.items[3]
        There is no element 3 among 3.
        > print j
        There is no variable `j` here
        > break 20
        > continue
        > print i
        i = 100
        > delete
        > break 22 if item 3
        > continue
        > print i
        i = 3",
    );
}

#[test]
#[ignore = "needs clang and llvm-spirv"]
fn opencl_c_is_stepped_through_branches_calls_and_a_barrier() {
    debug_opencl(
        "
        > break twice
        > continue
        Work-item (1, 0, 0), in twice at k.cl:4
        > lanes v
        (0, 0, 0)  v = <uninitialized>  (inactive)
        (1, 0, 0)  v = 1
        > backtrace
        #1  k at k.cl:14
        > up
        > print bag.items
        bag.items = {1, 2, 1}
        > down
        > finish
        in k at k.cl:14
        > next
        17\t    barrier(CLK_LOCAL_MEM_FENCE);
        > next
        Work-item (1, 0, 0), in k at k.cl:18
        > print tile[31].x
        tile[31].x = 31
        > item 18
        > print x
        x = 9
        > watch x
        > continue
        Watchpoint 2: x = 109, and was 9
        Work-item (18, 0, 0), in k at k.cl:20
        240 232 238 234",
    );
}
