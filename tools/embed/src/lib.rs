//! Puts a dependency's shared library into a program, since `cargo install` installs nothing but programs.
//!
//! The name of a crate goes in, and the bytes of its `cdylib` come out. Stable cargo tells no crate where that
//! file is. But one run of rustc writes it and the `rlib` under one name, and the `rlib`'s path is among the
//! arguments of the compiler that runs this macro.

use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of the shared library of a dependency whose crate types are `cdylib` and `rlib`. They are empty
/// where the program is only checked, and so has no such library.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let prefix = format!("{name}=");
    let arguments = std::env::args_os().filter_map(|argument| argument.into_string().ok());
    let mut paths = arguments.filter_map(|argument| argument.strip_prefix(&prefix).map(str::to_owned));
    let expansion = match paths.find(|path| path.ends_with(".rlib")) {
        Some(rlib) => format!("include_bytes!({:?})", Path::new(&rlib).with_extension("so")),
        None => "&[]".to_owned(),
    };
    expansion.parse().expect("the expansion is an expression")
}
