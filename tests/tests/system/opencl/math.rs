//! Each math built-in against the C library's functions of 113 bits.
//!
//! `MATH_CASES` sets the number of random arguments, and `--nocapture` shows the greatest errors.

use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;

use fastrand::Rng;
use hsa_runtime::{Program, args};

use crate::common::{dispatch, start};

/// The call, the reference in C if that differs, and OpenCL 1.2's bound in units in the last place.
/// Half a unit is correct rounding. `n` is an `int`; `i` and `second` take second results.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str, f64)] = &[
    ("acos(x)", "", 4.0), ("acosh(x)", "", 4.0), ("acospi(x)", "acos(x) / PI", 5.0),
    ("asin(x)", "", 4.0), ("asinh(x)", "", 4.0), ("asinpi(x)", "asin(x) / PI", 5.0),
    ("atan(x)", "", 5.0), ("atanh(x)", "", 5.0), ("atanpi(x)", "atan(x) / PI", 5.0),
    ("atan2(x, y)", "", 6.0), ("atan2pi(x, y)", "atan2(x, y) / PI", 6.0),
    ("cos(x)", "", 4.0), ("cosh(x)", "", 4.0), ("cospi(x)", "cos_pi(x)", 4.0),
    ("sin(x)", "", 4.0), ("sinh(x)", "", 4.0), ("sinpi(x)", "sin_pi(x)", 4.0),
    ("tan(x)", "", 5.0), ("tanh(x)", "", 5.0), ("tanpi(x)", "sin_pi(x) / cos_pi(x)", 6.0),
    ("sincos(x, &second)", "sin(x)", 4.0), ("sincos(x, &second), second", "cos(x)", 4.0),
    ("exp(x)", "", 3.0), ("exp2(x)", "", 3.0), ("exp10(x)", "exp10f128(x)", 3.0), ("expm1(x)", "", 3.0),
    ("log(x)", "", 3.0), ("log2(x)", "", 3.0), ("log10(x)", "", 3.0), ("log1p(x)", "", 2.0),
    ("pow(x, y)", "", 16.0), ("pown(x, n)", "pow(x, n)", 16.0),
    ("powr(x, y)", "x < 0 || isnan(y * log(fabs(x))) ? NAN : pow(fabs(x), y)", 16.0),
    ("rootn(x, n)", "!n || (x < 0 && n % 2 == 0) ? NAN : copysign(pow(fabs(x), (Q)1 / n), n % 2 ? x : 1)", 16.0),
    ("pow(x, 2)", "", 0.5), ("pow(x, 3)", "", 16.0), ("pown(x, 4)", "pow(x, 4)", 16.0),
    ("pow(x, fmax(fmin(y, 1), 1))", "x", 0.0),
    ("cbrt(x)", "", 2.0), ("sqrt(x)", "", 0.5), ("rsqrt(x)", "1 / sqrt(x)", 2.0), ("hypot(x, y)", "", 4.0),
    ("erf(x)", "", 16.0), ("erfc(x)", "", 16.0), ("tgamma(x)", "", 16.0),
    // OpenCL sets no bound here. This one is of the result's units, or of those of 1 if that is more.
    ("lgamma(x)", "", 16.0),
    ("lgamma_r(x, &i), isfinite(x) ? i : 0", "!isfinite(x) || (x <= 0 && x == floor(x)) ? 0 : copysign(1, tgamma(x))", 0.0),
    ("x / y", "", 0.5), ("fma(x, y, x)", "", 0.5), ("fdim(x, y)", "", 0.5), ("ldexp(x, n)", "", 0.5),
    ("ceil(x)", "", 0.0), ("floor(x)", "", 0.0), ("rint(x)", "", 0.0), ("round(x)", "", 0.0), ("trunc(x)", "", 0.0),
    ("fabs(x)", "", 0.0), ("copysign(x, y)", "", 0.0), ("logb(x)", "", 0.0),
    ("fmax(x, y) + 0", "", 0.0), ("fmin(x, y) + 0", "", 0.0),
    ("maxmag(x, y) + 0", "(fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y)) + 0", 0.0),
    ("minmag(x, y) + 0", "(fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y)) + 0", 0.0),
    ("ilogb(x)", "isnan(x) ? 0x7fffffff : ilogb(x)", 0.5), ("nan((U)n)", "NAN", 0.0),
    ("nextafter(x, y)", "nextafter((T)x, (T)y)", 0.0),
    ("frexp(x, &i)", "", 0.0), ("frexp(x, &i), i", "", 0.0),
    ("modf(x, &second)", "modff128(x, &second)", 0.0), ("modf(x, &second), second", "trunc(x)", 0.0),
    ("fract(x, &second)", "isnan(x) ? x : isinf(x) || !x ? copysign(0, x) : fmin(x - floor(x), nextafter((T)1, (T)0))", 0.5),
    ("fract(x, &second), second", "floor(x)", 0.0),
    ("fmod(x, y)", "", 0.0), ("remainder(x, y)", "", 0.0),
    ("remquo(x, y, &i), i % 8", "isnan(remquo(x, y, &i)) ? 0 : i % 8", 0.0),
    ("degrees(x)", "x * 180 / PI", 2.0), ("radians(x)", "x * PI / 180", 2.0),
];

