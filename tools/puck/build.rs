//! Links `puck-preload` as a shared library.

fn main() {
    println!("cargo::rerun-if-changed=preload.map");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let exports = concat!("--version-script=", env!("CARGO_MANIFEST_DIR"), "/preload.map");
        for argument in ["-shared", "-Xlinker", exports] {
            println!("cargo::rustc-link-arg-bin=puck-preload={argument}");
        }
    }
}
