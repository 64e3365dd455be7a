//! Compiles `proto/` with protox, so that building needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let schemas = protox::compile(["store.proto"], ["proto"])?;
    tonic_prost_build::configure().bytes(".tracemend.store").compile_fds(schemas)?;
    Ok(())
}
