//! Exporting functions to C.

/// Exports functions under their own names, with `ROCR_1` as their default version. Only that counts
/// as unsafe, so it is done by a wrapper: `NAME::NAME` is the C function, and `NAME` stays safe Rust.
macro_rules! export {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $result:ty $body:block
    )*) => {$(
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments, reason = "the C API has them")]
        fn $name($($parameter: $type),*) -> $result $body

        #[allow(unsafe_code)]
        mod $name {
            #[allow(unused_imports, reason = "some parameters have only built-in types")]
            use super::*;

            #[unsafe(no_mangle)]
            pub(super) extern "C" fn $name($($parameter: $type),*) -> $result {
                super::$name($($parameter),*)
            }

            // Optimisation copies the directive into other objects, which only three `@` allow. It
            // must stand in the function's own module.
            #[cfg(symbol_versions)]
            std::arch::global_asm!(
                concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@ROCR_1")
            );
        }
    )*};
}

/// Exports one function under several names, such as one for each memory order.
macro_rules! export_as {
    ($($name:ident)*: $parameters:tt -> $result:ty $body:block) => {
        $(export!(fn $name $parameters -> $result $body);)*
    };
}