/// Reads x, y, n and the result for each case, and prints the worst case of each function.
const JUDGE: &str = r#"
#define _GNU_SOURCE
#include <stdio.h>
#include <tgmath.h>
#define PI M_PIf128
typedef _Float128 Q;
static Q cos_pi(Q x) { return sin(PI * (0.5 - fabs(remainder(x, (Q)2)))); }
static Q sin_pi(Q x) {
    Q r = remainder(x, (Q)2);
    return x == floor(x) && isfinite(x) ? copysign(0, x) : sin(PI * (fabs(r) > 0.5 ? copysign(1, r) - r : r));
}
static double units(Q got, Q wanted, Q least) {
    if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(wanted) && (got != 0 || wanted != 0 || least < 1)) return INFINITY;
    Q beyond = ldexp((Q)1, MOST);
    if (fabs(wanted) >= beyond && isinf(got)) return 0;
    if (isinf(wanted) || (isinf(got) && fabs(wanted) <= nextafter((T)INFINITY, (T)0))) return INFINITY;
    if (isinf(got)) got = copysign(beyond, got);
    return fabs(got - wanted) / ldexp((Q)1, ilogb(fmax(fabs(wanted), least)) - FRACTION);
}
#define JUDGE(reference, least) { \
    double c[4], worst[4] = {0}, most = 0; \
    for (int k = 0; k < CASES; k++) { \
        if (fread(c, 8, 4, stdin) != 4) return 1; \
        Q x = c[0], y = c[1], second; int n = c[2], i; \
        double error = units(c[3], (reference), least); \
        if (error > most) { most = error; for (i = 0; i < 4; i++) worst[i] = c[i]; } \
    } \
    printf("%g at x = %a, y = %a, n = %.0f, which gives %a\n", most, worst[0], worst[1], worst[2], worst[3]); \
}
"#;

