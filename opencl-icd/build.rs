//! Options for the linker.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The library stays loaded for good, since its threads outlive any `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // Caches of programs tell builds of the library apart by this hash.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id");
}