/// OpenCL's name for a type, with the size of its fraction and its exponent's bias.
#[derive(Clone, Copy)]
struct Format(&'static str, i32, i32);

impl Format {
    fn round(self, x: f64) -> f64 {
        if self.0 == "float" {
            (x as f32).into()
        } else {
            x
        }
    }

    fn random(self, random: &mut Rng) -> f64 {
        let (Self(_, fraction, bias), unit) = (self, random.f64());
        let size = match random.u8(..8) {
            0 | 1 => unit * random.choice([1.0, 2.0, 8.0, 30.0, 200.0, 800.0]).unwrap(),
            2 => unit * 4.0,
            3 => (1.0 + unit) * f64::from(random.i32(-bias - fraction..=bias)).exp2(),
            4 => (1.0 + unit) * f64::from(random.i32(-fraction..fraction + 4)).exp2(),
            5 => 1.0 + (unit - 0.5) * f64::from(-random.i32(0..fraction)).exp2(),
            6 => f64::from(random.u8(..80)) / 2.0,
            _ => f64::from(random.u32(..) >> random.u8(..32)) * std::f64::consts::FRAC_PI_2,
        };
        self.round(if random.u8(..3) == 0 { -size } else { size })
    }

    /// x, y and n: all pairs of special values, and then random ones.
    fn arguments(self) -> Vec<[f64; 3]> {
        let [least, normal, top] =
            [1 - self.2 - self.1, 1 - self.2, self.2].map(|it| f64::from(it).exp2());
        let greatest = top * (2.0 - f64::from(-self.1).exp2());
        let sizes = [
            0.0,
            least,
            normal,
            0.5,
            1.0,
            2.0,
            3.0,
            greatest,
            f64::INFINITY,
        ];
        let special = Vec::from_iter(sizes.into_iter().flat_map(|it| [it, -it]).chain([f64::NAN]));
        let pairs = special
            .iter()
            .flat_map(|&x| special.iter().map(move |&y| [x, y, f64::from(y as i32)]));
        let mut random = Rng::with_seed(1);
        let random_case = |_| {
            let (x, y) = (self.random(&mut random), self.random(&mut random));
            // Powers are hardest where they are about to overflow.
            let y = if random.u8(..4) == 0 {
                self.round(random.f64() * f64::from(self.2) / x.abs().log2())
            } else {
                y
            };
            [x, y, f64::from(y as i32)]
        };
        let count = std::env::var("MATH_CASES").map_or(600, |it| it.parse().unwrap());
        pairs.chain((0..count).map(random_case)).collect()
    }

    /// For each function and case, the arguments and the result.
    fn results(self, arguments: &[[f64; 3]]) -> Vec<u8> {
        let unsigned = if self.0 == "float" { "uint" } else { "ulong" };
        let mut source = format!("typedef {} T; typedef {unsigned} U;\n", self.0);
        for (index, (call, ..)) in FUNCTIONS.iter().enumerate() {
            let _ = writeln!(
                source,
                "kernel void f{index}(global double *all) {{
                    global double *own = all + 4 * get_global_id(0);
                    T x = own[0], y = own[1], second; int n = own[2], i;
                    own[3] = (T)({call});
                }}"
            );
        }
        let runtime = start("default");
        let mut options = runtime.agent().finalize_options();
        // This spares each kernel a version.
        options.offsets_stay_in_objects = false;
        let code = Program::new()
            .add_module("math.cl", source)
            .unwrap()
            .finalize(&options)
            .unwrap();
        let executable = runtime.agent().load(&code).unwrap();
        let cases = Vec::from_iter(arguments.iter().flat_map(|&[x, y, n]| [x, y, n, 0.0]));
        let run = |index| {
            let (kernel, buffer) = (
                executable.kernel(&format!("f{index}")).unwrap(),
                runtime.buffer_from(&cases).unwrap(),
            );
            dispatch(&runtime, &kernel, arguments.len() as u32, &args![&buffer]);
            buffer.cast::<u8>().to_vec()
        };
        (0..FUNCTIONS.len()).flat_map(run).collect()
    }

    fn check(self) {
        let (Self(name, fraction, bias), arguments) = (self, self.arguments());
        let (cases, most) = (arguments.len(), bias + 1);
        let mut judge = format!(
            "enum {{ CASES = {cases}, FRACTION = {fraction}, MOST = {most} }}; typedef {name} T;{JUDGE}int main() {{\n"
        );
        for &(call, reference, _) in FUNCTIONS {
            let least = if call == "lgamma(x)" { 0 } else { 1 - bias };
            let _ = writeln!(
                judge,
                "JUDGE(({}), 0x1p{least})",
                if reference.is_empty() {
                    call
                } else {
                    reference
                }
            );
        }
        let folder = tempfile::tempdir().unwrap();
        let [source, program, results] =
            ["judge.c", "judge", "results"].map(|name| folder.path().join(name));
        fs::write(&source, judge + "}").unwrap();
        fs::write(&results, self.results(&arguments)).unwrap();
        let built = Command::new("gcc")
            .arg(source)
            .arg("-o")
            .arg(&program)
            .arg("-lm")
            .status();
        assert!(built.expect("gcc is installed").success());
        let report = Command::new(program)
            .stdin(File::open(results).unwrap())
            .output()
            .unwrap();
        let report = String::from_utf8(report.stdout).unwrap();
        assert_eq!(report.lines().count(), FUNCTIONS.len());

        let mut beyond = Vec::<&str>::new();
        for (line, (call, _, bound)) in report.lines().zip(FUNCTIONS) {
            println!("{name} {call}: {line}");
            let error: f64 = line.split(' ').next().unwrap().parse().unwrap();
            beyond.extend((error > *bound).then_some(call));
        }
        assert!(beyond.is_empty(), "beyond their bounds: {beyond:?}");
    }
}

#[test]
#[ignore = "needs clang, llvm-spirv and gcc"]
fn float_functions_are_within_their_bounds() {
    Format("float", 23, 127).check();
}

#[test]
#[ignore = "needs clang, llvm-spirv and gcc"]
fn double_functions_are_within_their_bounds() {
    Format("double", 52, 1023).check();
}
